package file

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/displaced"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/internal/providertest"
	"github.com/tautcm/taut/providers/resource"
	"github.com/tautcm/taut/watchers"
)

// A scratch is a folder, for which @ stands in attributes, and a provider as the daemon has it.
type scratch struct {
	testing.TB
	dir      string
	settings kit.Settings
}

func newScratch(tb testing.TB, setup string) *scratch {
	s := &scratch{tb, tb.TempDir(), providertest.Settings(tb)}
	s.settings.Daemon, s.settings.ShowDiff = true, true
	s.settings.Files, s.settings.Displaced = watchers.NewFiles(), displaced.New(s.settings.Vardir)
	tb.Cleanup(func() { _ = s.settings.Files.Close() })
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

func (s *scratch) declare(name, attributes string) *graph.Resource {
	return providertest.Declare(s, "file", filepath.Join(s.dir, name), strings.ReplaceAll(attributes, "@/", s.dir+"/"))
}

func (s *scratch) prepare(declaration *graph.Resource, others ...*graph.Resource) kit.Prepared {
	site := providertest.Site(s, append(others, declaration)...)
	return New(s.settings).Prepare(s.Context(), site, []*graph.Resource{declaration})[0]
}

func (s *scratch) file(name, attributes string, others ...*graph.Resource) *file {
	s.Helper()
	prepared := s.prepare(s.declare(name, attributes), others...)
	if prepared.Err != nil {
		s.Fatal(prepared.Err)
	}
	f, _ := prepared.Unit.Resource.(*file)
	return f
}

func (s *scratch) sync(f *file) []resource.Change {
	s.Helper()
	changes, err := providertest.Sync(s, f)
	if err != nil {
		s.Fatal(err)
	}
	return changes
}

func TestBadDeclarationsAreRefusedOrLeftToPuppet(t *testing.T) {
	s := newScratch(t, "")
	remote := providertest.Declare(t, "filebucket", "main", `{"path": false, "server": "puppet"}`)
	for attributes, want := range map[string]string{
		`{"path": "relative"}`:                         "must be absolute",
		`{"mode": 420}`:                                "must be a string",
		`{"mode": "0999"}`:                             "must be octal",
		`{"content": 5}`:                               "content must be a string",
		`{"content": "x", "source": "/y"}`:             "only one of",
		`{"content": "x", "ensure": "fiel"}`:           "is a target",
		`{"recurse": 3}`:                               "recurse must be",
		`{"recurse": "remote"}`:                        "needs a source",
		`{"force": "maybe"}`:                           "true or false",
		`{"group": ""}`:                                "must not be empty",
		`{"mtime": "now"}`:                             "only be read",
		`{"backup": "bak"}`:                            "not declared",
		`{"content": "x", "checksum": "mtime"}`:        "cannot be compared",
		`{"source": "/y", "checksum_value": "abc"}`:    "not a sha256 checksum",
		`{"backup": "main"}`:                           "not implemented natively",
		`{"staging_location": "/tmp"}`:                 "not implemented natively",
		`{"source": "puppet://server/modules/m/file"}`: "not implemented natively",
	} {
		if err := s.prepare(s.declare("f", attributes), remote).Err; err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", attributes, err, want)
		}
	}
}

func TestTraits(t *testing.T) {
	s := newScratch(t, "")
	for attributes, want := range map[string]resource.Traits{
		`{"content": "x", "owner": "root"}`:          {Group: group, Passive: true},
		`{"ensure": "absent"}`:                       {Group: group, Passive: true},
		`{"ensure": "absent", "force": true}`:        {Passive: true},
		`{"ensure": "directory"}`:                    {Passive: true, Directory: true},
		`{"target": "x"}`:                            {Passive: true, Directory: true},
		`{"source": "/x"}`:                           {Passive: true},
		`{"recurse": true, "purge": true}`:           {Passive: true, Directory: true, Aggregates: true},
		`{"source": "http://127.0.0.1/x"}`:           {},
		`{"content": "x", "validate_cmd": "true %"}`: {},
	} {
		want.Path = s.dir + "/f"
		if got := s.prepare(s.declare("f", attributes)).Unit.Traits; got != want {
			t.Errorf("%s: got %+v, want %+v", attributes, got, want)
		}
	}
}

