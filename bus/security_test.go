package bus

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tautcm/taut/bus/internal/pki"
	"github.com/tautcm/taut/bus/internal/record"
	"github.com/tautcm/taut/internal/testenv"
)

const testPolicy = `
version: 1
admins: [ops]
nodes:
  - names: ["*.test"]
    publish: [test]
    read: [test]
  - names: ["*.prod"]
    publish: [production]
    read: [production]
  - names: [monitor]
    read: ["*"]
`

// openPolicy lets every signed node use every environment.
const openPolicy = `{version: 1, admins: [ops], nodes: [{names: ["*"], publish: ["*"], read: ["*"]}]}`

func policyFile(t testing.TB, text string) string {
	file := filepath.Join(t.TempDir(), "policy.yaml")
	check(t, os.WriteFile(file, []byte(text), 0o600))
	return file
}

// onBothBrokers runs a test against the embedded broker and an external one.
func onBothBrokers(t *testing.T, test func(*testing.T, *site)) {
	onBothBrokersWith(t, testPolicy, []string{"ops", "web.prod", "lb.prod", "web.test", "monitor"}, test)
}

// onBothBrokersWith takes a policy, and the names that the external broker is to know. They must include
// monitor, and the admin ops.
func onBothBrokersWith(t *testing.T, policy string, names []string, test func(*testing.T, *site)) {
	t.Parallel()
	t.Run("embedded", func(t *testing.T) { test(t, newSecureSite(t, policy)) })
	t.Run("external", func(t *testing.T) {
		s := newExternalSite(t, policy, names)
		wantFault(t, s.join("monitor"), "taut bus init")
		wantError(t, s.admin("monitor").Init(t.Context(), 0), "only an admin")
		check(t, s.admin("ops").Init(t.Context(), 0))
		test(t, s)
	})
}

// raw connects as a node, without taut's client. It returns the errors that the server sends too.
func (s *site) raw(name string) (*nats.Conn, chan error) {
	refusals := make(chan error, 100)
	config := must(pki.Identity{Dir: s.access(name).SSLDir, Name: name}.ClientConfig("127.0.0.1"))
	conn := must(nats.Connect(s.options.Listen, nats.Secure(config), nats.CustomInboxPrefix(record.InboxPrefix(record.Name(name))),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { refusals <- err })))
	s.Cleanup(conn.Close)
	return conn, refusals
}

func wantRefusal(t *testing.T, refusals chan error, subject string) {
	t.Helper()
	select {
	case err := <-refusals:
		wantError(t, err, subject)
	case <-time.After(30 * time.Second):
		t.Fatalf("%s was not refused", subject)
	}
}

func consumerRequest(name, filter, more string) (string, []byte) {
	return record.API + "CONSUMER.CREATE.TAUT." + name + "." + filter,
		fmt.Appendf(nil, `{"stream_name":"TAUT","config":{"name":%q,"ack_policy":"none",%s}}`, name, more)
}

func TestANodeCannotWriteAnothersRecord(t *testing.T) {
	onBothBrokers(t, func(t *testing.T, s *site) {
		s.exporter("web.prod", "production", "Host[a]")
		s.exporter("web.test", "test", "Host[t]").Close()
		admin := s.admin("ops")
		other, own := hostKey("production", "web.prod"), hostKey("test", "web.test")
		before := stored(t, admin, other).Sequence
		conn, refusals := s.raw("web.test")
		payload := stored(t, admin, own).Payload

		for _, subject := range []string{
			other.String(), hostKey("test", "web.prod").String(), hostKey("production", "web.test").String(),
			record.HomeKey(other.Node).String(), record.ImportsKey.String(), record.PauseKey("").String(),
			record.API + "STREAM.DELETE.TAUT", record.API + "STREAM.PURGE.TAUT", "$JS.API.STREAM.DELETE.TAUT",
		} {
			check(t, conn.Publish(subject, payload))
			wantRefusal(t, refusals, subject)
		}

		filter := "taut.*.test.host.*"
		for i, reply := range []string{other.String(), record.API + "STREAM.DELETE.TAUT", record.Pull + "TAUT.c0"} {
			name := fmt.Sprint("c", i)
			subject, request := consumerRequest(name, filter, `"filter_subject":"`+filter+`"`)
			must(conn.Request(subject, request, time.Minute))
			check(t, conn.PublishRequest(record.Pull+"TAUT."+name, reply, []byte(`{"batch":9,"no_wait":true}`)))
			check(t, conn.PublishRequest(record.API+"STREAM.INFO.TAUT", reply, nil))
			check(t, conn.PublishRequest(own.String(), reply, payload))
			check(t, conn.PublishRequest(record.ClockSubject, reply, nil))
			check(t, conn.PublishRequest(record.API+"DIRECT.GET.TAUT."+record.PauseKey("").String(), reply, nil))
			subject, request = consumerRequest("push"+name, filter, `"filter_subject":"`+filter+`","deliver_subject":"`+reply+`"`)
			must(conn.Request(subject, request, time.Minute))
		}

		for _, header := range []nats.Header{
			{"Nats-Rollup": {"all"}},
			{"Nats-Trace-Dest": {other.String()}},
			{"Nats-Schedule": {"@at 2020-01-01T00:00:00Z"}, "Nats-Schedule-Target": {other.String()}},
			{"Nats-Subject": {other.String()}},
		} {
			check(t, conn.PublishMsg(&nats.Msg{Subject: own.String(), Header: header, Data: payload}))
		}
		// Stored, a header like the server's own must not pass for a status message.
		must(conn.RequestMsg(&nats.Msg{Subject: own.String(), Header: nats.Header{"Status": {"503"}}}, time.Minute))

		stays(t, time.Second, fmt.Sprint(before), func() string { return fmt.Sprint(stored(t, admin, other).Sequence) })
		eventually(t, "a@web.prod/production", hosts(t, s.join("monitor")))
	})
}

