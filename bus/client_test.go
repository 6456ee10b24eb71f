package bus

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/tautcm/taut/bus/internal/record"
	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/testenv"
)

func TestExportsChangesAndWithdrawalsArriveLive(t *testing.T) {
	s := newSite(t)
	collector := s.exporter("lb", "production", "Host[own]")
	view := hosts(t, collector)
	eventually(t, "", view)
	web2 := s.exporter("web2.example.com", "production", "Host[z]", "Host[a]", "File[/x]")
	web1 := s.exporter("web1.example.com", "Test", "Host[b]")
	eventually(t, "b@web1.example.com/Test z@web2.example.com/production a@web2.example.com/production", view)
	eventually(t, "b@web1.example.com/Test", hosts(t, collector, "test"))
	publish(t, web2, catalog("production", "Host[c]"))
	publish(t, web1, catalog("Test"))
	eventually(t, "c@web2.example.com/production", view)
	wantHealthy(t, collector)
	if left := stored(t, s.admin("ops"), hostKey("test", "web1.example.com")); len(left.Payload) > 0 {
		t.Error("withdrawn exports are still on the broker")
	}
}

func TestValuesSurviveTheTrip(t *testing.T) {
	s := newSite(t)
	sent := catalog("production", "Host[a b.*>\n]")
	sent.Exports[0].Tags = []string{"host", "pool"}
	sent.Exports[0].Params = graph.Params{
		{Name: "z", Value: graph.Sensitive{Value: graph.String("<secret>")}},
		{Name: "a", Value: graph.Array{graph.Float(1), graph.Int(1 << 60), graph.Binary{0xff}}},
		{Name: "h", Value: graph.Hash{{Key: graph.Int(2), Value: graph.Bool(true)}}},
	}
	publish(t, s.join("Odd name.*>"), sent)
	got := must(s.join("lb", func(o *Options) { o.OneShot = true }).Snapshot(t.Context()).Exports("Host", nil))
	sent.Exports[0].Origin = &graph.Origin{Node: "Odd name.*>", Environment: "production"}
	if !reflect.DeepEqual(got, sent.Exports) {
		t.Errorf("got %+v, want %+v", got[0], sent.Exports[0])
	}
}

func TestSnapshotIsFixedAndPointersAreStable(t *testing.T) {
	s := newSite(t)
	s.exporter("a", "production", "Host[a]")
	b := s.exporter("b", "production", "Host[b]")
	collector := s.join("lb")
	eventually(t, "a@a/production b@b/production", hosts(t, collector))
	snapshot := collector.Snapshot(t.Context())
	before := must(snapshot.Exports("Host", []string{"production"}))

	s.stop()
	s.start()
	publish(t, b, catalog("test", "Host[c]"))
	eventually(t, "a@a/production c@b/test", hosts(t, collector))
	if got := listing(must(snapshot.Exports("Host", nil))); got != listing(before) {
		t.Errorf("the snapshot changed to %s", got)
	}
	if must(collector.Snapshot(t.Context()).Exports("Host", nil))[0] != before[0] {
		t.Error("an unchanged export has a new pointer")
	}
}

func TestOnlyAChangedSetIsWritten(t *testing.T) {
	s := newSite(t)
	web := s.exporter("web", "production", "Host[a]", "File[/a]")
	admin := s.admin("ops")
	before := stored(t, admin, hostKey("production", "web")).Sequence
	moved := catalog("production", "Host[a]", "File[/b]")
	moved.Exports[0].Position = graph.Position{File: "site.pp", Line: 9}
	publish(t, web, moved)
	report(t, web, record.Stopped)
	web.Close()
	s.exporter("web", "production", "Host[a]", "File[/b]")
	if after := stored(t, admin, hostKey("production", "web")).Sequence; after != before {
		t.Errorf("an unchanged set was written again: sequence %d, then %d", before, after)
	}
}

