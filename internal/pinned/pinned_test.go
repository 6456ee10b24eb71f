package pinned

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

// A scratch is a folder of originals, and a store in its subfolder "store".
type scratch struct {
	testing.TB
	dir   string
	store *Store
}

func newScratch(tb testing.TB, setup string) *scratch {
	dir := tb.TempDir()
	s := &scratch{tb, dir, Open(dir + "/store")}
	s.sh(setup)
	return s
}

func (s *scratch) sh(script string) string {
	s.Helper()
	command := exec.Command("bash", "-ec", script)
	command.Dir = s.dir
	output, err := command.CombinedOutput()
	if err != nil {
		s.Fatalf("%s: %v\n%s", script, err, output)
	}
	return strings.TrimSpace(string(output))
}

func (s *scratch) want(script, output string) {
	s.Helper()
	if got := s.sh(script); got != output {
		s.Errorf("%s gives %q, want %q", script, got, output)
	}
}

func (s *scratch) pin(set *Set, want Want, names ...string) (entries []*Entry) {
	s.Helper()
	for _, name := range names {
		entry, err := set.Pin(s.Context(), s.dir+"/"+name, want)
		if err != nil {
			s.Fatal(err)
		}
		entries = append(entries, entry)
	}
	return entries
}

// wantContent takes part of the error instead, if there is one.
func (s *scratch) wantContent(e *Entry, want string) {
	s.Helper()
	stream, err := s.store.Content(s.Context(), e)
	var data []byte
	if err == nil {
		defer stream.Close()
		data, err = io.ReadAll(stream)
	}
	if err == nil && string(data) != want || err != nil && !strings.Contains(err.Error(), want) {
		s.Errorf("%s gives %.20q and %v, want %q", e.Path, data, err, want)
	}
}

func TestAManifestGivesTheSameAnswersAfterARestart(t *testing.T) {
	s := newScratch(t, `mkdir d; printf one >$'d/caf\xe9 100%'; ln -s $'\xff' link; ln -s loop loop`)
	set := s.store.NewSet()
	names := []string{"d", "d/caf\xe9 100%", "link", "missing", "loop/x"}
	before := s.pin(set, Content|Names|Access|Times, names...)
	data, err := json.Marshal(set.Manifest())
	var manifest Manifest
	if err := errors.Join(err, s.store.Sync(set.Manifest()), json.Unmarshal(data, &manifest)); err != nil {
		t.Fatal(err)
	}
	if _, changed := manifest.Changed(); changed || !manifest.Equal(set.Manifest()) || manifest.Digest() != set.Manifest().Digest() {
		t.Errorf("the manifest is another after being stored as %s", data)
	}
	s.want("stat -c %a store store/v1/content/*; rm -r d link loop; touch missing", "700\n600")

	s.store = Open(s.dir + "/store")
	restored := s.store.Restore(manifest)
	after := s.pin(restored, Content|Names|Access|Times, names...)
	if Fingerprint(after) != Fingerprint(before) || !after[3].IsMissing() || after[4].Problem == "" {
		t.Errorf("restored %s", data)
	}
	s.wantContent(after[1], "one")
	if _, err := restored.Pin(t.Context(), s.dir+"/other", Content); err == nil || !strings.Contains(err.Error(), s.dir+"/other") {
		t.Errorf("a path that the manifest lacks gives %v", err)
	}
	if _, changed := restored.Changed(); changed || restored.Paths() != nil {
		t.Error("a restored set depends on the disk")
	}
}

func TestOnlyAManifestThatWasNeverRecordedPinsAfresh(t *testing.T) {
	s := newScratch(t, "touch f")
	for stored, wantPins := range map[string]bool{`null`: true, `{"version":1,"entries":[]}`: false} {
		var manifest Manifest
		if err := json.Unmarshal([]byte(stored), &manifest); err != nil {
			t.Fatal(err)
		}
		if _, err := s.store.Restore(manifest).Pin(t.Context(), s.dir+"/f", Content); (err == nil) != wantPins {
			t.Errorf("%s: %v", stored, err)
		}
	}
	for _, stored := range []string{`{"version":2}`, `{"version":1,"entries":[{"path":"/f","want":2,"mode":32768,"sha256":"../x"}]}`} {
		if json.Unmarshal([]byte(stored), new(Manifest)) == nil {
			t.Errorf("%s was accepted", stored)
		}
	}
}

func TestOnlyWhatIsPinnedCountsAsAChange(t *testing.T) {
	for _, c := range []struct {
		want    Want
		edit    string
		changed bool
	}{
		{Content, "cp -r d e; rm -r d; mv e d; chmod 700 d/f; touch d/new", false},
		{Content, "cp -p d/f old; printf two >d/f; touch -r old d/f", true},
		{Content, "touch d/missing", true},
		{Content, "rm d/f", true},
		{Names, "touch d/new", true},
		{Access, "chmod 700 d/f", true},
		{Times, "touch -d yesterday d/f", true},
	} {
		s := newScratch(t, "mkdir d; printf one >d/f")
		set := s.store.NewSet()
		s.pin(set, c.want, "d", "d/f", "d/missing")
		s.sh(c.edit)
		again := s.store.NewSet()
		s.pin(again, c.want, "d", "d/f", "d/missing")
		if _, changed := set.Changed(); changed != c.changed || again.Manifest().Equal(set.Manifest()) == c.changed {
			t.Errorf("%s: changed is %t", c.edit, changed)
		}
	}
}

