package bus

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tautcm/taut/bus/internal/broker"
	"github.com/tautcm/taut/bus/internal/link"
	"github.com/tautcm/taut/bus/internal/record"
)

const smallLimitPolicy = `version: 1
admins: [ops]
max_size: 64KB
nodes:
  - {names: ['*'], publish: ['*'], read: ['*']}
`

func noise(size int) []byte {
	data := make([]byte, size)
	rand.Read(data)
	return data
}

func typeKey(node string, number int) record.Key {
	key := hostKey("production", node)
	key.Type = record.Token(fmt.Sprint("type", number))
	return key
}

// fill writes records of one size, as a client that heeds no limit would, until one is refused.
func fill(t *testing.T, client *Admin, node string, size int) (count int) {
	t.Helper()
	for ; count < 1000; count++ {
		if _, err := client.conn.Put(t.Context(), typeKey(node, count), noise(size), 0); err != nil {
			wantError(t, err, "the records of "+node+" would pass the limit of 64 KB compressed for one node; export less, or raise max_size")
			break
		}
	}
	return count
}

func TestTheBrokerHoldsEachNodeToItsLimit(t *testing.T) {
	s := newSecureSite(t, smallLimitPolicy)
	big := s.admin("big")
	if count := fill(t, big, "big", 10_000); count != 6 {
		t.Errorf("it took %d records", count)
	}
	s.exporter("web", "production", "Host[a]")
	eventually(t, "a@web/production", hosts(t, s.join("lb")))

	// The node can still replace a record, and say how it is.
	overwrite(t, s.admin("ops"), typeKey("big", 0), noise(10_000))
	status := record.Key{Writer: record.ByNode, Environment: "production", Type: record.StatusType, Node: "big"}
	must(big.conn.Put(t.Context(), status, noise(20_000), 0))

	s.stop()
	s.start()
	_, err := s.admin("big").conn.Put(t.Context(), typeKey("big", 6), noise(10_000), 0)
	wantError(t, err, "would pass the limit")
	must(s.admin("ops").Retire(t.Context(), "big", false))
	must(s.admin("big").conn.Put(t.Context(), typeKey("big", 6), noise(10_000), 0))
}

func TestEmptyRecordsCountTowardsTheLimitToo(t *testing.T) {
	s := newSecureSite(t, smallLimitPolicy)
	if count := fill(t, s.admin("many"), "many", 0); count != 64 {
		t.Errorf("it took %d records", count)
	}
	must(s.admin("ops").Retire(t.Context(), "many", false))
}

func TestWritesAtOnceDoNotSlipPastTheLimit(t *testing.T) {
	s := newSecureSite(t, smallLimitPolicy)
	const writers = 12
	results := make(chan error)
	for i := range writers {
		client := s.admin("big")
		go func() { results <- errorOf(client.conn.Put(t.Context(), typeKey("big", i), noise(30_000), 0)) }()
	}
	taken := 0
	for range writers {
		if <-results == nil {
			taken++
		}
	}
	if taken != 2 {
		t.Errorf("it took %d records", taken)
	}
}

func TestEachWriteGetsALaterStampAndAStaleOneIsRefused(t *testing.T) {
	s := newSite(t)
	admin, key := s.admin("ops"), hostKey("production", "web")
	overwrite(t, admin, key, []byte("same"))
	first := stored(t, admin, key)
	between := must(admin.conn.Clock(t.Context()))
	overwrite(t, admin, key, []byte("same"))
	if second := stored(t, admin, key); first.Stamp > between || second.Stamp <= between {
		t.Errorf("stamps %d and %d, with the clock at %d between them", first.Stamp, second.Stamp, between)
	}
	if _, err := admin.conn.Put(t.Context(), key, nil, first.Sequence); !errors.Is(err, link.ErrConflict) {
		t.Errorf("got %v", err)
	}
}

