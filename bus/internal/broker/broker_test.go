package broker

import (
	"crypto/tls"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"go.uber.org/zap"

	"github.com/tautcm/taut/bus/internal/pki"
	"github.com/tautcm/taut/bus/internal/record"
)

// startPlain returns a lone broker in plain text, once it is ready.
func startPlain(t *testing.T) *Broker {
	t.Helper()
	b, err := Start(Config{Listen: "127.0.0.1:0", StoreDir: t.TempDir(), Log: zap.NewNop()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(b.Close)
	<-b.Ready()
	return b
}

func TestBadSettings(t *testing.T) {
	for want, config := range map[string]Config{
		"not a loopback address": {Listen: ":4222"},
		"needs TLS":              {Listen: "127.0.0.1:0", PeerListen: "0.0.0.0:6222", Peers: []string{"a:1", "b:1"}},
		"is not HOST:PORT":       {Listen: "127.0.0.1"},
		"the two others":         {Listen: "127.0.0.1:0", PeerListen: "127.0.0.1:6222"},
		"policy needs --ssldir":  {Listen: "127.0.0.1:0", PolicyFile: "policy.yaml"},
	} {
		if _, err := serverOptions(config, &gate{config: config}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", config, err, want)
		}
	}
}

func TestAPortInUseIsAnError(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	_, err = Start(Config{Listen: taken.Addr().String(), StoreDir: t.TempDir(), Log: zap.NewNop()})
	if err == nil || !strings.Contains(err.Error(), "address already in use") {
		t.Errorf("got %v", err)
	}
}

func TestOnlyListedBrokersArePeers(t *testing.T) {
	dir := t.TempDir()
	policy := filepath.Join(dir, "policy.yaml")
	if err := os.WriteFile(policy, []byte("version: 1"), 0o600); err != nil {
		t.Fatal(err)
	}
	gates := map[string]*gate{}
	for _, name := range []string{"bus1", "bus2", "web"} {
		identity, err := pki.Issue(dir, name, nil)
		if gates[name] = (&gate{config: Config{Identity: identity, PolicyFile: policy}}); err != nil || gates[name].load() != nil {
			t.Fatal(name, err)
		}
	}
	for name, admitted := range map[string]bool{"bus2": true, "web": false} {
		near, far := net.Pipe()
		go func() {
			_, _ = tls.Client(far, gates[name].peerTLS([]string{"bus1"})).Read(make([]byte, 1))
			far.Close()
		}()
		if err := tls.Server(near, gates["bus1"].peerTLS([]string{"bus2", "bus3"})).Handshake(); (err == nil) != admitted {
			t.Errorf("%s: %v", name, err)
		}
		near.Close()
	}
}

func TestANodeGetsOnlyConsumersThatPass(t *testing.T) {
	b := startPlain(t)
	conn, err := nats.Connect(b.Address())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	const passing = `"mem_storage": true, "num_replicas": 1`
	for settings, allowed := range map[string]bool{
		passing:                           true,
		`"num_replicas": 1`:               false,
		passing + `, "durable_name": "c"`: false,
		passing + `, "inactive_threshold": 86400000000000`: false,
		passing + `, "deliver_subject": "MEMBERS.x"`:       false,
	} {
		body := `{"stream_name": "TAUT", "config": {"name": "c", "filter_subject": "taut.*.*.*.*", "ack_policy": "none", ` + settings + `}}`
		reply, err := conn.Request(record.API+"CONSUMER.CREATE.TAUT.c."+record.AllSubjects, []byte(body), 20*time.Second)
		if err != nil {
			t.Fatal(err)
		}
		want := map[bool]string{true: `"created"`, false: "must be an ephemeral pull consumer"}[allowed]
		if !strings.Contains(string(reply.Data), want) {
			t.Errorf("%s: %s", settings, reply.Data)
		}
	}
}
