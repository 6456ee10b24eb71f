package bus

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tautcm/taut/bus/internal/link"
	"github.com/tautcm/taut/bus/internal/record"
	"github.com/tautcm/taut/graph"
)

func TestMain(m *testing.M) {
	rejoinTime, outageGrace = time.Second, 100*time.Millisecond
	revocationInterval = time.Second
	os.Exit(m.Run())
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want one that says %q", err, text)
	}
}

// eventually waits for get to give want.
func eventually(t testing.TB, want string, get func() string) {
	t.Helper()
	got := get()
	for deadline := time.Now().Add(40 * time.Second); got != want && time.Now().Before(deadline); got = get() {
		time.Sleep(5 * time.Millisecond)
	}
	if got != want {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func freeAddress() string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	return listener.Addr().String()
}

// A site is a broker with a fixed address, and the nodes that use it.
type site struct {
	testing.TB
	options BrokerOptions
	broker  *Broker
	// certificates is empty for plain text.
	certificates string
}

func newSite(t *testing.T) *site {
	t.Parallel()
	s := &site{TB: t, options: BrokerOptions{Listen: "127.0.0.1:0", StoreDir: t.TempDir()}}
	s.start()
	t.Cleanup(s.stop)
	return s
}

func newSecureSite(t *testing.T, policy string) *site {
	t.Parallel()
	s := &site{TB: t, certificates: t.TempDir()}
	s.options = BrokerOptions{
		Listen: "127.0.0.1:0", StoreDir: t.TempDir(),
		Certname: "broker", SSLDir: must(IssueCertificate(s.certificates, "broker", []string{"127.0.0.1"})),
	}
	s.options.PolicyFile = policyFile(t, policy)
	s.start()
	t.Cleanup(s.stop)
	return s
}

func (s *site) start() {
	s.broker = must(Serve(s.options))
	s.options.Listen = s.broker.Address()
	<-s.broker.Ready()
}

func (s *site) stop() {
	if s.broker != nil {
		s.broker.Close()
		s.broker = nil
	}
}

func (s *site) wipe() {
	s.stop()
	check(s, os.RemoveAll(s.options.StoreDir))
}

func (s *site) access(name string) Access {
	access := Access{URLs: []string{s.options.Listen}, Certname: name, Insecure: s.options.Insecure}
	if s.certificates != "" {
		access.SSLDir = filepath.Join(s.certificates, name)
		if _, err := os.Stat(access.SSLDir); err != nil {
			must(IssueCertificate(s.certificates, name, nil))
		}
	}
	return access
}

func (s *site) join(name string, adjust ...func(*Options)) *Client {
	options := Options{Access: s.access(name)}
	for _, change := range adjust {
		change(&options)
	}
	client := must(Join(options))
	s.Cleanup(client.Close)
	return client
}

func (s *site) admin(name string) *Admin {
	admin := must(Connect(s.Context(), s.access(name)))
	s.Cleanup(admin.Close)
	return admin
}

// catalog exports each reference.
func catalog(environment string, refs ...string) *graph.Catalog {
	c := &graph.Catalog{Environment: environment, Classes: []string{"web"}}
	for _, ref := range refs {
		c.Exports = append(c.Exports, &graph.Resource{Ref: must(graph.ParseRef(ref)), Exported: true})
	}
	return c
}

func publish(t testing.TB, client *Client, c *graph.Catalog) {
	t.Helper()
	client.Publish(c)
	eventually(t, "<nil>", func() string { return fmt.Sprint(client.Flush(t.Context())) })
}

// exporter joins and publishes.
func (s *site) exporter(name, environment string, refs ...string) *Client {
	s.Helper()
	client := s.join(name)
	publish(s, client, catalog(environment, refs...))
	return client
}

func listing(resources []*graph.Resource) string {
	var items []string
	for _, r := range resources {
		items = append(items, fmt.Sprintf("%s@%s/%s", r.Ref.Title, r.Origin.Node, r.Origin.Environment))
	}
	return strings.Join(items, " ")
}

// hosts returns a function that lists the Host exports in a client's view.
func hosts(t testing.TB, client *Client, environments ...string) func() string {
	return func() string {
		snapshot := client.Snapshot(t.Context())
		resources := must(snapshot.Exports("Host", environments))
		if snapshot.Incomplete() != nil {
			return "incomplete"
		}
		return listing(resources)
	}
}

func wantFault(t testing.TB, client *Client, text string) {
	t.Helper()
	eventually(t, text, func() string {
		if faults := fmt.Sprint(client.Health().Faults); !strings.Contains(faults, text) {
			return faults
		}
		return text
	})
}

func wantHealthy(t testing.TB, client *Client) {
	t.Helper()
	eventually(t, "{false []}", func() string { return fmt.Sprint(client.Health()) })
}

// stays checks that get gives want for a while.
func stays(t testing.TB, duration time.Duration, want string, get func() string) {
	t.Helper()
	for end := time.Now().Add(duration); time.Now().Before(end); time.Sleep(2 * time.Millisecond) {
		if got := get(); got != want {
			t.Fatalf("changed to %q from %q", got, want)
		}
	}
}

func hostKey(environment, node string) record.Key {
	return record.Key{Writer: record.ByNode, Environment: record.Environment(environment), Type: "host", Node: record.Name(node)}
}

func stored(t testing.TB, admin *Admin, key record.Key) link.Message {
	return must(admin.conn.Read(t.Context(), key))[key]
}

func overwrite(t testing.TB, admin *Admin, key record.Key, payload []byte) {
	must(admin.conn.Put(t.Context(), key, payload, stored(t, admin, key).Sequence))
}

func storedStatus(t testing.TB, admin *Admin, environment, node string) record.Status {
	key := hostKey(environment, node)
	key.Type = record.StatusType
	return must(record.DecodeStatus(key, stored(t, admin, key).Payload))
}

func errorOf[T any](_ T, err error) error { return err }