func TestANodeIsHeldToItsEnvironments(t *testing.T) {
	onBothBrokers(t, func(t *testing.T, s *site) {
		s.exporter("web.prod", "production", "Host[p]")
		tester := s.exporter("web.test", "test", "Host[t]")
		pool := s.join("lb.prod")
		eventually(t, "p@web.prod/production", hosts(t, pool, "production"))
		wantHealthy(t, pool)

		tester.Publish(catalog("production", "Host[t]"))
		wantFault(t, tester, "does not let web.test publish in environment production")
		eventually(t, "p@web.prod/production", hosts(t, s.join("monitor")))
		wantText(t, hosts(t, tester, "production")(), "incomplete")
		wantText(t, hosts(t, tester)(), "incomplete")
		wantFault(t, tester, "does not let web.test read environment production, every environment")

		conn, refusals := s.raw("web.test")
		for _, subject := range []string{"taut.>", "_INBOX.>", record.InboxPrefix(record.Name("lb.prod")) + ".>"} {
			must(conn.SubscribeSync(subject))
			wantRefusal(t, refusals, subject)
		}
		for _, subject := range []string{"DIRECT.GET.TAUT", "DIRECT.GET.TAUT." + hostKey("production", "web.prod").String(), "STREAM.MSG.GET.TAUT", "CONSUMER.CREATE.TAUT", "CONSUMER.CREATE.TAUT.c", "CONSUMER.NAMES.TAUT"} {
			check(t, conn.Publish(record.API+subject, nil))
			wantRefusal(t, refusals, subject)
		}
		must(s.admin("ops").AddPause(t.Context(), PauseRequest{ID: "a", Reason: "freeze"}))
		eventually(t, "freeze", reasons(tester, "test"))
		getPause := record.API + "DIRECT.GET.TAUT." + record.PauseKey("").String()
		for _, body := range []string{`{"seq":1}`, `{"last_by_subj":"taut.node.production.host.*"}`, `{"multi_last":["taut.>"]}`} {
			if got := must(conn.Request(getPause, []byte(body), time.Minute)).Header.Get(nats.JSSubject); strings.HasPrefix(got, "taut.node") {
				t.Errorf("%s read %s", body, got)
			}
		}
		for _, wider := range []string{`"filter_subject":"taut.>"`, `"filter_subjects":["taut.>"]`, `"filter_subject":""`} {
			subject, request := consumerRequest("c", "taut.*.test.host.*", wider)
			if answer := string(must(conn.Request(subject, request, time.Minute)).Data); !strings.Contains(answer, `"error"`) {
				t.Errorf("a consumer with %s was made: %s", wider, answer)
			}
		}

		for _, name := range []string{"web.test", "monitor"} {
			node := s.admin(name)
			wantError(t, errorOf(node.Retire(t.Context(), "web.prod", true)), "only an admin")
			wantError(t, errorOf(node.AddPause(t.Context(), PauseRequest{Scope: PauseScope{Node: name}})), "only an admin")
			_, err := node.Import(t.Context(), &Import{}, false)
			wantError(t, err, "only an admin")
		}
		wantFault(t, s.join("stranger"), "refuses stranger")
	})
}