func TestAnApplyLooksAgainAtWhatChangedSinceTheCheck(t *testing.T) {
	s := newScratch(t, "")
	f := s.file("f", `{"ensure": "file", "mode": "0600"}`)
	changes, err := f.Check(t.Context(), resource.Everything)
	s.sh("echo 'a line from another resource' >f")
	if made, applyErr := f.Apply(t.Context(), changes); errors.Join(err, applyErr) != nil || len(made) != 1 || made[0].Property != "mode" {
		t.Errorf("got %v, %v, %v", made, err, applyErr)
	}
	s.want("cat f; stat -c %a f", "a line from another resource\n600")
}

func TestDiffsAndDisplacedContent(t *testing.T) {
	for attributes, shown := range map[string]bool{
		`{"content": "secret\n"}`:                                       true,
		`{"content": "secret\n", "show_diff": false}`:                   false,
		`{"content": {"__ptype": "Sensitive", "__pvalue": "secret\n"}}`: false,
	} {
		s := newScratch(t, "echo edit >f")
		change := s.sync(s.file("f", attributes))[0]
		if strings.Contains(change.Diff, "-edit\n+secret\n") != shown || change.Displaced.Private == shown || (change.Displaced.New != "") != shown {
			t.Errorf("%s: got %+v, %+v", attributes, change, change.Displaced)
		}
		if old, err := displaced.Read(s.settings.Vardir, change.Displaced.Old); string(old) != "edit\n" {
			t.Errorf("%s: kept %q, %v", attributes, old, err)
		}
	}
}

func TestSensitiveValuesStayOutOfErrors(t *testing.T) {
	s := newScratch(t, "")
	const secret = `{"__ptype": "Sensitive", "__pvalue": "%s"}`
	for _, attributes := range []string{
		`{"validate_cmd": "cat %; false", "content": ` + fmt.Sprintf(secret, "hunter2") + `}`,
		`{"source": ` + fmt.Sprintf(secret, "file://@/hunter2") + `}`,
		`{"ensure": "file", "owner": ` + fmt.Sprintf(secret, "hunter2") + `}`,
	} {
		changes, err := providertest.Sync(t, s.file("f", attributes))
		if err == nil || strings.Contains(fmt.Sprint(changes, err), "hunter2") {
			t.Errorf("%s: got %v, %v", attributes, changes, err)
		}
	}
}

func TestAFollowedLinkGivesWayToAFileNoMoreOpenThanItsTarget(t *testing.T) {
	s := newScratch(t, "install -m 640 /dev/null behind; ln -s behind f")
	s.sync(s.file("f", `{"links": "follow", "content": "new"}`))
	s.want("stat -c '%F %a' f; cat behind", "regular file 640")
}

func TestABucketHoldsWhatWasReplaced(t *testing.T) {
	s := newScratch(t, "echo old >f")
	s.sync(s.file("f", `{"content": "new", "backup": "local"}`, providertest.Declare(t, "filebucket", "local", `{"path": "`+s.dir+`/bucket"}`)))
	sum := s.sh("echo old | sha256sum")[:64]
	s.want("cd bucket/?/?/?/?/?/?/?/?/"+sum+"; cat contents paths", "old\n"+s.dir+"/f")
}

func TestLargeSourcesAreComparedToTheirEnd(t *testing.T) {
	s := newScratch(t, "head -c 3000000 /dev/urandom >source")
	f := s.file("f", `{"source": "@/source"}`)
	for _, c := range []struct {
		script  string
		changes int
	}{{"", 1}, {"", 0}, {"printf 12345678 | dd of=f bs=1 seek=2999992 conv=notrunc", 1}} {
		if s.sh(c.script); len(s.sync(f)) != c.changes {
			t.Errorf("after %q: want %d changes", c.script, c.changes)
		}
		s.sh("cmp source f")
	}
}

// subjects waits for a watched file to find changes, applies them and returns their paths.
func (s *scratch) subjects(f *file) (paths []string) {
	s.Helper()
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		changes, err := f.Check(s.Context(), resource.Noticed)
		if len(changes) > 0 {
			changes, err = f.Apply(s.Context(), changes)
		}
		if err != nil {
			s.Fatal(err)
		}
		for _, change := range changes {
			paths = append(paths, strings.Trim(strings.TrimPrefix(change.Subject, "File["+s.dir), "/]"))
		}
		if paths != nil {
			break
		}
	}
	return paths
}