func TestAChangedStatusIsWrittenBehindTheChange(t *testing.T) {
	s := newSite(t)
	web := s.exporter("web", "production", "Host[a]")
	admin := s.admin("ops")
	time.Sleep(statusPace) // so that the pace cannot be what delays the status
	next := catalog("production", "Host[b]")
	next.Version = "next"
	offered := time.Now()
	web.Publish(next)
	key := hostKey("production", "web")
	key.Type = record.StatusType
	eventually(t, "next", func() string { return must(record.DecodeStatus(key, stored(t, admin, key).Payload)).CatalogVersion })
	if lag := stored(t, admin, key).Stored.Sub(offered); lag < statusLag {
		t.Errorf("the status was stored after only %v", lag)
	}
}

func TestCollectFromConfinesTheView(t *testing.T) {
	s := newSite(t)
	s.exporter("p", "production", "Host[p]")
	s.exporter("t", "test", "Host[t]")
	importText(t, s.admin("ops"), `[{"certname":"u","type":"Host","title":"u","exported":true}]`)
	from := func(names ...string) *Client { return s.join("lb", func(o *Options) { o.CollectFrom = names }) }
	eventually(t, "p@p/production u@u/", hosts(t, from(), "production"))
	eventually(t, "p@p/production", hosts(t, from("production")))
	eventually(t, "", hosts(t, from("production"), "test"))
	eventually(t, "t@t/test u@u/", hosts(t, from("test", "unknown")))
	if got := fmt.Sprint(must(from("test").Snapshot(t.Context()).Nodes(nil))); got != "[{t test [web]}]" {
		t.Errorf("nodes: %s", got)
	}
	eventually(t, "p@p/production t@t/test u@u/", hosts(t, from("*")))
	_, err := Join(Options{Access: s.access("lb"), CollectFrom: []string{"", " "}})
	wantError(t, err, "names no environment")
}

func TestMovingNodesAreAlwaysSeenOnce(t *testing.T) {
	s := newSite(t)
	var movers sync.WaitGroup
	done := make(chan struct{})
	for i := range 4 {
		name := fmt.Sprint("web", i)
		client := s.exporter(name, "a", "Host[h]")
		movers.Go(func() {
			for turn := 0; ; turn++ {
				select {
				case <-done:
					return
				default:
					client.Publish(catalog([]string{"b", "a"}[turn%2], "Host[h]"))
					_ = client.Flush(t.Context())
				}
			}
		})
	}
	defer movers.Wait()
	defer close(done)
	count := func(client *Client, environments ...string) func() string {
		return func() string { return fmt.Sprint(strings.Count(hosts(t, client, environments...)(), "@")) }
	}
	oneShot := func(o *Options) { o.OneShot = true }
	for range 15 {
		for _, environments := range [][]string{nil, {"a", "b"}} {
			client := s.join("monitor", oneShot)
			stays(t, 20*time.Millisecond, "4", count(client, environments...))
			client.Close()
		}
	}
}

func TestWipeRemovesNothingAndIsRepaired(t *testing.T) {
	s := newSite(t)
	s.exporter("alive", "production", "Host[alive]")
	s.exporter("down", "production", "Host[down]").Close()
	leaving := s.exporter("leaving", "production", "Host[leaving]")
	collector := s.join("lb")
	view := hosts(t, collector)
	all := "alive@alive/production down@down/production leaving@leaving/production"
	eventually(t, all, view)

	s.wipe()
	wantFault(t, collector, "cannot reach the bus")
	leaving.Publish(catalog("production"))
	stays(t, 200*time.Millisecond, all, view)
	s.start()
	// The withdrawal was made while there was no broker, and nothing on the new one is left to clear.
	eventually(t, "alive@alive/production down@down/production", view)
	wantFault(t, collector, "the broker lacks the latest records of down,")
	eventually(t, "alive@alive/production", hosts(t, s.join("new")))

	admin := s.admin("ops")
	wantError(t, errorOf(admin.Retire(t.Context(), "down", false)), "no record")
	must(admin.Retire(t.Context(), "down", true))
	eventually(t, "alive@alive/production", view)
	wantHealthy(t, collector)
}

