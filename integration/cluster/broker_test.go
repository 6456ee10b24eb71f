package cluster

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/tautcm/taut/internal/testenv"

	"github.com/tautcm/taut/integration/internal/harness"
)

// brokers are a lone broker or the members of a cluster, whose records come from nodes that run once and so
// never publish them again.
type brokers struct {
	*harness.Fleet
	addresses, peers []string
	running          []*harness.Process
}

func newBrokers(t *testing.T, size int) *brokers {
	b := &brokers{Fleet: harness.NewFleet(t), running: make([]*harness.Process, size)}
	for range size {
		b.addresses, b.peers = append(b.addresses, harness.UnusedAddress(t)), append(b.peers, harness.UnusedAddress(t))
	}
	b.URL = strings.Join(b.addresses, ",")
	return b
}

func (b *brokers) vardir(i int) string { return b.Path(fmt.Sprint("bus", i), "state") }

func (b *brokers) start(members ...int) {
	for _, i := range members {
		args := []string{"bus", "serve", "--listen", b.addresses[i], "--certname", fmt.Sprint("bus", i)}
		if len(b.peers) > 1 {
			others := slices.Delete(slices.Clone(b.peers), i, i+1)
			args = append(args, "--peer-listen", b.peers[i], "--peers", strings.Join(others, ","))
		}
		b.running[i] = b.Spawn(fmt.Sprint("bus", i), nil, args...)
	}
}

func (b *brokers) startReady(members ...int) {
	b.Helper()
	b.start(members...)
	for _, i := range members {
		b.running[i].WaitForLog("the bus is ready")
	}
}

func (b *brokers) wipe(members ...int) {
	for _, i := range members {
		b.running[i].Kill()
		harness.Must(b, "rm", "-r", b.vardir(i))
	}
}

func (b *brokers) apply(node, line string) harness.Result {
	b.Write(node, harness.Member(line))
	return b.Once("apply", node, "production", "--bus", b.URL, "--detailed-exitcodes")
}

func (b *brokers) export(node, line string) {
	b.Helper()
	testenv.Eventually(b, node+" to publish", func() bool { return b.apply(node, line).Status == 0 })
}

func (b *brokers) ask(url string, args ...string) harness.Result {
	return harness.Run(b, harness.Taut, append(args, "--bus", url, "--config", os.DevNull, "--vardir", b.Path("admin"))...)
}

// wantExports checks the first answer that a member gives, since it must never give a wrong one.
func (b *brokers) wantExports(member int, want ...string) {
	b.Helper()
	var listing harness.Result
	testenv.Eventually(b, "an answer", func() bool {
		listing = b.ask(b.addresses[member], "exports", "--json")
		return listing.Status == 0
	})
	var exports []struct{ Parameters struct{ Content string } }
	if err := json.Unmarshal([]byte(listing.Stdout), &exports); err != nil {
		b.Fatal(err, listing)
	}
	var got []string
	for _, export := range exports {
		got = append(got, strings.TrimSpace(export.Parameters.Content))
	}
	if !slices.Equal(got, want) {
		b.Fatalf("member %d has %.60q, want %q", member, got, want)
	}
}

func (b *brokers) waitForStatus(url string, status int, text string) {
	b.Helper()
	var last harness.Result
	defer func() {
		if b.Failed() {
			b.Log(last)
		}
	}()
	testenv.Eventually(b, fmt.Sprintf("status %d with %q", status, text), func() bool {
		last = b.ask(url, "bus", "status")
		return last.Status == status && strings.Contains(last.Stdout+last.Stderr, text)
	})
}

func TestMembersAreReplacedOneByOneOnTheReadySignal(t *testing.T) {
	testenv.Long(t)
	b := newBrokers(t, 3)
	b.waitForStatus(b.URL, 3, "cannot reach the bus")
	b.startReady(0, 1, 2)
	b.export("web", "kept")
	for i := range 3 {
		b.running[i].Stop()
		b.wipe(i)
		b.startReady(i)
	}
	b.wantExports(2, "kept")
	b.waitForStatus(b.addresses[0], 0, "ready: 3 of 3 ready")
	for _, member := range b.running {
		if strings.Contains(member.Log(), "aside") {
			t.Errorf("a member needed repair:\n%s", member.Log())
		}
	}
}

func TestTwoWipedMembersWaitForTheSurvivorAndGetItsRecords(t *testing.T) {
	testenv.Long(t)
	b := newBrokers(t, 3)
	b.startReady(0, 1, 2)
	b.export("web", "kept")
	b.Admin("pause", "--environment", "staging", "--reason", "only on the bus")
	b.wantExports(2, "kept")
	b.running[2].Signal(syscall.SIGSTOP)
	b.wipe(0, 1)
	b.start(0, 1)
	b.waitForStatus(b.addresses[0], 2, "it needs all 3 members")
	b.running[2].Signal(syscall.SIGCONT)
	b.wantExports(0, "kept")
	b.export("db", "new")
	b.wantExports(2, "new", "kept")
	stage := b.Node("stage", "staging", "")
	testenv.Eventually(t, "the pause", func() bool { return strings.Contains(stage.Ask("status").Stdout, "only on the bus") })
	testenv.Eventually(t, "the old store to go", func() bool { return !strings.Contains(harness.Must(t, "ls", b.vardir(2)+"/broker"), "aside") })
}

