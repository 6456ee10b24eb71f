package bus

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/tautcm/taut/bus/internal/link"
	"github.com/tautcm/taut/bus/internal/record"
)

// wantNothingOfProduction fails if a text tells of the nodes that populate puts there.
func wantNothingOfProduction(t *testing.T, route string, learnt any) {
	t.Helper()
	text := strings.ToLower(fmt.Sprintf("%+v", learnt))
	for _, secret := range []string{"vault", "production", "sshkey"} {
		if strings.Contains(text, secret) {
			t.Errorf("%s tells of %s: %s", route, secret, text)
		}
	}
}

// populate gives each environment a daemon, an import, a retired node and pauses.
func (s *site) populate(t *testing.T) {
	s.exporter("vault.prod", "production", "Sshkey[k]", "Host[v]")
	s.exporter("old-vault.prod", "production", "Host[o]").Close()
	s.exporter("web.test", "test", "Host[t]")
	s.exporter("old.test", "test", "Host[o]").Close()
	admin := s.admin("ops")
	must(admin.Retire(t.Context(), "old-vault.prod", false))
	must(admin.Retire(t.Context(), "old.test", false))
	importText(t, admin, `[
		{"certname": "puppet-vault.prod", "type": "Sshkey", "title": "i", "exported": true, "environment": "production"},
		{"certname": "puppet.test", "type": "Host", "title": "i", "exported": true, "environment": "test"}]`)
	for _, scope := range []PauseScope{{Environment: "production"}, {Node: "vault.prod"}, {Environment: "test"}} {
		must(admin.AddPause(t.Context(), PauseRequest{Scope: scope, ID: "a"}))
		check(t, admin.AskReload(t.Context(), Reload{Environment: scope.Environment, Node: scope.Node}))
	}
}

func TestCommandsAndViewsShowNoNodeOfAnotherEnvironment(t *testing.T) {
	s := newSecureSite(t, testPolicy)
	s.populate(t)
	node := s.admin("lb.test")
	wantText(t, fmt.Sprint(must(node.Names(t.Context()))), "{[puppet.test web.test] [test] [host]}")
	wantText(t, fmt.Sprint(node.Readable().Among(t.Context(), nil, "test")), "[test] true <nil>")
	nodes, faults, err := node.Nodes(t.Context(), []string{"test"})
	wantText(t, fmt.Sprint(len(nodes), faults, err), "2 [] <nil>")
	wantNothingOfProduction(t, "the list of nodes", nodes)
	wantError(t, errorOf(node.Survey(t.Context())), "use an admin's")

	// A refusal is the same whether or not there is something to refuse.
	for _, environment := range []string{"production", "nowhere"} {
		_, _, err := node.Nodes(t.Context(), []string{environment})
		wantError(t, err, "does not let lb.test read")
	}
	for _, name := range []string{"vault.prod", "nobody"} {
		wantError(t, errorOf(node.Retire(t.Context(), name, false)), "only an admin")
	}

	var options Options
	collector := s.join("lb.test", withViewFile(t), func(o *Options) { options = *o })
	eventually(t, "i@puppet.test/test t@web.test/test", hosts(t, collector, "test"))
	wantHealthy(t, collector)
	collector.Close()
	wantNothingOfProduction(t, "the saved view", string(must(os.ReadFile(options.ViewFile))))

	for _, name := range []string{"ops", "monitor"} {
		wantText(t, fmt.Sprint(must(s.admin(name).Names(t.Context()))),
			"{[puppet-vault.prod puppet.test vault.prod web.test] [production test] [host sshkey]}")
	}
}