func TestANewBrokerGivesNoViewAtOnce(t *testing.T) {
	s := newSite(t)
	s.wipe()
	began := time.Now()
	s.start()
	eventually(t, "", hosts(t, s.join("lb")))
	if waited := time.Since(began); waited < rejoinTime {
		t.Errorf("an empty view was trusted after %v", waited)
	}
}

func TestSavedView(t *testing.T) {
	s := newSite(t)
	s.exporter("p", "production", "Host[p]")
	s.exporter("t", "test", "Host[t]")
	file := filepath.Join(t.TempDir(), "view.json")
	saving := func(o *Options) { o.ViewFile = file }
	first := s.join("lb", saving)
	eventually(t, "p@p/production t@t/test", hosts(t, first))
	first.Close()
	if mode := must(os.Stat(file)).Mode(); mode != 0o600 {
		t.Errorf("mode %v", mode)
	}
	s.stop()

	second := s.join("lb", saving)
	stays(t, 50*time.Millisecond, "p@p/production t@t/test", hosts(t, second))
	_, err := second.Snapshot(t.Context()).Nodes(nil)
	wantError(t, err, "nodes are not known")
	second.Close()

	confined := s.join("lb", saving, func(o *Options) { o.CollectFrom = []string{"test"} })
	stays(t, 50*time.Millisecond, "t@t/test", hosts(t, confined))
	confined.Close()

	for _, c := range []struct{ content, fault, keptAs string }{
		{`{"version":1,"nod`, "damaged", ".damaged"},
		{`{"version":2,"nodes":7}`, "format 2", ""},
	} {
		file = filepath.Join(t.TempDir(), "view.json")
		check(t, os.WriteFile(file, []byte(c.content), 0o600))
		client := s.join("lb", saving)
		wantFault(t, client, c.fault)
		stays(t, 50*time.Millisecond, "incomplete", hosts(t, client))
		client.Close()
		wantText(t, string(must(os.ReadFile(file+c.keptAs))), c.content)
	}
}

func TestAdoptStopsFollowingWhatIsNotAskedFor(t *testing.T) {
	s := newSite(t)
	web := s.exporter("web", "production", "Host[a]")
	collector := s.join("lb")
	eventually(t, "a@web/production", hosts(t, collector))
	overwrite(t, s.admin("ops"), hostKey("production", "web"), []byte("junk"))
	wantFault(t, collector, "corrupt")
	collector.Snapshot(t.Context()).Adopt()
	wantHealthy(t, collector)
	publish(t, web, catalog("production", "Host[b]"))
	for range 20 {
		stays(t, time.Millisecond, "b@web/production", hosts(t, collector))
		collector.Snapshot(t.Context()).Adopt()
	}
}

func compress(text string) []byte { return must(zstd.NewWriter(nil)).EncodeAll([]byte(text), nil) }

func TestABadRecordHarmsOnlyItself(t *testing.T) {
	testenv.Long(t)
	s := newSite(t)
	bad, good := s.exporter("bad", "production", "Host[kept]"), s.exporter("good", "production", "Host[0]")
	collector, admin := s.join("lb"), s.admin("ops")
	eventually(t, "kept@bad/production 0@good/production", hosts(t, collector))
	for i, c := range []struct {
		fault   string
		payload []byte
	}{
		{"corrupt", []byte("junk")},
		{"format 2", compress(`{"version":2,"body":[]}`)},
		{"over the limit", compress(strings.Repeat(" ", 129<<20))},
		{`type "Exec"`, must(record.EncodeExports("production", catalog("", "Exec[x]").Exports))},
		{`claims environment "test"`, must(record.EncodeExports("test", catalog("", "Host[x]").Exports))},
		{"broker does not have it", nil},
	} {
		overwrite(t, admin, hostKey("production", "bad"), c.payload)
		wantFault(t, collector, c.fault)
		wantFault(t, collector, `node "bad" in environment "production"`)
		publish(t, good, catalog("production", fmt.Sprintf("Host[%d]", i+1)))
		eventually(t, fmt.Sprintf("kept@bad/production %d@good/production", i+1), hosts(t, collector))
	}
	eventually(t, "6@good/production", hosts(t, s.join("new")))
	publish(t, bad, catalog("production", "Host[mended]"))
	eventually(t, "mended@bad/production 6@good/production", hosts(t, collector))
	wantHealthy(t, collector)
}

