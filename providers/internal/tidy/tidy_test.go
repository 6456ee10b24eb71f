package tidy

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/testenv"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/internal/providertest"
	"github.com/tautcm/taut/providers/resource"
	"github.com/tautcm/taut/watchers"
)

func prepare(t *testing.T, settings kit.Settings, path, attributes string) kit.Prepared {
	declaration := providertest.Declare(t, "tidy", path, attributes)
	return New(settings).Prepare(t.Context(), providertest.Site(t, declaration), []*graph.Resource{declaration})[0]
}

func TestBadRulesAreRefused(t *testing.T) {
	for attributes, want := range map[string]string{
		`{"matches": "*"}`:               "needs recurse",
		`{"recurse": "deep"}`:            "recurse must be",
		`{"age": "1y"}`:                  "s, m, h, d or w",
		`{"age": "30"}`:                  "s, m, h, d or w",
		`{"size": "1.5m"}`:               "b, k, m, g or t",
		`{"type": "btime", "age": "1d"}`: "type must be",
	} {
		if err := prepare(t, providertest.Settings(t), "/x", attributes).Err; err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", attributes, err, want)
		}
	}
}

func TestTheDaemonRemovesOnlyWhatIsDueAndUnchanged(t *testing.T) {
	dir, settings := t.TempDir(), providertest.Settings(t)
	settings.Daemon = true
	for _, name := range []string{"/a", "/b", "/c"} {
		providertest.Write(t, dir+name, "old")
	}
	tidy := prepare(t, settings, dir, `{"recurse": true}`).Unit.Resource
	changes, err := tidy.Check(t.Context(), resource.Everything)
	if err != nil || len(changes) != 3 || changes[0].Kind != resource.Extra || changes[0].Path != dir+"/a" {
		t.Fatal(changes, err)
	}
	providertest.Write(t, dir+"/b", "newer")
	if made, err := tidy.Apply(t.Context(), changes[:2]); len(made) != 1 || !errors.Is(err, resource.ErrOvertaken) {
		t.Errorf("got %v, %v", made, err)
	}
	providertest.WantFile(t, dir+"/b", "newer")
	providertest.WantFile(t, dir+"/c", "old")
}

func TestTooManyFilesRemovesNone(t *testing.T) {
	dir := t.TempDir()
	providertest.Write(t, dir+"/a", "a")
	providertest.Write(t, dir+"/b", "b")
	prepared := prepare(t, providertest.Settings(t), dir, `{"recurse": true, "max_files": 1}`)
	if _, err := providertest.Sync(t, prepared.Unit.Resource); err == nil {
		t.Error("no error")
	}
	providertest.WantFile(t, dir+"/a", "a")
}

func TestAnApplySparesWhatItMadeItself(t *testing.T) {
	dir := t.TempDir()
	providertest.Write(t, dir+"/before", "")
	prepared := prepare(t, providertest.Settings(t), dir, `{"recurse": true}`)
	began := time.Now()
	testenv.Eventually(t, "the coarse clock that stamps files to move on", func() bool {
		info, err := os.Stat(t.TempDir())
		return err == nil && info.ModTime().After(began)
	})
	providertest.Write(t, dir+"/during", "kept")
	if changes, err := providertest.Sync(t, prepared.Unit.Resource); len(changes) != 1 || err != nil {
		t.Errorf("got %v, %v", changes, err)
	}
	providertest.WantFile(t, dir+"/during", "kept")
}

func TestTheDaemonIsWokenByANewFileAndByAge(t *testing.T) {
	for name, attributes := range map[string]string{"new": `{"recurse": 1}`, "aged": `{"recurse": 1, "age": "2s", "type": "mtime"}`} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir, settings, woken := t.TempDir(), providertest.Settings(t), make(chan struct{}, 10)
			settings.Daemon, settings.Files = true, watchers.NewFiles()
			defer settings.Files.Close()
			if name == "aged" {
				providertest.Write(t, dir+"/aged", "")
			}
			subject, _ := prepare(t, settings, dir, attributes).Unit.Resource.(*tidy)
			subject.Watch(func() { woken <- struct{}{} })
			defer subject.Unwatch()
			changes, err := subject.Check(t.Context(), resource.Everything)
			if name == "new" {
				providertest.Write(t, dir+"/new", "")
			}
			for len(changes) == 0 && err == nil {
				select {
				case <-woken:
					changes, err = subject.Check(t.Context(), resource.Noticed)
				case <-time.After(30 * time.Second):
					t.Fatal("not woken")
				}
			}
			_, err = subject.Apply(t.Context(), changes)
			if left, _ := os.ReadDir(dir); len(left) > 0 || err != nil {
				t.Errorf("left %v, %v", left, err)
			}
		})
	}
}
