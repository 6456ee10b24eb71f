package bus

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/tautcm/taut/bus/internal/record"
)

// backUp returns a function that puts the broker's store back as it is now.
func (s *site) backUp() (restore func()) {
	s.stop()
	backup := filepath.Join(s.TempDir(), "backup")
	check(s, os.CopyFS(backup, os.DirFS(s.options.StoreDir)))
	s.start()
	return func() {
		s.wipe()
		check(s, os.CopyFS(s.options.StoreDir, os.DirFS(backup)))
		s.start()
	}
}

func withViewFile(t *testing.T) func(*Options) {
	file := filepath.Join(t.TempDir(), "view")
	return func(options *Options) { options.ViewFile = file }
}

func TestARestoredBrokerBringsNothingBack(t *testing.T) {
	s := newSite(t)
	s.exporter("gone", "production", "Host[gone]").Close()
	s.exporter("web", "production", "Host[old]").Close()
	restore := s.backUp()
	s.exporter("web", "production", "Host[new]").Close()
	must(s.admin("ops").Retire(t.Context(), "gone", false))
	// The collector never sees what the backup holds.
	saved := withViewFile(t)
	collector := s.join("lb", saved)
	eventually(t, "new@web/production", hosts(t, collector))

	restore()
	wantRefusal := func() {
		t.Helper()
		wantFault(t, collector, "the broker lacks the latest records of web,")
		wantFault(t, collector, "the broker has lost the retirement of gone,")
		stays(t, 50*time.Millisecond, "new@web/production", hosts(t, collector))
	}
	wantRefusal()
	collector.Close()
	collector = s.join("lb", saved)
	wantRefusal()

	// The broker has this set already, so only the home is written.
	s.exporter("web", "production", "Host[old]").Close()
	eventually(t, "old@web/production", hosts(t, collector))
	must(s.admin("ops").Retire(t.Context(), "gone", false))
	wantHealthy(t, collector)
}

func TestAChangeOfTwoTypesIsOneStep(t *testing.T) {
	s := newSite(t)
	s.exporter("web", "production", "Host[1]", "File[/1]").Close()
	collector := s.join("lb")
	view := func() string {
		snapshot := collector.Snapshot(t.Context())
		return listing(append(must(snapshot.Exports("Host", nil)), must(snapshot.Exports("File", nil))...))
	}
	eventually(t, "1@web/production /1@web/production", view)

	// The node dies between its two sets.
	conn := s.admin("web").conn
	dying := writer{conn: conn, stored: must(conn.Read(t.Context(), record.OwnKeys("web")))}
	payload := must(record.EncodeExports("production", catalog("production", "Host[2]").Exports))
	check(t, dying.putSet(t.Context(), hostKey("production", "web"), payload, false))
	s.exporter("other", "production", "File[/other]")
	eventually(t, "1@web/production /other@other/production /1@web/production", view)
	wantFault(t, collector, `node "web" is halfway through a change`)
	stays(t, 50*time.Millisecond, "1@web/production /other@other/production /1@web/production", view)
	exports, faults, err := s.admin("ops").Exports(t.Context(), "Host", nil)
	if err != nil || len(exports) != 1 || len(faults) != 1 {
		t.Errorf("the listing has %d exports, and the faults %v, %v", len(exports), faults, err)
	}
	newcomer := hosts(t, s.join("new"))
	stays(t, 50*time.Millisecond, "incomplete", newcomer)

	s.exporter("web", "production", "Host[2]", "File[/2]")
	eventually(t, "2@web/production /other@other/production /2@web/production", view)
	eventually(t, "2@web/production", newcomer)
	wantHealthy(t, collector)
}

func TestAViewThatCannotBeSavedIsNotToBeApplied(t *testing.T) {
	s := newSite(t)
	web := s.exporter("web", "production", "Host[1]")
	var folder string
	collector := s.join("lb", withViewFile(t), func(options *Options) { folder = filepath.Dir(options.ViewFile) })
	view := hosts(t, collector)
	eventually(t, "1@web/production", view)

	check(t, os.Rename(folder, folder+".away"))
	check(t, os.WriteFile(folder, nil, 0o600))
	publish(t, web, catalog("production", "Host[2]"))
	wantFault(t, collector, "cannot save the view")
	eventually(t, "incomplete", view)

	check(t, os.Remove(folder))
	check(t, os.Rename(folder+".away", folder))
	eventually(t, "2@web/production", view)
	wantHealthy(t, collector)
}

func TestAFirstViewInWhichNoRecordCanBeReadIsNotComplete(t *testing.T) {
	s := newSite(t)
	s.exporter("web", "production", "Host[web]").Close()
	overwrite(t, s.admin("ops"), hostKey("production", "web"), []byte("junk"))
	collector := s.join("lb", func(options *Options) { options.OneShot = true })
	stays(t, 50*time.Millisecond, "incomplete", hosts(t, collector))
	wantFault(t, collector, "it is corrupt")

	s.exporter("other", "production", "Host[other]")
	eventually(t, "other@other/production", hosts(t, collector))
}

func TestASnapshotShowsAllTypesAsOfOneMoment(t *testing.T) {
	s := newSite(t)
	web := s.exporter("web", "production", "Host[1]", "File[/1]")
	collector := s.join("lb")
	view := hosts(t, collector)
	eventually(t, "1@web/production", view)
	// straddle changes both types between a snapshot's two queries.
	straddle := func(title string) (*Snapshot, string) {
		snapshot := collector.Snapshot(t.Context())
		first := must(snapshot.Exports("Host", nil))
		publish(t, web, catalog("production", "Host["+title+"]", "File[/"+title+"]"))
		eventually(t, title+"@web/production", view)
		return snapshot, listing(append(first, must(snapshot.Exports("File", nil))...))
	}

	// The node did not follow File, so it cannot have the earlier one.
	snapshot, _ := straddle("2")
	wantError(t, snapshot.Incomplete(), "changed while")

	snapshot, got := straddle("3")
	check(t, snapshot.Incomplete())
	if got != "2@web/production /2@web/production" {
		t.Errorf("the snapshot has %s", got)
	}
}

func TestChurnIsNoFaultInAListing(t *testing.T) {
	s := newSite(t)
	admin := s.admin("ops")
	var nodes []*Client
	for _, name := range []string{"a", "b", "c", "d"} {
		nodes = append(nodes, s.exporter(name, "production", "Host[0]", "File[/0]"))
	}
	for round := range 10 {
		for _, node := range nodes {
			node.Publish(catalog("production", fmt.Sprintf("Host[%d]", round), fmt.Sprintf("File[/%d]", round)))
		}
		exports, faults, err := admin.Exports(t.Context(), "", nil)
		if err != nil || faults != nil || len(exports) != 2*len(nodes) {
			t.Fatalf("the listing has %d exports, and the faults %v, %v", len(exports), faults, err)
		}
		for pair := range slices.Chunk(exports, 2) {
			if pair[0].Ref.Title != "/"+pair[1].Ref.Title {
				t.Fatalf("it shows %s with %s", pair[0].Ref, pair[1].Ref)
			}
		}
	}
}
