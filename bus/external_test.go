package bus

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/tautcm/taut/bus/internal/record"
	"github.com/tautcm/taut/internal/testenv"
)

// newExternalSite runs a plain nats-server with the configuration that the manual gives.
func newExternalSite(t *testing.T, policy string, names []string) *site {
	t.Parallel()
	s := &site{TB: t, certificates: t.TempDir(), options: BrokerOptions{Listen: freeAddress()}}
	runDocumentedServer(t, must(IssueCertificate(s.certificates, "broker", []string{"127.0.0.1"})), s.options.Listen, policy, names, "")
	return s
}

func runDocumentedServer(t *testing.T, ssldir, address, policy string, names []string, more string) *server.Server {
	return runServerWith(t, ssldir, address, must(ExternalConfig(policyFile(t, policy), names)), more)
}

func runServerWith(t *testing.T, ssldir, address, accounts, more string) *server.Server {
	dir := t.TempDir()
	check(t, os.WriteFile(dir+"/taut.conf", []byte(accounts), 0o600))
	return runServer(t, dir, fmt.Sprintf(`
		listen: %q
		jetstream { store_dir: %q, sync_interval: always }
		tls { cert_file: "%[3]s/certs/broker.pem", key_file: "%[3]s/private_keys/broker.pem", ca_file: "%[3]s/certs/ca.pem", verify_and_map: true }
		include taut.conf
		%s`, address, dir, ssldir, more))
}

func runServer(t *testing.T, dir, config string) *server.Server {
	check(t, os.WriteFile(dir+"/nats.conf", []byte(config), 0o600))
	options := must(server.ProcessConfigFile(dir + "/nats.conf"))
	options.NoSigs = true
	external := must(server.NewServer(options))
	external.Start()
	t.Cleanup(external.Shutdown)
	if !external.ReadyForConnections(time.Minute) {
		t.Fatal("the server did not start")
	}
	return external
}

// newOpenExternalSite runs a nats-server with no accounts, and the default max_payload of 1 MB.
func newOpenExternalSite(t *testing.T) *site {
	t.Parallel()
	s, dir := &site{TB: t, options: BrokerOptions{Listen: freeAddress(), Insecure: true}}, t.TempDir()
	runServer(t, dir, fmt.Sprintf("listen: %q\njetstream { store_dir: %q }", s.options.Listen, dir))
	return s
}

func TestAnOpenExternalServerNeedsOnlyLeaveToUseIt(t *testing.T) {
	s := newOpenExternalSite(t)
	wary := s.join("wary", func(o *Options) { o.Insecure = false })
	wantFault(t, wary, "it does not check who connects")
	wantFault(t, wary, "--bus-insecure")
	web := s.exporter("web", "production", "Host[a]")
	eventually(t, "a@web/production", hosts(t, s.join("lb")))
	web.Publish(noisy("big", 2<<20))
	wantFault(t, web, "the set of Host exports is not published: it is over the broker's max_payload")
}

func TestAnExternalServerWithTLSNeedsAccounts(t *testing.T) {
	t.Parallel()
	s, dir := &site{TB: t, certificates: t.TempDir(), options: BrokerOptions{Listen: freeAddress()}}, t.TempDir()
	runServer(t, dir, fmt.Sprintf(`
		listen: %q
		jetstream { store_dir: %q }
		tls { cert_file: "%[3]s/certs/broker.pem", key_file: "%[3]s/private_keys/broker.pem", ca_file: "%[3]s/certs/ca.pem", verify: true }`,
		s.options.Listen, dir, must(IssueCertificate(s.certificates, "broker", []string{"127.0.0.1"}))))
	wantFault(t, s.join("wary"), "`taut bus config` prints, or trust every client of it with --bus-insecure")
	s.options.Insecure = true
	s.exporter("web", "production", "Host[a]")
	eventually(t, "a@web/production", hosts(t, s.join("lb")))
}