func TestNoRequestShowsANodeOfAnotherEnvironment(t *testing.T) {
	s := newSecureSite(t, testPolicy)
	s.populate(t)
	conn, refusals := s.raw("lb.test")
	ask := func(subject, body string) []byte { return must(conn.Request(subject, []byte(body), time.Minute)).Data }
	vault := record.Name("vault.prod")

	list := func(filter string) string {
		return string(ask(record.API+"STREAM.INFO.TAUT", fmt.Sprintf(`{"subjects_filter":%q}`, filter)))
	}
	for _, filter := range []string{">", "taut.>", "taut.*.*.*.*", "taut.*.*.*." + string(vault), "taut.*.*.host.*", "taut.*.production.*.*", "taut.*.PUBLIC.CLAIM.*"} {
		wantText(t, list(filter), list("taut.*.nowhere.*.*"))
	}
	for filter, want := range map[string]string{"taut.*.test.*.*": "taut.node.test.host.web%2Etest", record.Pauses.String(): `"total":1,`} {
		listing := list(filter)
		if wantNothingOfProduction(t, filter, listing); !strings.Contains(listing, want) {
			t.Errorf("the listing of %s lacks %s: %s", filter, want, listing)
		}
	}

	for _, key := range []record.Key{record.Homes, record.HomeKey(vault), record.ClaimKey(vault), record.ImportsKey, record.ReloadsKey, record.Pauses} {
		consume, _ := consumerRequest("c", key.String(), "")
		check(t, conn.Publish(consume, nil))
		wantRefusal(t, refusals, consume)
		if get := record.API + "DIRECT.GET.TAUT." + key.String(); key != record.ReloadsKey {
			check(t, conn.Publish(get, nil))
			wantRefusal(t, refusals, get)
		}
	}
	reloads := must(record.Decode[record.Reloads](ask(record.API+"DIRECT.GET.TAUT."+record.ReloadsKey.String(), "")))
	wantText(t, fmt.Sprint(len(reloads.Requests)), "1")
	wantNothingOfProduction(t, "the reloads", reloads)

	// Saying that it holds their records does not confirm a guess.
	var homes record.HomesAnswer
	check(t, json.Unmarshal(ask(record.HomesSubject, `{"held":["vault%2Eprod","old-vault%2Eprod"]}`), &homes))
	wantText(t, fmt.Sprint(len(homes.Records)), "3")
	for _, shown := range homes.Records {
		wantNothingOfProduction(t, "the homes", fmt.Sprint(shown.Key, must(record.Decode[any](shown.Payload))))
	}
}

// NATS shows in several ways whether anybody listens on a subject, and daemons listen on subjects of their names.
func TestANodeCannotTellWhetherANameIsInUse(t *testing.T) {
	s := newSecureSite(t, testPolicy)
	s.populate(t)
	conn, refusals := s.raw("lb.test")
	own := must(conn.SubscribeSync(record.ProbeSubject(record.Name("lb.test"))))
	for _, name := range []record.Token{record.Name("vault.prod"), "nobody"} {
		check(t, conn.PublishRequest(record.NudgeRequestSubject(name), own.Subject, nil))
		check(t, conn.PublishMsg(&nats.Msg{Subject: record.NudgeRequestSubject(name), Header: nats.Header{server.MsgTraceDest: {own.Subject}}}))
		var trace server.MsgTraceEvent
		check(t, json.Unmarshal(must(own.NextMsg(time.Minute)).Data, &trace))
		if len(trace.Egresses()) > 0 {
			t.Errorf("a nudge of %s was traced to %+v", name, trace.Egresses()[0])
		}

		for _, subject := range []string{record.NudgeSubject(name), record.ProbeSubject(name)} {
			check(t, conn.Publish(subject, nil))
			wantRefusal(t, refusals, subject)

			// A consumer gives up its records only for a reply subject on which somebody listens.
			const filter = "taut.*.test.*.*"
			consumer := rand.Text()
			create, request := consumerRequest(consumer, filter, `"mem_storage":true,"filter_subject":"`+filter+`"`)
			must(conn.Request(create, request, time.Minute))
			pull := record.Pull + "TAUT." + consumer
			check(t, conn.PublishRequest(pull, subject, []byte(`{"batch":1}`)))
			second := must(must(conn.Request(pull, []byte(`{"batch":1}`), time.Minute)).Metadata())
			if second.Sequence.Consumer != 2 {
				t.Errorf("a pull shows that nobody listens on %s", subject)
			}
		}
	}
}

func TestAConfinedCollectorsNudgesArrive(t *testing.T) {
	s := newSecureSite(t, testPolicy)
	s.exporter("web.prod", "production", "Host[a]")
	admin, node := s.admin("ops"), s.admin("lb.prod")
	must(node.Names(t.Context()))
	status := record.Key{Writer: record.ByNode, Environment: "production", Type: record.StatusType, Node: record.Name("web.prod")}
	before := stored(t, admin, status).Sequence
	node.conn.Nudge(status.Node)
	eventually(t, "true", func() string { return fmt.Sprint(stored(t, admin, status).Sequence > before) })
}

const steeringPolicy = `
version: 1
admins: [ops]
nodes:
  - {names: [web], publish: [test], read: [Staging]}
  - {names: [roamer], publish: ["*"]}
  - {names: [monitor], read: ["*"]}
`

