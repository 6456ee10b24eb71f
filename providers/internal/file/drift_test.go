package file

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tautcm/taut/internal/testenv"
	"github.com/tautcm/taut/providers/resource"
)

const purging = `{"ensure": "directory", "recurse": true, "purge": true, "force": true}`

func (s *scratch) check(f *file, scope resource.Scope) []resource.Change {
	s.Helper()
	changes, err := f.Check(s.Context(), scope)
	if err != nil {
		s.Fatal(err)
	}
	return changes
}

func TestEachDriftHasItsKind(t *testing.T) {
	for _, c := range []struct {
		setup, attributes, written string
		kind                       resource.Kind
		open                       bool
	}{
		{"touch f", `{"content": "x"}`, "", resource.Wrong, false},
		{"touch f", `{"content": "x"}`, "f", resource.Wrong, true},
		{"touch f", `{"mode": "0400"}`, "f", resource.Wrong, false},
		{"", `{"content": "x"}`, "", resource.Missing, false},
		{"", `{"target": "x"}`, "", resource.Missing, false},
		{"ln -s y f", `{"target": "x"}`, "", resource.Differs, false},
		{"touch f", `{"ensure": "directory"}`, "", resource.Differs, false},
		{"touch f", `{"ensure": "absent"}`, "f", resource.Differs, true},
		{"mkdir f; touch f/x", purging, "", resource.Extra, false},
		{"mkdir -p f/x/y; touch f/x/y/z", purging, "f/x/y/z", resource.Extra, true},
	} {
		s := newScratch(t, c.setup)
		if c.written != "" {
			writer, err := os.OpenFile(s.dir+"/"+c.written, os.O_WRONLY, 0)
			if err != nil {
				t.Fatal(err)
			}
			defer writer.Close()
		}
		got := s.check(s.file("f", c.attributes), resource.Everything)[0]
		if got.Kind != c.kind || got.Open != c.open || (got.Path == s.dir+"/f/x") != (c.kind == resource.Extra) {
			t.Errorf("%s after %q: got %+v", c.attributes, c.setup, got)
		}
	}
}

func TestWhatChangesAfterTheCheckIsLeft(t *testing.T) {
	for _, c := range []struct{ setup, attributes, meanwhile, left string }{
		{"", `{"ensure": "file"}`, "echo theirs >f", "f"},
		{"", `{"content": "x", "replace": false, "validate_cmd": "echo theirs >@/f # %"}`, "", "f"},
		{"touch f", `{"content": "x", "validate_cmd": "echo theirs >@/f # %"}`, "", "f"},
		{"echo theirs >f", `{"content": "x"}`, "mv f g", "g"},
		{"touch f", `{"ensure": "absent"}`, "echo theirs >f", "f"},
		{"mkdir -p f/x", purging, "echo theirs >f/x/y", "f/x/y"},
		{"mkdir -p f/x/y; touch f/x/y/z", purging, "echo theirs >f/x/y/z", "f/x/y/z"},
	} {
		s := newScratch(t, c.setup)
		f := s.file("f", c.attributes)
		changes := s.check(f, resource.Everything)
		s.sh(c.meanwhile)
		if made, err := f.Apply(t.Context(), changes); made != nil || err != nil && !errors.Is(err, resource.ErrOvertaken) {
			t.Errorf("%s with %q: got %v, %v", c.attributes, c.meanwhile, made, err)
		}
		s.want("find * -type f; cat "+c.left, c.left+"\ntheirs")
	}
}

