package bus

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tautcm/taut/bus/internal/record"
	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/testenv"
)

func TestAnOversizedSetIsRefusedAlone(t *testing.T) {
	s := newSite(t)
	web := s.exporter("c", "production", "Host[fits]")
	web.Publish(noisy("huge", 8<<20))
	eventually(t, "the set of Host exports is not published: it is over the limit of 8 MB compressed, or 128 MB plain",
		func() string { return fmt.Sprint(web.Flush(t.Context())) })
	collector := s.join("lb")
	eventually(t, "fits@c/production", hosts(t, collector))
	if files := listing(must(collector.Snapshot(t.Context()).Exports("File", nil))); !strings.HasSuffix(files, "/huge@c/production") {
		t.Errorf("the other type was not published: %s", files)
	}
}

// publishTooMuch offers a set of Hosts that is too large, and waits until the rest is on the broker.
func publishTooMuch(t *testing.T, client *Client, environment string, size int) {
	t.Helper()
	c := noisy("huge", size)
	c.Environment = environment
	client.Publish(c)
	eventually(t, "true", func() string {
		return fmt.Sprint(strings.HasPrefix(fmt.Sprint(client.Flush(t.Context())), "the set of Host exports is not published"))
	})
}

// wantHosts checks the view of a running collector and of a new one, and that neither misses a record.
func (s *site) wantHosts(running *Client, want, wantNew string) {
	s.Helper()
	fresh := s.join("new")
	defer fresh.Close()
	eventually(s, wantNew, hosts(s, fresh))
	wantHealthy(s, fresh)
	wantHealthy(s, running)
	eventually(s, want, hosts(s, running))
}

func TestTheLastSetNeitherStaysBehindNorMoves(t *testing.T) {
	t.Parallel()
	test := func(t *testing.T, s *site, size int) {
		const kept = "fits@web/production"
		web, collector, pool := s.exporter("web", "production", "Host[fits]"), s.join("lb"), s.join("pool")
		eventually(t, kept, hosts(t, pool, "production"))

		// It outlasts a restart of the node, which then has only the broker's copy.
		web.Close()
		web = s.join("web")
		publishTooMuch(t, web, "production", size)
		publishTooMuch(t, web, "production", size+1)
		s.wantHosts(collector, kept, kept)

		publishTooMuch(t, web, "test", size)
		s.wantHosts(collector, "", "")
		eventually(t, "", hosts(t, pool, "production"))
		publishTooMuch(t, web, "production", size)
		s.wantHosts(collector, "", "")

		publish(t, web, catalog("production", "Host[fits]"))
		publish(t, web, catalog("production"))
		publishTooMuch(t, web, "production", size)
		s.wantHosts(collector, "", "")
	}
	t.Run("own limit", func(t *testing.T) { test(t, newSite(t), 8<<20) })
	t.Run("max_payload", func(t *testing.T) { test(t, newOpenExternalSite(t), 2<<20) })
}

func TestAFirstSetThatIsOversizedIsNotWaitedFor(t *testing.T) {
	s := newSite(t)
	web, collector := s.join("web"), s.join("lb")
	eventually(t, "", hosts(t, collector))
	publishTooMuch(t, web, "production", 8<<20)
	s.wantHosts(collector, "", "")
	home := must(record.DecodeHome(stored(t, s.admin("ops"), record.HomeKey("web")).Payload))
	wantText(t, fmt.Sprint(home.Types, home.Unpublished), "[File] [Host]")
	publish(t, web, catalog("production", "Host[fits]"))
	s.wantHosts(collector, "fits@web/production", "fits@web/production")
}

func TestTheLastSetOutlivesAWipe(t *testing.T) {
	testenv.Long(t)
	s := newSite(t)
	const kept = "fits@web/production"
	web, collector := s.exporter("web", "production", "Host[fits]"), s.join("lb")
	eventually(t, kept, hosts(t, collector))
	publishTooMuch(t, web, "production", 8<<20)
	s.wipe()
	s.start()
	s.wantHosts(collector, kept, kept)

	// After a restart too, only collectors have it. They keep it until the node moves.
	web.Close()
	s.wipe()
	s.start()
	web = s.join("web")
	publishTooMuch(t, web, "production", 8<<20)
	s.wantHosts(collector, kept, "")
	publishTooMuch(t, web, "test", 8<<20)
	s.wantHosts(collector, "", "")
}

func TestARefusedSetDoesNotHoldBackTheStatus(t *testing.T) {
	s := newOpenExternalSite(t)
	web, admin := s.join("web"), s.admin("ops")
	publishTooMuch(t, web, "production", 2<<20)
	web.Report("", "failed", nil)
	eventually(t, "failed", func() string { return storedStatus(t, admin, "production", "web").State })
}

