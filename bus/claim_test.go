package bus

import (
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tautcm/taut/bus/internal/record"
	"github.com/tautcm/taut/internal/testenv"
)

const (
	newcomersFault = "the name web is in use by a daemon with pid"
	holdersFault   = "the name web is also used by"
)

// A cord is a way to the broker on which all traffic can be held up, as by a freeze or a partition.
type cord struct {
	address string
	held    sync.RWMutex
}

func (s *site) newCord() *cord {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	s.Cleanup(func() { listener.Close() })
	c, broker := &cord{address: listener.Addr().String()}, s.options.Listen
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("tcp", broker)
			if err != nil {
				client.Close()
				continue
			}
			go c.carry(client, server)
			go c.carry(server, client)
		}
	}()
	return c
}

func (c *cord) carry(from io.Reader, to io.WriteCloser) {
	defer to.Close()
	buffer := make([]byte, 64<<10)
	for {
		n, err := from.Read(buffer)
		c.held.RLock()
		_, failed := to.Write(buffer[:n])
		c.held.RUnlock()
		if err != nil || failed != nil {
			return
		}
	}
}

func (c *cord) use(o *Options) { o.URLs = []string{c.address} }

// offer starts a process named web that wants to export one host.
func (s *site) offer(host string, adjust ...func(*Options)) *Client {
	client := s.join("web", adjust...)
	client.Publish(catalog("production", "Host["+host+"]"))
	client.Report("production", host, nil)
	return client
}

// poolOf is what a collector sees of one offer.
func poolOf(host string) string { return host + "@web/production" }

func TestASecondDaemonOfOneNamePublishesNothingUntilTheFirstHasGone(t *testing.T) {
	s := newSecureSite(t, onlyProduction)
	first, pool, admin := s.offer("first"), hosts(t, s.join("lb")), s.admin("ops")
	eventually(t, poolOf("first"), pool)
	wantHealthy(t, first)

	second := s.offer("second")
	wantFault(t, second, newcomersFault)
	wantFault(t, first, holdersFault+" a daemon")
	stays(t, rejoinTime+publishRetry, poolOf("first"), pool)
	wantText(t, listNodes(t, admin), "web/production first")

	first.Close()
	eventually(t, poolOf("second"), pool)
	wantHealthy(t, second)
}

func TestAnApplyBesideADaemonPublishesNothing(t *testing.T) {
	s := newSite(t)
	daemon, pool := s.offer("daemon"), hosts(t, s.join("lb"))
	eventually(t, poolOf("daemon"), pool)
	apply := s.offer("apply", oneShot)
	wantError(t, apply.Flush(t.Context()), newcomersFault)
	wantFault(t, daemon, holdersFault+" an apply")
	apply.Close()
	wantHealthy(t, daemon)
	wantText(t, pool(), poolOf("daemon"))
	wantText(t, listNodes(t, s.admin("ops")), "web/production daemon")

	// Retiring clears the claim, but the daemon is still there.
	must(s.admin("ops").Retire(t.Context(), "web", false))
	wantError(t, s.offer("apply", oneShot).Flush(t.Context()), newcomersFault)
}

func TestADaemonDoesNotWaitForAnApply(t *testing.T) {
	s := newSite(t)
	apply, other, pool := s.offer("apply", oneShot), s.offer("apply", oneShot), hosts(t, s.join("lb"))
	eventually(t, poolOf("apply"), pool)
	wantHealthy(t, other)
	other.Close()
	s.offer("daemon")
	eventually(t, poolOf("daemon"), pool)
	wantFault(t, apply, newcomersFault)
	apply.Publish(catalog("production"))
	wantError(t, apply.Flush(t.Context()), newcomersFault)
	wantText(t, pool(), poolOf("daemon"))
}

// awaitWinner waits until all but one of some daemons have given way, and returns that one's index.
func awaitWinner(t *testing.T, daemons []*Client) (winner int) {
	t.Helper()
	eventually(t, "1", func() string {
		holders := 0
		for i, daemon := range daemons {
			if !strings.Contains(fmt.Sprint(daemon.Health().Faults), newcomersFault) {
				winner, holders = i, holders+1
			}
		}
		return fmt.Sprint(holders)
	})
	return winner
}

func TestOneOfSeveralThatStartTogetherWinsAndOutlastsTheBroker(t *testing.T) {
	testenv.Long(t)
	s := newSite(t)
	var daemons []*Client
	for i := range 4 {
		daemons = append(daemons, s.offer(fmt.Sprint(i)))
	}
	pool, winner := hosts(t, s.join("lb")), awaitWinner(t, daemons)
	won := poolOf(fmt.Sprint(winner))
	eventually(t, won, pool)
	for _, mishap := range []func(){s.stop, s.wipe} {
		mishap()
		s.start()
		stays(t, 2*rejoinTime, won, pool)
		wantFault(t, daemons[winner], holdersFault)
	}

	daemons[winner].Close()
	daemons = append(daemons[:winner], daemons[winner+1:]...)
	wantFault(t, daemons[awaitWinner(t, daemons)], holdersFault)
}

