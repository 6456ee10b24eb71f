package hosts

import (
	"encoding/binary"
	"encoding/json"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tautcm/taut/integration/internal/harness"
	"github.com/tautcm/taut/internal/testenv"
)

func TestARenamedHostPublishesNothingUntilItsNameIsSettled(t *testing.T) {
	t.Parallel()
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	harness.Shell(t, `hostname db1; printf '127.0.1.1 db1.test db1\n127.0.1.1 web7.test web7\n' >/etc/hosts`)
	fleet := &harness.Fleet{TB: t, Dir: t.TempDir(), URL: harness.UnusedAddress(t)}
	fleet.Broker()
	code := func(export string) string {
		return `file { "${dir}/name": content => $trusted['certname'] } @@notify { '` + export + `': }`
	}
	s := harness.NewScratch(t, code("first"))
	args := []string{"--bus", fleet.URL, "--config", os.DevNull}
	wantOnBus := func(export, node, absent string) {
		t.Helper()
		exports, nodes := fleet.Admin("exports", "--node", node), fleet.Admin("nodes")
		if !strings.Contains(exports, export) || strings.Contains(nodes, absent) {
			t.Fatalf("want %s from %s, and no %s:\n%s%s", export, node, absent, exports, nodes)
		}
	}
	const fault = "certname was db1.test, but the host's name now gives web7.test"
	daemon := s.Run(args...)
	daemon.Wait()

	harness.Shell(t, "hostname web7")
	daemon.WaitForLog(fault)
	s.Edit(code("second"))
	daemon.WaitForFault("--certname web7.test")
	wantOnBus("first", "db1.test", "web7")
	harness.Shell(t, "hostname db1")
	daemon.Wait()
	wantOnBus("second", "db1.test", "web7")
	daemon.Stop()

	harness.Shell(t, "hostname web7; rm "+s.Path("name"))
	s.Edit(code("third"))
	if applied := daemon.Ask(append([]string{"apply", "--detailed-exitcodes", s.Manifest}, args...)...); applied.Status != 6 || !strings.Contains(applied.Stderr, fault) {
		t.Fatalf("apply: %v", applied)
	}
	harness.WantContent(t, s.Path("name"), "db1.test")
	daemon = s.Run(args...)
	daemon.WaitForFault(fault)
	daemon.Stop()
	wantOnBus("second", "db1.test", "web7")

	// A clone must not take the other machine's catalog.
	harness.Shell(t, "rm -f /etc/machine-id; echo 0123456789abcdef0123456789abcdef >/etc/machine-id")
	daemon = s.Run(args...)
	daemon.WaitForFault(fault)
	daemon.Stop()
	harness.WantContent(t, s.Path("name"), "web7.test")
	wantOnBus("second", "db1.test", "web7")

	s.Run(append(args, "--certname", "web7.test")...).Wait()
	wantOnBus("third", "web7.test", "nobody")
}

// A nameServer on loopback knows one name, and says of every other that there is none.
type nameServer struct {
	isFailing atomic.Bool
}

func (s *nameServer) serve(t *testing.T, known string) {
	conn, err := net.ListenPacket("udp", "127.0.0.1:53")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	go func() {
		query := make([]byte, 1500)
		for {
			_, from, err := conn.ReadFrom(query)
			if err != nil {
				return
			}
			_, _ = conn.WriteTo(s.answer(query, known), from)
		}
	}()
}

func (s *nameServer) answer(query []byte, known string) []byte {
	const headerSize, typeA, serverFailure, noSuchName = 12, 1, 2, 3
	var labels []string
	end := headerSize
	for ; query[end] > 0; end += 1 + int(query[end]) {
		labels = append(labels, string(query[end+1:][:query[end]]))
	}
	// The header has the id, flags, a result, and the counts of questions and answers.
	reply := append([]byte{query[0], query[1], 0x85, 0x80, 0, 1, 0, 0, 0, 0, 0, 0}, query[headerSize:end+5]...)
	switch {
	case s.isFailing.Load():
		reply[3] |= serverFailure
	case strings.Join(labels, ".") != known:
		reply[3] |= noSuchName
	case binary.BigEndian.Uint16(query[end+1:]) == typeA:
		reply[7] = 1
		reply = append(reply, 0xc0, headerSize, 0, typeA, 0, 1, 0, 0, 0, 0, 0, 4, 127, 0, 0, 9)
	}
	return reply
}

func TestTheHostIsNamedAsByFacter(t *testing.T) {
	t.Parallel()
	testenv.Programs(t, "facter", "getent")
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	var server nameServer
	server.serve(t, "web01.second.test")
	harness.Shell(t, "hostname web01")
	const search = "search first.test second.test"
	setUp := func(order, hosts, resolver string) {
		harness.WriteFile(t, "/etc/nsswitch.conf", "hosts: "+order+"\n")
		harness.WriteFile(t, "/etc/hosts", hosts+"\n")
		harness.WriteFile(t, "/etc/resolv.conf", "nameserver 127.0.0.1\n"+resolver+"\n")
	}
	for _, host := range [][3]string{
		{"files dns", "192.0.2.1 WEB01.example.test WEB01", ""},
		{"files dns", "192.0.2.1 web01.Example.TEST WEB01", search},
		{"files dns", "127.0.0.1 localhost web01", search},
		{"files dns", "", "search first.test"},
		{"files dns", "", search},
		{"files", "", search},
		{"dns files", "192.0.2.1 web01.example.test web01", search},
	} {
		setUp(host[0], host[1], host[2])
		var ours, theirs struct{ Hostname, Domain, FQDN string }
		decodeFacts(t, harness.Must(t, harness.Taut, "facts", "hostname", "domain", "fqdn", "--config", os.DevNull), &ours)
		decodeFacts(t, harness.Must(t, "facter", "--json", "hostname", "domain", "fqdn"), &theirs)
		if ours != theirs {
			t.Errorf("with %q: got %+v; Facter has %+v", host, ours, theirs)
		}
	}

	setUp("files dns", "", search)
	s := harness.NewScratch(t, `file { "${dir}/name": content => "${trusted['certname']} ${fqdn}" }`)
	const names = "web01.second.test web01.second.test"
	daemon := s.Run("--config", os.DevNull)
	daemon.Wait()
	harness.WantContent(t, s.Path("name"), names)

	// A name server that fails has not renamed the host, now or after a restart.
	server.isFailing.Store(true)
	setUp("files dns", "", search+" third.test")
	daemon.Must("reload")
	daemon.Wait()
	daemon.Stop()
	s.Run("--config", os.DevNull).Wait()
	harness.WantContent(t, s.Path("name"), names)

	server.isFailing.Store(false)
	setUp("files dns", "", "search first.test")
	harness.Attach(t, s.Vardir).WaitForFault("now gives web01.first.test")
}

func decodeFacts(t *testing.T, text string, into any) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), into); err != nil {
		t.Fatalf("%v: %s", err, text)
	}
}