func TestAStoreThatLostItsDescriptionKeepsItsRecords(t *testing.T) {
	s := newSite(t)
	s.exporter("web", "production", "Host[a]").Close()
	s.stop()
	check(t, os.Truncate(filepath.Join(s.options.StoreDir, "jetstream/TAUT/streams/TAUT/meta.inf"), 0))
	s.start()
	eventually(t, "a@web/production", hosts(t, s.join("lb")))
}

func get(b *Broker, path string) (int, string) {
	response := httptest.NewRecorder()
	b.Handler().ServeHTTP(response, httptest.NewRequest(http.MethodGet, path, nil))
	return response.Code, response.Body.String()
}

func TestStatusHealthAndMetrics(t *testing.T) {
	s := newSecureSite(t, smallLimitPolicy)
	fill(t, s.admin("big"), "big", 30_000)
	status := must(AskBrokers(t.Context(), s.access("web")))
	self := status.Members[0]
	if status.State != BrokersReady || !self.Ready || self.Records != 2 || self.Bytes < 60_000 || self.Connections != 1 ||
		time.Until(self.CertificateExpires) < expiryWarning {
		t.Errorf("got %+v", status)
	}
	if code, body := get(s.broker, "/health"); code != http.StatusOK {
		t.Errorf("health: %d %s", code, body)
	}
	_, metrics := get(s.broker, "/metrics")
	for _, want := range []string{
		"taut_broker_ready 1\n", "taut_broker_records 2\n", "taut_broker_connections 1\n", `taut_broker_refused_writes_total{reason="node_limit"} 1`,
		fmt.Sprintf(`taut_broker_certificate_expiry_timestamp_seconds{of="certificate"} %g`, float64(self.CertificateExpires.Unix())),
	} {
		if !strings.Contains(metrics, want) {
			t.Errorf("the metrics lack %q", want)
		}
	}
}

func TestAMemberThatIsNotReadyRefusesNodesAndSaysWhy(t *testing.T) {
	t.Parallel()
	s := &site{TB: t, options: BrokerOptions{
		Listen: "127.0.0.1:0", PeerListen: freeAddress(), Peers: []string{freeAddress(), freeAddress()}, StoreDir: t.TempDir(),
	}}
	s.broker = must(Serve(s.options))
	t.Cleanup(s.stop)
	s.options.Listen = s.broker.Address()
	wantError(t, errorOf(Connect(t.Context(), s.access("ops"))), "not ready")

	const reason = "in touch with only 1 of the 3 members"
	status := must(AskBrokers(t.Context(), s.access("ops")))
	if status.State != BrokersFailed || !strings.Contains(fmt.Sprint(status.Problems), reason) {
		t.Errorf("got %+v", status)
	}
	if code, body := get(s.broker, "/health"); code != http.StatusServiceUnavailable || !strings.Contains(body, reason) {
		t.Errorf("health: %d %s", code, body)
	}
}

func TestTheStateOfTheBrokers(t *testing.T) {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	well := func(name string) BrokerMember { return BrokerMember{Name: name, Reachable: true, Ready: true} }
	full := func(name string) BrokerMember {
		return BrokerMember{Name: name, Reachable: true, Ready: true, Full: true}
	}
	expiring := well("c")
	expiring.CertificateExpires = now.AddDate(0, 0, 3)
	for want, members := range map[string][]BrokerMember{
		"ready []": {well("a"), well("b"), well("c")},
		"degraded [nothing has been heard from 1 of the 3 members]": {well("a"), well("b")},
		"degraded [c: it does not answer]":                          {well("a"), well("b"), {Name: "c", Reason: "it does not answer"}},
		"degraded [c: its certificate expires on 2030-01-04]":       {well("a"), well("b"), expiring},
		"degraded [c: its disk is full]":                            {well("a"), well("b"), full("c")},
		"failed [b: its disk is full c: its disk is full]":          {well("a"), full("b"), full("c")},
	} {
		status := sumUp([]broker.Status{{Size: 3, Members: members}}, nil, now)
		if got := fmt.Sprint(status.State, " ", status.Problems); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