func TestAFileIsNotTakenFromAWriterThatTheCheckDidNotReport(t *testing.T) {
	s := newScratch(t, "echo theirs >f")
	f := s.file("f", `{"content": "x"}`)
	changes := s.check(f, resource.Everything)
	writer, err := os.OpenFile(s.dir+"/f", os.O_WRONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer writer.Close()
	if _, err := f.Apply(t.Context(), changes); !errors.Is(err, resource.ErrOvertaken) {
		t.Errorf("got %v", err)
	}
	s.want("ls -A; cat f", "f\ntheirs")
	s.sh("echo more >>f")
	if changes = s.check(f, resource.Noticed); !changes[0].Open {
		t.Errorf("the next check finds %+v", changes)
	}
	if _, err := f.Apply(t.Context(), changes); err != nil {
		t.Error(err)
	}
	s.want("cat f", "x")
}

func TestWritesThatNeverStopDoNotPreventARepair(t *testing.T) {
	s := newScratch(t, "touch f")
	f := s.file("f", `{"content": "x", "validate_cmd": "echo more >>@/f # %"}`)
	for range maxOvertaken + 1 {
		_, _ = f.Apply(t.Context(), s.check(f, resource.Noticed))
	}
	s.want("cat f "+s.settings.Vardir+"/displaced/v1/* | grep -c more; cat f", "3\nx")
}

func TestHardLinksArePurgedInOneGo(t *testing.T) {
	s := newScratch(t, "mkdir -p f/d; touch f/a; ln f/a f/b; ln f/a f/d/c; ln f/a f/d/e")
	s.sync(s.file("f", purging))
	s.want("ls f", "")
}

func TestATreeMakesOnlyTheChangesThatAreDue(t *testing.T) {
	s := newScratch(t, "mkdir -p source/d; echo 1 >source/a; touch source/d/b")
	f := s.file("f", `{"source": "@/source", "recurse": true, "purge": true}`)
	s.sync(f)
	s.sh("rm -r f/d; echo 2 >f/a; touch f/stray")
	f.Watch(func() {})
	defer f.Unwatch()
	due := slices.DeleteFunc(s.check(f, resource.Everything), func(c resource.Change) bool {
		return c.Kind != resource.Wrong && !strings.HasSuffix(c.Subject, "/d/b]")
	})
	if _, err := f.Apply(t.Context(), due); err != nil {
		t.Fatal(err)
	}
	s.want("ls f; cat f/a", "a\nstray\n1")
	for range 2 {
		if waiting := s.check(f, resource.Noticed); len(waiting) != 3 {
			t.Errorf("the next check finds %v", waiting)
		}
	}
}

func TestWhatIsMadeAgainGetsItsLastOwnerAndMode(t *testing.T) {
	testenv.Root(t)
	for _, c := range []struct{ setup, attributes, want string }{
		{"touch f; chown 7:8 f; chmod 6750 f", `{"ensure": "file"}`, "7:8 750"},
		{"touch f; chown 7:8 f; chmod 600 f", `{"content": "x", "group": "9", "mode": "g+r"}`, "7:9 640"},
		{"mkdir -m 2700 f", `{"ensure": "directory"}`, "0:0 700"},
		{"chmod g+s .; mkdir -m 700 f", `{"ensure": "directory"}`, "0:0 2700"},
	} {
		s := newScratch(t, c.setup)
		f := s.file("f", c.attributes)
		s.sync(f)
		s.sync(f)
		s.sh("rm -r f")
		s.sync(f)
		s.want("stat -c '%u:%g %a' f", c.want)
	}
}

func TestContentThatWasEverSensitiveStaysHidden(t *testing.T) {
	for _, c := range []struct{ name, attributes string }{
		{"d/f", `{"content": "plain"}`}, {"d/f", `{"ensure": "absent"}`}, {"d", purging}, {"alias/f", `{"content": "plain"}`},
	} {
		s := newScratch(t, "mkdir d; ln -s d alias")
		s.sync(s.file("d/f", `{"content": {"__ptype": "Sensitive", "__pvalue": "hunter2"}}`))
		changes := s.sync(s.file(c.name, c.attributes))
		if text := fmt.Sprint(changes); !changes[0].Displaced.Private || strings.Contains(text, "hunter2") || strings.Contains(text, "sha256") {
			t.Errorf("%s %s: got %s", c.name, c.attributes, text)
		}
	}
}
