package packagewatch

import (
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tautcm/taut/internal/testenv"
	"github.com/tautcm/taut/watchers"
)

func TestEachProviderSaysWhatItWatches(t *testing.T) {
	const slow = "each run interval: "
	for _, c := range []struct {
		Package
		want []string
	}{
		{Package{Lineage: []string{"site_dnf", "dnf", "yum", "rpm"}}, []string{"rpm's database"}},
		{Package{Lineage: []string{"zypper"}, IsLatest: true}, []string{"rpm's database", slow + "whether there is a newer version"}},
		{Package{Lineage: []string{"rpm"}, IsLatest: true, Source: "/srv/a.rpm"}, []string{"rpm's database", "the file /srv/a.rpm"}},
		{Package{Lineage: []string{"aptitude", "apt", "dpkg"}, IsLatest: true}, []string{"dpkg's database", "apt's lists of packages"}},
		{Package{Lineage: []string{"gem"}, Command: "/opt/gem"}, []string{"the gems that /opt/gem lists"}},
		{Package{Lineage: []string{"puppetserver_gem", "gem"}}, []string{slow + "its state in its package manager"}},
	} {
		var got []string
		for _, sight := range New(nil).Follow(c.Package).Watching() {
			if sight.Manner == watchers.EachRunInterval {
				sight.What = slow + sight.What
			}
			got = append(got, sight.What)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%+v watches %q, want %q", c.Package, got, c.want)
		}
	}
}

func TestOneTransactionWakesOnceAfterItsEnd(t *testing.T) {
	files := watchers.NewFiles()
	defer files.Close()
	directory := testenv.WriteFiles(t, t.TempDir(), map[string]string{"status": "first"})
	var isLocked atomic.Bool
	store := fixedKind("a database", directory, "status", isLocked.Load)
	store.rest = 5 * time.Millisecond
	hub := New(files)
	waiting, checked := &follower{hub: hub, kind: store}, &follower{hub: hub, kind: store}
	var wakesOfWaiting, wakesOfChecked atomic.Int32
	waiting.Watch(func() { wakesOfWaiting.Add(1) })
	defer waiting.Unwatch()
	checked.Watch(func() { wakesOfChecked.Add(1) })
	defer checked.Unwatch()
	wantWakes := func(when string, want int32) {
		t.Helper()
		time.Sleep(20 * store.rest)
		if first, second := wakesOfWaiting.Load(), wakesOfChecked.Load(); first != want || second != 0 {
			t.Fatalf("%s, there have been %d and %d wakes, want %d and 0", when, first, second, want)
		}
	}

	testenv.WriteFiles(t, directory, map[string]string{"index": "made by a query"})
	if err := os.Chmod(filepath.Join(directory, "status"), 0o600); err != nil {
		t.Fatal(err)
	}
	wantWakes("after a query", 0)

	isLocked.Store(true)
	for _, text := range []string{"halfway", "finished"} {
		testenv.WriteFiles(t, directory, map[string]string{"status": text})
		wantWakes("during a transaction", 0)
	}
	checked.Mark()
	isLocked.Store(false)
	testenv.Eventually(t, "a wake", func() bool { return wakesOfWaiting.Load() > 0 })
	wantWakes("after the transaction", 1)
}