func TestInATreeOnlyWhatChangedIsChecked(t *testing.T) {
	s := newScratch(t, "mkdir -p t/a t/b; touch t/a/1 t/b/2; chmod -R u=rwX,go= t; ln t/b/2 other-name")
	f := s.file("t", `{"recurse": true, "mode": "0600"}`)
	f.Watch(func() {})
	defer f.Unwatch()
	s.sync(f)
	// No event reports a change made through another hard link, so only a check that read too much sees it.
	s.sh("chmod 666 other-name")
	for script, want := range map[string]string{"chmod 666 t/a/1": "[t/a/1]", "chmod 777 t/b": "[t/b]", "mkdir -p n/e; mv n t": "[t/n t/n/e]"} {
		if s.sh(script); fmt.Sprint(s.subjects(f)) != want {
			t.Errorf("after %q: want %s", script, want)
		}
	}
	if changes := s.sync(f); len(changes) != 1 {
		t.Errorf("a full check finds %v", changes)
	}
}

func TestAnUnappliedChangeIsFoundAgain(t *testing.T) {
	s := newScratch(t, "mkdir t; touch t/stray")
	f := s.file("t", `{"recurse": true, "purge": true}`)
	f.Watch(func() {})
	defer f.Unwatch()
	for range 2 {
		if changes, err := f.Check(t.Context(), resource.Noticed); len(changes) != 1 {
			t.Errorf("got %v, %v", changes, err)
		}
	}
}

func TestTheDaemonReportsAnUnforcedFolderOnce(t *testing.T) {
	s := newScratch(t, "mkdir -p t/sub")
	f := s.file("t", `{"recurse": true, "purge": true}`)
	if first, second := s.sync(f), s.sync(f); len(first) != 1 || len(second) != 0 {
		t.Errorf("got %v, then %v", first, second)
	}
}

func TestOneBadEntryDoesNotStopATree(t *testing.T) {
	s := newScratch(t, "mkdir -p source t; mkfifo source/a; echo b >source/b; echo mine >t/a")
	_, err := providertest.Sync(t, s.file("t", `{"source": "@/source", "recurse": true, "purge": true}`))
	if err == nil || !strings.Contains(err.Error(), "cannot be copied") {
		t.Error(err)
	}
	s.want("cat t/a t/b", "mine\nb")
}

func TestEveryFileOfATreeIsRewritten(t *testing.T) {
	s := newScratch(t, "mkdir source t; for i in {1..40}; do echo new $i >source/$i; echo old $i >t/$i; done; rm t/2*")
	if changes := s.sync(s.file("t", `{"source": "@/source", "recurse": true}`)); len(changes) != 40 {
		t.Errorf("%d changes", len(changes))
	}
	s.sh("diff -r source t")
	if changes := s.sync(s.file("t", `{"source": "@/source", "recurse": true}`)); changes != nil {
		t.Errorf("then %v", changes)
	}
}

func TestAnEditUnderWayIsKeptWhole(t *testing.T) {
	s := newScratch(t, "")
	editor, err := os.Create(s.dir + "/f")
	if err != nil {
		t.Fatal(err)
	}
	f := s.file("f", `{"content": "right"}`)
	// Only a machine that stalls for all of the grace may miss it, and then rarely three times over.
	for range 3 {
		go func(editor *os.File) {
			for text, _ := os.ReadFile(editor.Name()); string(text) != "right"; text, _ = os.ReadFile(editor.Name()) {
				time.Sleep(time.Millisecond)
			}
			_, _ = editor.WriteString("late")
			_ = editor.Close()
		}(editor)
		if old, _ := displaced.Read(s.settings.Vardir, s.sync(f)[0].Displaced.Old); string(old) == "late" {
			return
		}
		editor, _ = os.Create(s.dir + "/f")
	}
	t.Error("what was written after the repair was not kept")
}

func TestLoopsEnd(t *testing.T) {
	for name, attributes := range map[string]string{
		"t":      `{"recurse": true, "links": "follow"}`,
		"copy":   `{"recurse": true, "links": "follow", "source": "@/t"}`,
		"t/self": `{"recurse": true, "source": "@/t"}`,
	} {
		s := newScratch(t, "mkdir -p t/self; ln -s .. t/self/up")
		if _, err := providertest.Sync(t, s.file(name, attributes)); err == nil || !strings.Contains(err.Error(), "leads back") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func BenchmarkCheckCorrectFile(b *testing.B) {
	s := newScratch(b, "")
	f := s.file("f", `{"content": "right\n", "mode": "0644", "owner": "`+s.sh("id -un")+`", "group": "`+s.sh("id -gn")+`"}`)
	s.sync(f)
	for b.Loop() {
		if changes, err := f.Check(b.Context(), resource.Everything); changes != nil || err != nil {
			b.Fatal(changes, err)
		}
	}
}