func TestANodeSeesOnlyThePausesAndReloadsThatConcernIt(t *testing.T) {
	s := newSecureSite(t, steeringPolicy)
	web, admin := s.exporter("web", "test"), s.admin("ops")
	scopes := []PauseScope{{Environment: "production"}, {Node: "db"}, {}, {Environment: "staging"}, {Environment: "test"}, {Node: "web"}}
	for _, scope := range scopes {
		reason := "fleet"
		if scope != (PauseScope{}) {
			reason = scope.Environment + scope.Node
		}
		must(admin.AddPause(t.Context(), PauseRequest{Scope: scope, ID: "a", Reason: reason}))
		check(t, admin.AskReload(t.Context(), Reload{Environment: scope.Environment, Node: scope.Node}))
	}
	visible := func(name string) string {
		pauses, _, err := s.admin(name).Pauses(t.Context())
		check(t, err)
		var reasons []string
		for _, pause := range pauses {
			reasons = append(reasons, pause.Reason)
		}
		return fmt.Sprint(slices.Sorted(slices.Values(reasons)))
	}
	wantText(t, visible("web"), "[fleet staging test web]")
	wantText(t, visible("monitor"), "[db fleet production staging test web]")
	eventually(t, "3", func() string { return fmt.Sprint(len(web.Pauses("test"))) })
	wantHealthy(t, web)

	wantText(t, visible("roamer"), "[fleet production staging test]")
	roamer := s.admin("roamer").conn
	must(roamer.CheckStream(t.Context()))
	for _, key := range []record.Key{record.NodePauseKey("db"), record.Pauses} {
		if message, found, err := roamer.Get(t.Context(), key); found || err != nil {
			t.Errorf("getting %s gave %s, %v", key, message.Key, err)
		}
	}
	for _, scope := range scopes[2:] {
		if reload := <-web.Reloads(); reload.Environment != scope.Environment || reload.Node != scope.Node {
			t.Fatalf("got the reload %+v, want that of %s", reload, scope)
		}
	}
}

func homeAsSeenBy(t *testing.T, reader *Admin, node string) record.Home {
	return must(record.DecodeHome(stored(t, reader, record.HomeKey(record.Name(node))).Payload))
}

func TestAHomeShowsOnlyTheTypesThatMayBeRead(t *testing.T) {
	s := newSecureSite(t, `{version: 1, admins: [ops], nodes: [{names: [web], publish: [production]},
		{names: [lb], read: [production], read_types: [host, file]}, {names: [monitor], read: ["*"], read_types: [host, file]}]}`)
	web := s.exporter("web", "production", "Host[1]", "File[/1]", "Sshkey[1]")
	importText(t, s.admin("ops"), `[{"certname": "old", "type": "Sshkey", "title": "i", "exported": true, "environment": "production"}]`)
	for _, name := range []string{"lb", "monitor"} {
		reader := s.admin(name)
		wantText(t, fmt.Sprint(must(reader.Names(t.Context()))), "{[web] [production] [file host]}")
		wantText(t, fmt.Sprint(len(homeAsSeenBy(t, reader, "web").Changes)), "2")
		_, err := reader.conn.Keys(t.Context(), record.Key{Writer: record.Any, Environment: "production", Type: record.Any, Node: record.Any})
		wantError(t, err, link.ErrDenied.Error())
	}

	// The two that may be read still change in one step.
	collector := s.join("lb", func(o *Options) { o.CollectFrom = []string{"production"} })
	view := func() string {
		snapshot := collector.Snapshot(t.Context())
		return listing(append(must(snapshot.Exports("Host", nil)), must(snapshot.Exports("File", nil))...))
	}
	whole := func(version int) string { return fmt.Sprintf("%d@web/production /%[1]d@web/production", version) }
	eventually(t, whole(1), view)
	wantHealthy(t, collector)
	for version := 2; version < 10; version++ {
		web.Publish(catalog("production", fmt.Sprintf("Host[%d]", version), fmt.Sprintf("File[/%d]", version), fmt.Sprintf("Sshkey[%d]", version)))
		eventually(t, whole(version), func() string {
			got := view()
			if got != whole(version-1) && got != whole(version) {
				t.Fatalf("the collector saw %q", got)
			}
			return got
		})
	}
}

func TestAStatusNamesNoNodeOfAnotherEnvironment(t *testing.T) {
	s := newSecureSite(t, `{version: 1, admins: [ops], nodes: [{names: [monitor], publish: [test], read: ["*"]}, {names: ["*"], publish: ["*"]}]}`)
	s.exporter("vault.prod", "production", "Host[v]")
	s.exporter("web.test", "test", "Host[t]")
	monitor := s.exporter("monitor", "test")
	eventually(t, "v@vault.prod/production t@web.test/test", hosts(t, monitor))
	monitor.Report("test", "failed", []string{`Host[v], exported by vault.prod (production), cannot be used`, `Host[t] of "web.test" is bad`})
	check(t, monitor.Flush(t.Context()))
	wantText(t, strings.Join(storedStatus(t, s.admin("ops"), "test", "monitor").Faults, "\n"),
		faultOfAnotherEnvironment+"\n"+`Host[t] of "web.test" is bad`)
}