const onlyProduction = `{version: 1, admins: [ops], nodes: [
  {names: [hosts-only], publish: [production], publish_types: [host], read: ["*"]},
  {names: ["*"], publish: [production], read: ["*"]}]}`

func TestANodeLeavesItsPoolsThoughItsNewEnvironmentIsForbidden(t *testing.T) {
	s := newSecureSite(t, onlyProduction)
	const forbidden = "the broker's policy does not let web publish in environment test"
	web, collector, admin := s.exporter("web", "production", "Host[a]"), s.join("lb"), s.admin("ops")
	members := func() string { return fmt.Sprint(must(collector.Snapshot(t.Context()).Nodes(nil))) }
	eventually(t, "a@web/production", hosts(t, collector))
	eventually(t, "[{web production [web]}]", members)

	web.Publish(catalog("test", "Host[a]"))
	wantFault(t, web, forbidden)
	s.wantHosts(collector, "", "")
	eventually(t, "[]", members)
	wantText(t, listNodes(t, admin), "web/test failed ["+forbidden+"]")
	wantText(t, listNodes(t, admin, "production"), "")

	publish(t, web, catalog("production", "Host[a]"))
	s.wantHosts(collector, "a@web/production", "a@web/production")
	web.Report("", "converged", nil)
	eventually(t, "web/production converged", func() string { return listNodes(t, admin) })

	// After a wipe, only collectors know where the node was.
	web.Close()
	s.wipe()
	s.start()
	s.join("web").Publish(catalog("test", "Host[a]"))
	s.wantHosts(collector, "", "")
}

func TestANodeThatMayNotPublishKeepsItsImports(t *testing.T) {
	s := newSecureSite(t, onlyProduction)
	const entries = `[{"certname": "stays", "environment": "test", "type": "Host", "title": "a", "exported": true},
		{"certname": "moves", "environment": "production", "type": "Host", "title": "b", "exported": true}]`
	must(s.admin("ops").Import(t.Context(), must(ReadImport(strings.NewReader(entries))), false))
	for _, name := range []string{"stays", "moves"} {
		node := s.join(name)
		node.Publish(catalog("test", "Host[new]"))
		wantFault(t, node, "publish in environment test")
	}
	s.wantHosts(s.join("lb"), "a@stays/test", "a@stays/test")
}

func TestAForbiddenTypeIsRefusedAlone(t *testing.T) {
	s := newSecureSite(t, onlyProduction)
	web, collector := s.join("hosts-only"), s.join("lb")
	web.Publish(catalog("production", "File[/etc/passwd]", "Host[a]"))
	web.Report("", "failed", nil)
	wantFault(t, web, "the set of File exports is not published: the broker's policy does not list that type in publish_types")
	eventually(t, "a@hosts-only/production", hosts(t, collector))
	wantText(t, listing(must(collector.Snapshot(t.Context()).Exports("File", nil))), "")
	wantHealthy(t, collector)
	admin := s.admin("ops")
	eventually(t, "hosts-only/production failed", func() string { return listNodes(t, admin) })
}

// weighty gives a catalog in which the set of each type is so many kilobytes, compressed too.
func weighty(environment, title string, kilobytes map[string]int) *graph.Catalog {
	c := catalog(environment)
	for typeName, size := range kilobytes {
		export := noisy(title, size<<10).Exports[0]
		export.Ref = graph.NewRef(typeName, title)
		c.Exports = append(c.Exports, export)
	}
	return c
}

func TestANodeOverItsLimitKeepsWhatItHadPublished(t *testing.T) {
	s := newSecureSite(t, `{version: 1, admins: [ops], nodes: [{names: ["*"], publish: ["*"], read: ["*"], max_size: 1MB}]}`)
	web, collector, admin := s.join("web"), s.join("lb"), s.admin("ops")
	publish(t, web, weighty("production", "first", map[string]int{"Host": 100, "Sshkey": 700}))

	web.Publish(weighty("production", "second", map[string]int{"Host": 500, "Sshkey": 701}))
	web.Report("", "failed", nil)
	wantFault(t, web, "the set of Host exports is not published: the broker answers: the records of web would pass the limit of 1 MB")
	s.wantHosts(collector, "first@web/production", "first@web/production")
	eventually(t, "web/production failed", func() string { return listNodes(t, admin) })

	// Each of these fits, though not beside what it replaces.
	for i, next := range []*graph.Catalog{
		weighty("production", "swapped", map[string]int{"Host": 700, "Sshkey": 100}),
		weighty("test", "moved", map[string]int{"Host": 700, "Sshkey": 100}),
		weighty("test", "replaced", map[string]int{"File": 700, "Host": 100}),
	} {
		web.Publish(next)
		if err := web.Flush(t.Context()); err != nil {
			t.Fatalf("change %d: %v", i, err)
		}
		want := next.Exports[0].Ref.Title + "@web/" + next.Environment
		s.wantHosts(collector, want, want)
	}
}
