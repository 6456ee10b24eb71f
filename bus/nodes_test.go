package bus

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tautcm/taut/bus/internal/record"
)

// listNodes gives one line for each node of some environments, or of all.
func listNodes(t *testing.T, admin *Admin, environments ...string) string {
	nodes, _, err := admin.Nodes(t.Context(), environments)
	check(t, err)
	var lines []string
	for _, node := range nodes {
		line := node.Name + "/" + node.Environment + " " + node.State
		if node.Noop {
			line += " noop"
		}
		if node.Silent {
			line += " silent"
		}
		if len(node.Faults) > 0 {
			line += " " + fmt.Sprint(node.Faults)
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

func report(t *testing.T, client *Client, state string) {
	t.Helper()
	client.Report("production", state, nil)
	eventually(t, "<nil>", func() string { return fmt.Sprint(client.Flush(t.Context())) })
}

func oneShot(o *Options) { o.OneShot = true }

// inVardir gives a client a seat.
func inVardir(dir string) func(*Options) {
	return func(o *Options) { o.ViewFile = filepath.Join(dir, "bus-view") }
}

func TestOnlyADaemonThatIsGoneFallsSilent(t *testing.T) {
	s := newSite(t)
	quick := func(o *Options) { o.Heartbeat = 200 * time.Millisecond }
	report(t, s.join("alive", quick), "converged")
	for name, state := range map[string]string{"killed": "converged", "stopped": record.Stopped} {
		daemon := s.join(name, quick)
		report(t, daemon, state)
		daemon.Close()
	}
	apply := s.join("cron", quick, oneShot)
	report(t, apply, "applied")
	apply.Close()
	lately := s.join("lately")
	report(t, lately, "converged")
	lately.Close()

	admin := s.admin("ops")
	eventually(t, `alive/production converged
cron/production applied
killed/production converged silent
lately/production converged
stopped/production stopped silent`, func() string { return listNodes(t, admin) })
}

func TestALiveNodeThatSeemsSilentIsAsked(t *testing.T) {
	s := newSite(t)
	admin := s.admin("ops")
	report(t, s.join("web"), "converged")
	// To the broker's clock, after a step, a heartbeat looks as overdue as this one.
	key := record.Key{Writer: record.ByNode, Environment: "production", Type: record.StatusType, Node: "web"}
	overwrite(t, admin, key, must(record.Encode(record.Status{Environment: "production", State: "converged", Heartbeat: time.Nanosecond})))
	eventually(t, "web/production converged", func() string { return listNodes(t, admin) })
}

func TestANoopDaemonIsListedAndChangesNothing(t *testing.T) {
	s := newSite(t)
	admin, collector := s.admin("ops"), s.join("lb")
	const entries = `[{"certname": "agent", "environment": "production", "type": "Host", "title": "a", "exported": true}]`
	must(admin.Import(t.Context(), must(ReadImport(strings.NewReader(entries))), false))
	enforcing := s.exporter("web", "production", "Host[b]")
	report(t, enforcing, "converged")
	for _, name := range []string{"agent", "alone", "web"} {
		watcher := s.join(name)
		watcher.Watch(catalog("test", "Host[never]"))
		watcher.Report("test", "drifted", nil)
		check(t, watcher.Flush(t.Context()))
	}
	publish(t, enforcing, catalog("production", "Host[c]"))
	must(admin.Import(t.Context(), must(ReadImport(strings.NewReader(entries))), false))

	wantText(t, listNodes(t, admin), `agent/production imported
agent/test drifted noop
alone/test drifted noop
web/production converged
web/test drifted noop`)
	s.wantHosts(collector, "a@agent/production c@web/production", "a@agent/production c@web/production")
	wantText(t, fmt.Sprint(must(collector.Snapshot(t.Context()).Nodes(nil))), "[{web production [web]}]")
	exports, faults, err := admin.Exports(t.Context(), "", nil)
	wantText(t, fmt.Sprint(len(exports), faults, err), "2 [] <nil>")
	wantHealthy(t, enforcing)
}

func TestADaemonThatGoesIntoAndOutOfNoopIsListedOnce(t *testing.T) {
	s := newSite(t)
	web, admin := s.join("web", inVardir(t.TempDir())), s.admin("ops")
	publish(t, web, catalog("production", "Host[a]"))
	for _, environment := range []string{"production", "test"} {
		web.Watch(catalog(environment))
		web.Report(environment, "drifted", nil)
		check(t, web.Flush(t.Context()))
		wantText(t, listNodes(t, admin), "web/"+environment+" drifted noop")
	}
	eventually(t, "a@web/production", hosts(t, s.join("lb")))

	publish(t, web, catalog("production", "Host[a]"))
	report(t, web, "converged")
	wantText(t, listNodes(t, admin), "web/production converged")
	wantText(t, listNodes(t, admin, "test"), "")
}

func TestATrialUnderNoopThatHasEndedLeavesNoSilentNode(t *testing.T) {
	s := newSite(t)
	admin := s.admin("ops")
	const entries = `[{"certname": "agent", "environment": "production", "type": "Host", "title": "a", "exported": true}]`
	must(admin.Import(t.Context(), must(ReadImport(strings.NewReader(entries))), false))
	for _, name := range []string{"agent", "alone"} {
		watcher := s.join(name, func(o *Options) { o.Heartbeat = 100 * time.Millisecond })
		watcher.Watch(nil)
		report(t, watcher, record.Stopped)
		watcher.Close()
	}
	eventually(t, "agent/production imported\nalone/production stopped noop silent", func() string { return listNodes(t, admin) })
}