func TestACopyThatIsDamagedOrMissingIsNeverGiven(t *testing.T) {
	for _, harm := range []string{"printf bad >store/v1/content/*", "rm -r store"} {
		s := newScratch(t, "printf one >f")
		entry := s.pin(s.store.NewSet(), Content, "f")[0]
		s.sh(harm)
		s.wantContent(entry, "one")
		s.sh("printf two >f")
		s.wantContent(entry, "one") // It was made again while the original was good.
		s.sh(harm)
		s.wantContent(entry, "/f is no longer what this revision was deployed with")
	}
}

func TestWithNoRoomAFileIsPinnedByItsDigest(t *testing.T) {
	s := newScratch(t, "printf one >f; touch store")
	set := s.store.NewSet()
	entry := s.pin(set, Content, "f")[0]
	s.wantContent(entry, "one")
	if err := s.store.Sync(set.Manifest()); err == nil || !strings.Contains(err.Error(), "cannot keep a copy of "+entry.Path) {
		t.Errorf("Sync gives %v", err)
	}
	s.sh("printf two >f")
	s.wantContent(entry, "no longer")
	s.sh("printf one >f; rm store")
	if err := s.store.Sync(set.Manifest()); err != nil {
		t.Error(err)
	}
	s.sh("rm f")
	s.wantContent(entry, "one")
}

func TestPruneKeepsWhatAnyManifestNeeds(t *testing.T) {
	s := newScratch(t, "printf one >a; printf same >b")
	first, second := s.store.NewSet(), s.store.NewSet()
	old := s.pin(first, Content, "a", "b")
	s.sh("printf two >a; touch store/v1/content/draft-1")
	s.pin(second, Content, "a", "b")
	if err := s.store.Prune(second.Manifest()); err != nil {
		t.Fatal(err)
	}
	s.want("rm b; ls store/v1/content | wc -l", "2")
	s.wantContent(old[1], "same")
	s.sh("printf one >a")
	back := s.pin(s.store.NewSet(), Content, "a")[0]
	s.sh("rm a")
	s.wantContent(back, "one")
}

func TestPinningEndsWithItsContext(t *testing.T) {
	s := newScratch(t, "truncate -s 1T huge")
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	set := s.store.NewSet()
	if _, err := set.Pin(ctx, s.dir+"/huge", Content); !errors.Is(err, context.DeadlineExceeded) || set.Paths() != nil {
		t.Errorf("got %v and %v", err, set.Paths())
	}
}

func (s *scratch) mirror(entries []*Entry, folders ...string) *Mirror {
	s.Helper()
	mirror, err := s.store.OpenMirror(s.Context(), entries, folders)
	if err != nil {
		s.Fatal(err)
	}
	return mirror
}

func TestAMirrorIsRepairedAndKeptWhileOpen(t *testing.T) {
	s := newScratch(t, "mkdir -p m/lib m/extra; printf one >m/lib/f; chmod 751 m/lib/f; ln -s f m/lib/link; printf live >m/extra/f")
	set := s.store.NewSet()
	entries := s.pin(set, Content|Names|Access, "m/lib", "m/lib/f", "m/lib/link", "m/missing")
	s.sh("printf two >m/lib/f; touch m/missing")
	mirror := s.mirror(entries, s.dir+"/m")
	look := "cd " + mirror.Prefix() + s.dir + "/m; cat lib/link extra/f; stat -c %a lib/f; ls"
	s.want(look, "onelive751\nextra\nlib")
	s.sh("printf bad >" + mirror.Prefix() + s.dir + "/m/lib/f")
	if err := errors.Join(s.store.Prune(set.Manifest()), mirror.Verify(t.Context(), entries)); err != nil {
		t.Fatal(err)
	}
	s.want(look, "onelive751\nextra\nlib")
	mirror.Close()
	if err := s.store.Prune(set.Manifest()); err != nil {
		t.Fatal(err)
	}
	s.want("ls store/v1/mirrors; cat m/extra/f", "live")
}

func TestWhatAMirrorCannotHoldIsReadInPlaceUntilItChanges(t *testing.T) {
	for name, setup := range map[string]string{
		"a large file":            "mkdir d/sub; truncate -s 65M d/sub/f",
		"a link that is followed": "mkdir real; printf one >real/f; ln -s ../real d/sub",
		"no room":                 "mkdir d/sub; printf one >d/sub/f; touch store",
	} {
		s := newScratch(t, "mkdir d; "+setup)
		entries := s.pin(s.store.NewSet(), Content|Names, "d/sub", "d/sub/f")
		mirror := s.mirror(entries)
		s.sh("cmp d/sub/f " + mirror.Prefix() + s.dir + "/d/sub/f")
		before := mirror.Verify(t.Context(), entries)
		s.sh("printf x | dd of=d/sub/f conv=notrunc")
		if after := mirror.Verify(t.Context(), entries); before != nil || after == nil {
			t.Errorf("%s: before the edit %v, and after it %v", name, before, after)
		}
	}
}

func BenchmarkPinningUnchangedFiles(b *testing.B) {
	s := newScratch(b, "")
	names := make([]string, 10_000)
	for i := range names {
		names[i] = fmt.Sprint("file", i)
		if err := os.WriteFile(s.dir+"/"+names[i], []byte(names[i]), 0o600); err != nil {
			b.Fatal(err)
		}
	}
	s.pin(s.store.NewSet(), Content, names...)
	for b.Loop() {
		set := s.store.NewSet()
		s.pin(set, Content, names...)
		set.Manifest()
	}
}
