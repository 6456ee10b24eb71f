package source

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/tautcm/taut/internal/testenv"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestChanged(t *testing.T) {
	write := func(name, content string) func(*testing.T) {
		return func(t *testing.T) { testenv.WriteFiles(t, ".", map[string]string{name: content}) }
	}
	flip := func(target string) func(*testing.T) {
		return func(t *testing.T) {
			must(t, os.Symlink(target, "next"))
			must(t, os.Rename("next", "current"))
		}
	}
	for name, test := range map[string]struct {
		edit    func(*testing.T)
		changed bool
	}{
		"same size and time": {func(t *testing.T) {
			info, err := os.Stat("one/site.pp")
			must(t, err)
			write("one/site.pp", "b")(t)
			must(t, os.Chtimes("one/site.pp", info.ModTime(), info.ModTime()))
		}, true},
		"link flipped":             {flip("two"), true},
		"link flipped to a copy":   {flip("copy"), false},
		"saved unchanged":          {write("one/site.pp", "a"), false},
		"removed":                  {func(t *testing.T) { must(t, os.Remove("one/site.pp")) }, true},
		"made executable":          {func(t *testing.T) { must(t, os.Chmod("one/site.pp", 0o755)) }, true},
		"unreadable file appears":  {write("one/absent.pp", ""), true},
		"probed file appears":      {write("one/deep/probed", ""), true},
		"new match":                {write("one/data/new.yaml", ""), true},
		"new folder to watch":      {write("one/data/sub/README", ""), true},
		"editor's swap file":       {write("one/data/.a.yaml.swp", ""), false},
		"file that nobody read":    {write("one/other.pp", ""), false},
		"content of a listed file": {write("one/data/a.yaml", "x"), false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(testenv.WriteFiles(t, t.TempDir(), map[string]string{
				"one/site.pp": "a", "one/data/a.yaml": "", "two/site.pp": "b", "two/data/a.yaml": "", "copy/site.pp": "a", "copy/data/a.yaml": "",
			}))
			flip("one")(t)
			read := func() (record *Record, asLaidOut bool) {
				r := NewReader(nil)
				_, present := r.Read("current/site.pp")
				_, absent := r.Read("current/absent.pp")
				_, listed := r.Glob("current/data", "**/*.yaml")
				probed, runs := r.IsFile("current/deep/probed"), r.IsExecutable("current/site.pp")
				return r.Record(), present == nil && IsMissing(absent) && listed == nil && !probed && !runs
			}
			record, asLaidOut := read()
			if !asLaidOut {
				t.Fatal("the files do not read as they were laid out")
			}
			test.edit(t)
			if again, _ := read(); again.Equal(record) == test.changed {
				t.Errorf("Equal() = %v", test.changed)
			}
			if what, changed := record.Changed(); changed != test.changed {
				t.Errorf("Changed() = %q, %v", what, changed)
			}
		})
	}
}

func TestPathsAreExactlyWhatWasAskedFor(t *testing.T) {
	dir := testenv.WriteFiles(t, t.TempDir(), map[string]string{"a": "", "unread": "", "d/x/f": "", "d/plain": ""})
	r := NewReader(nil)
	_, _ = r.Read(dir + "/a")
	_, _ = r.Read(os.DevNull)
	r.Stat(dir + "/missing")
	_, _ = r.Glob(dir, "d/*/f")
	if got, want := r.Record().Paths(), []string{dir + "/a", dir + "/d", dir + "/d/x/f", dir + "/missing"}; !slices.Equal(got, want) {
		t.Errorf("Paths() = %q, want %q", got, want)
	}
	if got := r.Record().Listed(); !slices.Equal(got, []string{dir + "/d"}) {
		t.Errorf("Listed() = %q", got)
	}
}

func TestParseIsCachedByContent(t *testing.T) {
	dir, cache, parses := t.TempDir(), NewCache(), 0
	for _, step := range []struct {
		content    string
		idle, want int
	}{{"a", 0, 1}, {"a", 0, 1}, {"b", 0, 2}, {"b", generationsKept, 3}} {
		testenv.WriteFiles(t, dir, map[string]string{"f": step.content})
		for range step.idle {
			NewReader(cache)
		}
		got, err := Parse(NewReader(cache), "text", dir+"/f", func(data []byte) (string, error) { parses++; return string(data), nil })
		if err != nil || got != step.content || parses != step.want {
			t.Errorf("%+v: got %q, %v after %d parses", step, got, err, parses)
		}
	}
}

func TestOddFiles(t *testing.T) {
	dir := testenv.WriteFiles(t, t.TempDir(), map[string]string{"huge": ""})
	must(t, os.Truncate(dir+"/huge", MaxSize+1))
	must(t, syscall.Mkfifo(dir+"/fifo", 0o600))
	r := NewReader(nil)
	for _, path := range []string{dir + "/huge", "/dev/zero"} {
		if _, err := r.Read(path); err == nil || !strings.Contains(err.Error(), "64 MB") {
			t.Errorf("%s: %v", path, err)
		}
	}
	if data, err := r.Read(dir + "/fifo"); len(data) > 0 || err != nil {
		t.Errorf("a FIFO with no writer gave %q, %v", data, err)
	}
	if _, err := r.Glob(dir, strings.Repeat("{a,b}", 40)); err == nil {
		t.Error("a pattern with 2^40 alternatives was taken")
	}
}

func TestGlobAgreesWithRuby(t *testing.T) {
	testenv.Programs(t, "ruby")
	files := map[string]string{}
	for _, name := range strings.Fields("a.yaml b.json B.yaml .hidden.yaml a/z.yaml a/b/c.yaml a-b/c.yaml .git/x.yaml z.yaml [x].yaml") {
		files[name] = ""
	}
	dir := testenv.WriteFiles(t, filepath.Join(t.TempDir(), "odd [name]"), files)
	must(t, os.Symlink("a", dir+"/link"))
	for _, pattern := range []string{
		"*", "*.yaml", "**/*.yaml", "**", "*/*.yaml", "{z,a}.yaml", "*.{yaml,json}", "{a/{z,b/c},B}.yaml", "[!a].*", "?.json",
		".h*", `\[x\].yaml`, "a/**/c.yaml", "none/*", "a.yaml/*", "link/**/*.yaml", "**/b/*",
	} {
		want, err := exec.Command("ruby", "--disable-gems", "-e", `print Dir.glob(ARGV[1], base: ARGV[0]).join(" ")`, dir, pattern).Output()
		must(t, err)
		got, err := NewReader(nil).Glob(dir, pattern)
		must(t, err)
		if got := strings.ReplaceAll(strings.Join(got, " "), dir+"/", ""); got != string(want) {
			t.Errorf("%s: got %s, want %s", pattern, got, want)
		}
	}
}
