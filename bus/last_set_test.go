package bus

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tautcm/taut/bus/internal/record"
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

func TestTheLastSetMovesWithTheNode(t *testing.T) {
	t.Parallel()
	test := func(t *testing.T, s *site, size int) {
		web, collector, pool := s.join("web"), s.join("lb"), s.join("pool")
		good := catalog("production", "Host[fits]")
		good.Exports[0].Tags = []string{"env_production", "pool"}
		publish(t, web, good)
		eventually(t, "fits@web/production", hosts(t, collector))
		eventually(t, "fits@web/production", hosts(t, pool, "production"))

		publishTooMuch(t, web, "test", size)
		s.wantHosts(collector, "fits@web/test", "fits@web/test")
		eventually(t, "", hosts(t, pool, "production"))
		wantText(t, fmt.Sprint(must(collector.Snapshot(t.Context()).Exports("Host", nil))[0].Tags), "[pool]")

		web.Close()
		web = s.join("web")
		publishTooMuch(t, web, "staging", size)
		s.wantHosts(collector, "fits@web/staging", "fits@web/staging")

		publish(t, web, catalog("staging"))
		publishTooMuch(t, web, "staging", size)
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