func TestANodeCanAskForTheNodesThatItMayRead(t *testing.T) {
	onBothBrokers(t, func(t *testing.T, s *site) {
		s.exporter("web.prod", "production")
		s.exporter("web.test", "test")
		nodes := func(client *Client, environments []string) func() string {
			return func() string { return fmt.Sprint(client.Snapshot(t.Context()).Nodes(environments)) }
		}
		pool := s.join("lb.prod")
		production := nodes(pool, []string{"Production", "production"})
		eventually(t, "[{web.prod production [web]}] <nil>", production)
		publish(t, pool, catalog("production"))
		eventually(t, "[{lb.prod production [web]} {web.prod production [web]}] <nil>", production)
		wantText(t, nodes(pool, []string{})(), "[] <nil>")
		wantHealthy(t, pool)

		for _, environments := range [][]string{{"production", "test"}, nil} {
			_, err := pool.Snapshot(t.Context()).Nodes(environments)
			wantError(t, err, "does not let lb.prod read")
		}
		confined := s.join("monitor", func(o *Options) { o.CollectFrom = []string{"test"} })
		eventually(t, "[{web.test test [web]}] <nil>", nodes(confined, []string{"production", "test"}))
	})
}

func TestARevokedNodeIsPutOutAndRefused(t *testing.T) {
	s := newSecureSite(t, openPolicy)
	web, collector := s.exporter("web", "production", "Host[a]"), s.join("lb")
	eventually(t, "a@web/production", hosts(t, collector))
	must(RevokeCertificate(s.certificates, "web"))
	wantFault(t, web, "refuses web")
	web.Publish(catalog("production", "Host[b]"))
	stays(t, 500*time.Millisecond, "a@web/production", hosts(t, collector))
	wantHealthy(t, collector)

	must(IssueCertificate(s.certificates, "web", nil))
	eventually(t, "b@web/production", hosts(t, collector))

	must(RevokeCertificate(s.certificates, "broker"))
	wantFault(t, s.join("new"), `the certificate of "broker" is revoked`)
	wantFault(t, collector, `the certificate of "broker" is revoked`)
}

func TestThePolicyIsFollowedLive(t *testing.T) {
	testenv.Long(t)
	s := newSecureSite(t, testPolicy)
	web, pool := s.exporter("web.prod", "production", "Host[a]"), s.join("lb.prod")
	eventually(t, "a@web.prod/production", hosts(t, pool, "production"))

	check(t, os.WriteFile(s.options.PolicyFile, []byte("version: ["), 0o600))
	stays(t, 1500*time.Millisecond, "[]", func() string { return fmt.Sprint(web.Health().Faults) })

	// The node may no longer clear what it left in production, yet it leaves the pool.
	moved := strings.Replace(testPolicy, `["*.test"]`, `["*.test", web.prod]`, 1)
	check(t, os.WriteFile(s.options.PolicyFile, []byte(moved), 0o600))
	wantFault(t, web, "publish in environment production")
	publish(t, web, catalog("test", "Host[a]"))
	eventually(t, "", hosts(t, pool, "production"))
	eventually(t, "a@web.prod/test", hosts(t, s.join("monitor")))
}

func TestStrangersAreRefused(t *testing.T) {
	s := newSecureSite(t, openPolicy)
	wantFault(t, s.join("web", func(o *Options) { o.SSLDir = "" }), "it needs TLS; give --ssldir")
	wantFault(t, s.join("web", func(o *Options) { o.SSLDir = t.TempDir() }), "taut bus cert web")
	wantFault(t, s.join("web", func(o *Options) { o.URLs = []string{strings.Replace(o.URLs[0], "127.0.0.1", "localhost", 1)} }),
		`its certificate is for "broker", not for localhost`)

	foreign := must(IssueCertificate(t.TempDir(), "web", nil))
	wantFault(t, s.join("web", func(o *Options) { o.SSLDir = foreign }), "is not trusted")
	config := must(pki.Identity{Dir: foreign, Name: "web"}.ClientConfig("127.0.0.1"))
	config.VerifyConnection = nil
	_, err := nats.Connect(s.options.Listen, nats.Secure(config))
	wantError(t, err, "uthorization")
}

func TestPlainTextIsForLoopbackOnly(t *testing.T) {
	_, err := Access{URLs: []string{"nats://bus.example.com"}, Certname: "web"}.target()
	wantError(t, err, "needs TLS")
	_, err = Access{URLs: []string{"nats://web:secret@127.0.0.1"}, Certname: "web"}.target()
	if wantError(t, err, "no user or password"); strings.Contains(err.Error(), "secret") {
		t.Error("the password is in the message")
	}
}