// noisy exports a Host that does not compress, and a File.
func noisy(title string, size int) *graph.Catalog {
	noise := make([]byte, size)
	must(rand.Read(noise))
	c := catalog("production", "Host["+title+"]", "File[/"+title+"]")
	c.Exports[0].Params = graph.Params{{Name: "comment", Value: graph.Binary(noise)}}
	return c
}

func TestRecordsOfTheLargestSizeSpanSeveralPulls(t *testing.T) {
	admin := newSite(t).admin("ops")
	payload := make([]byte, record.MaxMessage-256)
	for _, name := range []string{"a", "b", "c"} {
		overwrite(t, admin, hostKey("production", name), payload)
	}
	filter := hostKey("production", "")
	filter.Node = record.Any
	if read := must(admin.conn.Read(t.Context(), filter)); len(read) != 3 || len(read[hostKey("production", "c")].Payload) != len(payload) {
		t.Errorf("read %d records, or not in full", len(read))
	}
}

func TestExpiry(t *testing.T) {
	testenv.Long(t)
	s := newSite(t)
	s.exporter("alive", "production", "Host[alive]")
	dead := s.exporter("dead", "production", "Host[dead]")
	file := filepath.Join(t.TempDir(), "view.json")
	expiring := func(o *Options) { o.ExpireAfter, o.ViewFile = 3*time.Second, file }
	collector := s.join("lb", expiring)
	both := "alive@alive/production dead@dead/production"
	eventually(t, both, hosts(t, collector))

	s.stop()
	dead.Close()
	stays(t, 4*time.Second, both, hosts(t, collector))
	began := time.Now()
	s.start()
	eventually(t, "alive@alive/production", hosts(t, collector))
	if waited := time.Since(began); waited < 3*time.Second {
		t.Errorf("expired %v after the broker came back", waited)
	}
	collector.Close()

	collector = s.join("lb", expiring)
	stays(t, 4*time.Second, "alive@alive/production", hosts(t, collector))
	s.exporter("dead", "production", "Host[dead]")
	eventually(t, both, hosts(t, collector))
}

func TestBrokerInTheSameProcess(t *testing.T) {
	s := newSecureSite(t, openPolicy)
	host := must(Join(Options{Access: Access{Local: s.broker, Certname: "broker"}}))
	defer host.Close()
	publish(t, host, catalog("production", "Host[a]"))
	eventually(t, "a@broker/production", hosts(t, s.join("lb")))
}

func TestClusterOfThreeOverTLS(t *testing.T) {
	t.Parallel()
	certificates := t.TempDir()
	routes := []string{freeAddress(), freeAddress(), freeAddress()}
	var sites []*site
	var urls []string
	for i, route := range routes {
		name := fmt.Sprint("broker", i)
		s := &site{TB: t, certificates: certificates, options: BrokerOptions{
			Listen: "127.0.0.1:0", PeerListen: route, Peers: []string{routes[(i+1)%3], routes[(i+2)%3]}, StoreDir: t.TempDir(),
			Certname: name, SSLDir: must(IssueCertificate(certificates, name, []string{"127.0.0.1"})),
			PolicyFile: policyFile(t, openPolicy),
		}}
		s.broker = must(Serve(s.options))
		t.Cleanup(s.stop)
		sites, urls = append(sites, s), append(urls, s.broker.Address())
	}
	everyBroker := func(o *Options) { o.URLs = urls }
	web, collector := sites[0].join("web", everyBroker), sites[0].join("lb", everyBroker)
	publish(t, web, catalog("production", "Host[a]"))
	eventually(t, "a@web/production", hosts(t, collector))
	sites[0].stop()
	publish(t, web, catalog("production", "Host[b]"))
	eventually(t, "b@web/production", hosts(t, collector))
}