func TestAnAlternativeNameGivesNoRights(t *testing.T) {
	onBothBrokers(t, func(t *testing.T, s *site) {
		must(IssueCertificate(s.certificates, "web.test", []string{"ops"}))
		wantError(t, errorOf(s.admin("web.test").Retire(t.Context(), "web.prod", true)), "only an admin")
		must(IssueCertificate(s.certificates, "stranger", []string{"ops"}))
		wantFault(t, s.join("stranger"), "refuses stranger")
	})
}

func TestAnExternalClusterOutlivesItsLeader(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	urls, routes := []string{freeAddress(), freeAddress(), freeAddress()}, []string{freeAddress(), freeAddress(), freeAddress()}
	s := &site{TB: t, certificates: t.TempDir(), options: BrokerOptions{Listen: urls[0]}}
	ssldir := must(IssueCertificate(s.certificates, "broker", []string{"127.0.0.1"}))
	var servers []*server.Server
	for i, url := range urls {
		servers = append(servers, runDocumentedServer(t, ssldir, url, testPolicy, []string{"ops", "web.prod", "gone.prod", "monitor"}, fmt.Sprintf(`
			server_name: bus%d
			cluster { name: taut, listen: %q, routes: ["nats-route://%s", "nats-route://%s"] }`,
			i, routes[i], routes[(i+1)%3], routes[(i+2)%3])))
	}
	check(t, s.admin("ops").Init(t.Context(), 0))
	everyBroker := func(o *Options) { o.URLs = urls }
	s.exporter("gone.prod", "production", "Host[kept]").Close()
	web, collector := s.join("web.prod", everyBroker), s.join("monitor", everyBroker)
	publish(t, web, catalog("production", "Host[a]"))
	eventually(t, "kept@gone.prod/production a@web.prod/production", hosts(t, collector))

	leader := slices.IndexFunc(servers, func(s *server.Server) bool { return s.JetStreamIsStreamLeader("TAUT", record.Stream) })
	if leader < 0 {
		t.Fatal("the stream has no leader")
	}
	servers[leader].Shutdown()
	publish(t, web, catalog("production", "Host[b]"))
	for _, reader := range []*Client{collector, s.join("ops", everyBroker)} {
		eventually(t, "kept@gone.prod/production b@web.prod/production", hosts(t, reader))
	}
}

// The last release reads its pauses with all the other public records, and a server gets its new configuration first.
func TestAnExternalServerLetsEveryNodeReadEveryPause(t *testing.T) {
	s := newExternalSite(t, testPolicy, []string{"ops", "web.test"})
	admin := s.admin("ops")
	check(t, admin.Init(t.Context(), 0))
	must(admin.AddPause(t.Context(), PauseRequest{Scope: PauseScope{Environment: "production"}, ID: "a"}))

	public := record.Key{Writer: record.Any, Environment: record.Public, Type: record.Any, Node: record.Any}
	messages, err := s.admin("web.test").conn.Read(t.Context(), public)
	wantText(t, fmt.Sprint(len(messages), err), "1 <nil>")
	node := s.join("web.test")
	eventually(t, "1", func() string { return fmt.Sprint(len(node.Pauses("production"))) })
}

func TestAnExternalServerWithAnOlderReleasesRightsSaysSo(t *testing.T) {
	t.Parallel()
	s := &site{TB: t, certificates: t.TempDir(), options: BrokerOptions{Listen: freeAddress()}}
	config := must(ExternalConfig(policyFile(t, testPolicy), []string{"ops", "web.prod"}))
	runServerWith(t, must(IssueCertificate(s.certificates, "broker", []string{"127.0.0.1"})), s.options.Listen,
		strings.ReplaceAll(config, "taut.probe.", "taut.other."), "")
	check(t, s.admin("ops").Init(t.Context(), 0))
	web := s.join("web.prod")
	web.Publish(catalog("production", "Host[a]"))
	wantFault(t, web, "what this release's `taut bus config` prints")
	// Its other rights are enough to connect, which must not pass for the end of the trouble.
	stays(t, rejoinTime, "1", func() string { return fmt.Sprint(len(web.Health().Faults)) })
}
