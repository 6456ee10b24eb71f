package fallback

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/testenv"
	. "github.com/tautcm/taut/providers/internal/providertest"
	"github.com/tautcm/taut/providers/resource"
)

// standIn returns a bench on testdata/stand-in, and a function that lists its starts.
func standIn(t *testing.T) (*bench, func() []string) {
	t.Helper()
	testenv.Programs(t, "ruby")
	log, settings := t.TempDir()+"/log", Settings(t)
	t.Setenv("STAND_IN_LOG", log)
	settings.SyncCommand = "testdata/stand-in yamlresource receive --statettl 5"
	b := newBench(t, settings)
	if err := os.MkdirAll(b.modulepath[0]+"/note/lib/puppet/type", 0o700); err != nil {
		t.Fatal(err)
	}
	Write(t, b.modulepath[0]+"/note/lib/puppet/type/note.rb", "Puppet::Type.newtype(:note)")
	return b, func() []string {
		text, _ := os.ReadFile(log)
		return strings.Split(strings.TrimSpace(string(text)), "\n")
	}
}

func TestPlainCarriesEveryValue(t *testing.T) {
	b, starts := standIn(t)
	path := t.TempDir() + "/with space"
	for _, value := range []string{"0644", "yes", "2020-01-01", "*a", "é😀\u007f\u0085\u2028\ufeff \n\t\x00\"\\", "\xff\xfe"} {
		note := Declare(t, "note", path, `{"require": "File[/a]", "alias": "n", "schedule": "daily"}`)
		note.Params = append(note.Params, graph.Param{Name: "value", Value: graph.String(value)})
		unit := b.unit(t, note)
		wantChanges(t, unit.Resource, 1)
		wantChanges(t, unit.Resource, 0)
		WantFile(t, path, value)
	}
	if len(starts()) != 1 {
		t.Fatalf("started as %q", starts())
	}
	for _, part := range []string{"--color=false", "--confdir=/", "--vardir=/", "--modulepath=/", "C.UTF-8"} {
		if start := starts()[0]; !strings.Contains(start, part) || strings.Contains(start, "--statettl=1") {
			t.Errorf("started as %q, want %q and the command's own --statettl", start, part)
		}
	}
}

func TestPlainRefusesWhatItCannotDoSafely(t *testing.T) {
	b, _ := standIn(t)
	for want, declaration := range map[string]*graph.Resource{
		"does not know the resource type starship": Declare(t, "starship", "x", `{}`),
		"concat_file needs the whole catalog":      Declare(t, "concat_file", "/a", `{}`),
		"resources needs the whole catalog":        Declare(t, "resources", "note", `{"purge": true}`),
		"purge needs the whole catalog":            Declare(t, "file", "/a", `{"purge": true, "recurse": true}`),
		"cannot refresh":                           Declare(t, "ledger", "/a", `{"subscribe": "File[/b]"}`),
	} {
		wantError(t, b.prepare(t, 1, declaration)[0].Err, want)
	}
	_, err := b.unit(t, Declare(t, "ledger", "/a", `{}`)).Resource.(resource.Refresher).Refresh(t.Context())
	wantError(t, err, "cannot refresh")
	if _, refreshes := b.unit(t, Declare(t, "note", "/a", `{"subscribe": "File[/b]"}`)).Resource.(resource.Refresher); refreshes {
		t.Error("a type with no refresh ignores notifications")
	}
}

func TestPlainReportsDriftUnderNoop(t *testing.T) {
	b, _ := standIn(t)
	path := t.TempDir() + "/n"
	unit := b.unit(t, Declare(t, "note", path, `{"value": "new", "noop": true}`))
	for text, want := range map[string]int{"old": 1, "two\nlines": 1, "new": 0} {
		Write(t, path, text)
		if changes, err := unit.Resource.Check(t.Context(), resource.Everything); err != nil || len(changes) != want {
			t.Errorf("with %q: %v, %v", text, changes, err)
		}
		WantFile(t, path, text)
	}
}

func TestPlainDistrustsRememberedRecords(t *testing.T) {
	b, _ := standIn(t)
	path := t.TempDir() + "/l"
	unit := b.unit(t, Declare(t, "ledger", path, `{"value": "kept"}`))
	for range 2 {
		Write(t, path, "")
		wantChanges(t, unit.Resource, 1)
	}
}

func TestPlainMishapCostsOneRequest(t *testing.T) {
	b, _ := standIn(t)
	path := t.TempDir() + "/n"
	note := func(value, mishap string) *plainResource {
		return b.unit(t, Declare(t, "note", path, fmt.Sprintf(`{"value": %s, "mishap": %q}`, value, mishap))).Resource.(*plainResource)
	}
	for mishap, cause := range map[string]string{"exit": "out of cheese", "hang": "no answer came", "fail": "could not store x"} {
		r := note(`"x"`, mishap)
		if mishap == "hang" {
			r.request.timeout = 300 * time.Millisecond
		}
		_, err := Sync(t, r)
		wantError(t, err, cause)
		wantChanges(t, note(`"noisy"`, "noise"), 1)
		wantChanges(t, note(`"flooded"`, "flood"), 1)
	}
	_, err := Sync(t, note(fmt.Sprintf(secret, "hunter2"), "fail"))
	if err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("with a secret: %v", err)
	}
}