func TestTwoRestoredMembersDoNotOutvoteTheThird(t *testing.T) {
	testenv.Long(t)
	b := newBrokers(t, 3)
	b.startReady(0, 1, 2)
	b.export("web", "old address")
	b.export("gone", "retired")
	for i := range 2 {
		b.running[i].Signal(syscall.SIGSTOP)
		harness.Must(t, "cp", "-a", b.vardir(i), b.vardir(i)+".backup")
		b.running[i].Signal(syscall.SIGCONT)
	}
	b.export("web", "new address")
	b.Admin("nodes", "retire", "gone")
	b.wantExports(2, "new address")
	b.running[2].Kill()
	b.wipe(0, 1)
	for i := range 2 {
		harness.Must(t, "mv", b.vardir(i)+".backup", b.vardir(i))
	}
	b.start(0, 1)
	b.waitForStatus(b.addresses[0], 2, "it needs all 3 members")
	b.start(2)
	b.wantExports(0, "new address")
}

func TestAMemberThatIsCutOffPutsItsNodesOut(t *testing.T) {
	testenv.Long(t)
	b := newBrokers(t, 3)
	b.startReady(0, 1, 2)
	b.export("web", "one")
	b.URL = b.addresses[0]
	b.Node("lb", "production", harness.Pool(""))
	b.WaitForPool("lb", "one\n")
	b.running[1].Signal(syscall.SIGSTOP)
	b.running[2].Signal(syscall.SIGSTOP)
	b.waitForStatus(b.addresses[0], 2, "only 1 of the 3 members")
	harness.WantMatch(t, b.ask(b.addresses[0], "exports").Stderr, "not ready")
	b.running[1].Signal(syscall.SIGCONT)
	b.running[2].Kill()
	b.export("web", "two")
	b.WaitForPool("lb", "two\n")
	b.waitForStatus(b.addresses[0], 1, "it does not answer")
}

func TestALoneBrokerGrowsToThreeAndBack(t *testing.T) {
	testenv.Long(t)
	b := newBrokers(t, 3)
	peers := b.peers
	b.peers = nil
	b.startReady(0)
	b.export("web", "kept")
	b.running[0].Stop()

	b.peers = peers
	b.startReady(0, 1, 2)
	b.wantExports(1, "kept")
	for _, member := range b.running {
		member.Stop()
	}
	b.peers = nil
	b.startReady(1)
	b.wantExports(1, "kept")
}

func TestTheStatusOfABrokerInsideTheDaemon(t *testing.T) {
	f := harness.NewFleet(t)
	f.Write("host", "")
	host := f.Spawn("host", nil, append([]string{"run", "--bus-listen", f.URL}, f.Input("host", "production")...)...)
	host.Wait()
	harness.WantMatch(t, host.Must("bus", "status", "--json"), `"state": "ready"`)
}

// smallDisks needs a throwaway host.
func (b *brokers) smallDisks() {
	for i := range b.running {
		harness.Shell(b, "mkdir -p "+b.vardir(i)+"; mount -t tmpfs -o size=32m,mode=700 tmpfs "+b.vardir(i))
		b.Cleanup(func() { _ = syscall.Unmount(b.vardir(i), syscall.MNT_DETACH) }) // or removing the folder fails
	}
}

func (b *brokers) fillDisks(members ...int) {
	for _, i := range members {
		harness.Run(b, "dd", "if=/dev/zero", "of="+b.vardir(i)+"/filler", "bs=4k")
	}
}

func (b *brokers) freeDisks(members ...int) {
	for _, i := range members {
		harness.Must(b, "rm", b.vardir(i)+"/filler")
	}
}

func TestAFullDiskRefusesExportsButNotARetirement(t *testing.T) {
	for _, members := range [][]int{{0}, {0, 1, 2}} {
		t.Run(fmt.Sprint(len(members), "_members"), func(t *testing.T) {
			if !testenv.InHost(t, "--no-systemd") {
				return
			}
			b := newBrokers(t, len(members))
			b.smallDisks()
			b.startReady(members...)
			b.export("big", "large")
			b.export("web", "one")
			b.fillDisks(members...)
			b.waitForStatus(b.URL, 2, "its disk is full")
			b.wantExports(0, "large", "one")
			harness.WantMatch(t, b.apply("web", "two").String(), "disk is full")
			b.Admin("nodes", "retire", "big")
			b.wantExports(0, "one")
			b.freeDisks(members...)
			b.export("web", "two")
			b.wantExports(0, "two")
		})
	}
}

// limitFiles makes the members' writes fail past a size, as on a disk that has filled since it was measured.
func (b *brokers) limitFiles(size uint64) {
	for _, member := range b.running {
		if err := unix.Prlimit(member.PID(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: unix.RLIM_INFINITY}, nil); err != nil {
			b.Fatal(err)
		}
	}
}

func TestAStoreRecoversFromAFailedWrite(t *testing.T) {
	testenv.Long(t)
	for _, members := range [][]int{{0}, {0, 1, 2}} {
		t.Run(fmt.Sprint(len(members), "_members"), func(t *testing.T) {
			b := newBrokers(t, len(members))
			b.startReady(members...)
			b.export("web", "one")
			b.limitFiles(1)
			b.apply("db", "two")
			testenv.Eventually(t, "a write to fail", func() bool {
				return slices.ContainsFunc(b.running, func(p *harness.Process) bool { return strings.Contains(p.Log(), "its store failed") })
			})
			b.limitFiles(unix.RLIM_INFINITY)
			b.export("db", "two")
			b.wantExports(0, "two", "one")
		})
	}
}

func TestTheOthersGoOnWhileOneMemberIsFull(t *testing.T) {
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	b := newBrokers(t, 3)
	b.smallDisks()
	b.startReady(0, 1, 2)
	for i := range 2 {
		b.fillDisks(i)
		b.waitForStatus(b.URL, 1, "its disk is full")
		b.export("web", fmt.Sprint(i))
		b.freeDisks(i)
		b.wantExports(i, fmt.Sprint(i))
		b.waitForStatus(b.URL, 0, "3 of 3")
	}
}