func TestAHolderThatWasCutOffGivesWay(t *testing.T) {
	testenv.Long(t)
	s := newSite(t)
	way := s.newCord()
	first, pool := s.offer("same", way.use), hosts(t, s.join("lb"))
	eventually(t, poolOf("same"), pool)
	wantHealthy(t, first)

	// The second finds its set already right, and the first has a write on its way all the while.
	way.held.Lock()
	first.Publish(catalog("production", "Host[late]"))
	second := s.offer("same")
	wantHealthy(t, second)
	way.held.Unlock()
	stays(t, publishRetry, poolOf("same"), pool)
	wantFault(t, first, newcomersFault)
	wantFault(t, second, holdersFault)
}

func TestAHolderThatWasCutOffMendsWhatAnApplyPublished(t *testing.T) {
	testenv.Long(t)
	s := newSite(t)
	way := s.newCord()
	daemon, pool := s.offer("daemon", way.use), hosts(t, s.join("lb"))
	eventually(t, poolOf("daemon"), pool)
	wantHealthy(t, daemon)
	way.held.Lock()
	apply := s.offer("apply", oneShot)
	check(t, apply.Flush(t.Context()))
	apply.Close()
	eventually(t, poolOf("apply"), pool)
	way.held.Unlock()
	eventually(t, poolOf("daemon"), pool)
	wantHealthy(t, daemon)
}

func TestASlowAnswerCounts(t *testing.T) {
	s := newSite(t)
	way := s.newCord()
	vardir := t.TempDir()
	first, pool := s.offer("first", way.use, inVardir(vardir)), hosts(t, s.join("lb"))
	eventually(t, poolOf("first"), pool)
	wantHealthy(t, first)
	way.held.Lock()
	time.AfterFunc(2*probeWait, way.held.Unlock)
	wantFault(t, s.offer("clone", inVardir(t.TempDir())), newcomersFault)
	wantText(t, pool(), poolOf("first"))
}

func TestACloneOfARunningMachineDoesNotShareItsName(t *testing.T) {
	s := newSite(t)
	first := s.offer("0")
	wantHealthy(t, first)
	clone := s.join("web")
	clone.updateTenure(func(own *tenure) { *own = first.tenure() })
	clone.Publish(catalog("production", "Host[1]"))
	winner := awaitWinner(t, []*Client{first, clone})
	eventually(t, poolOf(fmt.Sprint(winner)), hosts(t, s.join("lb")))
}

// countProbes returns a function that says how many have been sent for web since it was last called.
func (s *site) countProbes() func() string {
	conn, probes := s.admin("ops").conn, make(chan record.ProbeKind, 1000)
	check(s, conn.OnNamesake("web", func(message []byte) { probes <- must(record.Decode[record.Probe](message)).Kind }))
	check(s, conn.Ping(s.Context()))
	const mark = "mark"
	return func() string {
		conn.TellNamesakes("web", must(record.Encode(record.Probe{Kind: mark})))
		count := 0
		for kind := <-probes; kind != mark; kind = <-probes {
			if kind == record.Asking {
				count++
			}
		}
		return fmt.Sprint(count)
	}
}

func TestANormalStartWaitsForNoProbe(t *testing.T) {
	s := newSite(t)
	probes, vardir := s.countProbes(), t.TempDir()
	run := func(lastState string, adjust ...func(*Options)) string {
		client := s.offer("a", adjust...)
		defer client.Close()
		report(t, client, lastState)
		return probes()
	}
	patient := fmt.Sprint(int(rejoinTime / probeWait))
	wantText(t, "first start: "+run(record.Stopped, inVardir(vardir)), "first start: 0")
	wantText(t, "after a stop: "+run("converged", inVardir(vardir)), "after a stop: 0")
	wantText(t, "after a kill: "+run("converged", inVardir(vardir)), "after a kill: 1")
	wantText(t, "apply elsewhere: "+run("applied", oneShot), "apply elsewhere: "+patient)
	wantText(t, "next apply: "+run("applied", oneShot), "next apply: 0")
	wantText(t, "after an apply: "+run("converged"), "after an apply: 0")
}

func TestNoOtherNodeCanAnswerForAName(t *testing.T) {
	s := newSecureSite(t, onlyProduction)
	web := s.offer("a")
	wantHealthy(t, web)
	for _, name := range []string{"other", "ops"} {
		conn := s.admin(name).conn
		conn.TellNamesakes("web", must(record.Encode(record.Probe{Kind: record.Asking, From: name})))
		check(t, conn.Ping(t.Context()))
	}
	stays(t, probeWait, "[]", func() string { return fmt.Sprint(web.Health().Faults) })
	wantError(t, errorOf(s.admin("other").conn.Put(t.Context(), record.ClaimKey("web"), nil, 0)), "policy does not allow")
}
