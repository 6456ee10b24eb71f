package safefile

import (
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/tautcm/taut/internal/testenv"
)

// seen returns the place of dir/f, which expects what is there now.
func seen(t *testing.T, dir string) *Place {
	t.Helper()
	place, err := Locate(dir + "/f")
	check(t, err)
	t.Cleanup(place.Close)
	version, err := place.Version()
	check(t, err)
	place.Expect(version)
	return place
}

const listing = "stat -c '%n %i %A %s' * 2>&1 || true; cat f 2>&1 || true"

func TestNothingIsChangedThatWasNotSeen(t *testing.T) {
	anyone := Access{UID: Keep, GID: Keep, Mode: Keep}
	changes := map[string]func(p *Place, meanwhile func()) error{
		"replace": func(p *Place, meanwhile func()) error {
			meanwhile()
			return p.Replace(strings.NewReader("ours"), Options{})
		},
		"replace, after the draft": func(p *Place, meanwhile func()) error {
			return p.Replace(strings.NewReader("ours"), Options{Validate: func(string) error { meanwhile(); return nil }})
		},
		"link":   func(p *Place, meanwhile func()) error { meanwhile(); return p.Symlink("ours", anyone) },
		"remove": func(p *Place, meanwhile func()) error { meanwhile(); return p.Remove() },
	}
	for _, c := range []struct{ before, meanwhile string }{
		{"", "echo theirs >f"}, {"", "mkdir f"}, {"", "ln -s nowhere f"},
		{"echo old >f", "echo theirs >>f"}, {"echo old >f", "echo new >g; mv g f"}, {"echo old >f", "mv f g"}, {"echo old >f", "chmod 600 f"},
	} {
		for name, change := range changes {
			dir, theirs := t.TempDir(), ""
			sh(t, dir, c.before)
			err := change(seen(t, dir), func() { theirs = sh(t, dir, c.meanwhile+"; "+listing) })
			if got := sh(t, dir, listing+"; ls -A | grep taut || true"); !errors.Is(err, ErrChanged) || got != theirs {
				t.Errorf("%s after %q and %q: got %v and\n%s\nwant\n%s", name, c.before, c.meanwhile, err, got, theirs)
			}
		}
	}
}

// This is the moment after the last look.
func TestAnEntryThatWasNotSeenIsTradedBack(t *testing.T) {
	dir := t.TempDir()
	sh(t, dir, "echo old >f")
	place := seen(t, dir)
	draft, err := place.newTemporary(func(name string) error { return os.WriteFile(dir+"/"+name, []byte("ours"), 0o600) })
	check(t, err)
	sh(t, dir, "echo theirs >g; mv g f")
	if err := draft.displace(*place.expected); !errors.Is(err, ErrChanged) {
		t.Errorf("got %v", err)
	}
	draft.discard()
	expect(t, dir, "ls -A; cat f", "f\ntheirs")
}

func TestAGrowingFileIsReplacedButNotItsSuccessor(t *testing.T) {
	for meanwhile, want := range map[string]string{"echo more >>f": "ours", "echo theirs >g; mv g f": "theirs"} {
		dir := t.TempDir()
		sh(t, dir, "echo old >f")
		place := seen(t, dir)
		place.Expect(place.expected.Growing())
		sh(t, dir, meanwhile)
		_ = place.Replace(strings.NewReader("ours"), Options{})
		expect(t, dir, "ls -A; cat f", "f\n"+want)
	}
}

func TestEditKeepsTheInode(t *testing.T) {
	for _, next := range []string{"a\nb\nc\n", "a\n", "", "x\nb\n", "longer\nb\n", "a\nb\n"} {
		dir := t.TempDir()
		sh(t, dir, `printf 'a\nb\n' >f; ln f g`)
		place := seen(t, dir)
		if err := place.Edit("a\n", next); !errors.Is(err, ErrChanged) {
			t.Errorf("over another text: got %v", err)
		}
		check(t, place.Edit("a\nb\n", next))
		if got, _ := os.ReadFile(dir + "/g"); string(got) != next {
			t.Errorf("the other name has %q, want %q", got, next)
		}
	}
}

func TestAnEditThatFailsHalfwayIsUndone(t *testing.T) {
	const variable, old = "TEST_EDIT_FOLDER", "first\nsecond\n"
	dir := os.Getenv(variable)
	if dir == "" { // The limit is for a whole process.
		child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), variable+"="+t.TempDir())
		if output, err := child.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		return
	}
	check(t, os.WriteFile(dir+"/f", []byte(old), 0o600))
	var limit unix.Rlimit
	check(t, unix.Getrlimit(unix.RLIMIT_FSIZE, &limit))
	defer func() { _ = unix.Setrlimit(unix.RLIMIT_FSIZE, &limit) }()
	check(t, unix.Setrlimit(unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 20, Max: limit.Max}))
	for _, next := range []string{old + "a third, which is too long\n", "first\nanother, which is too long\n"} {
		if err := seen(t, dir).Edit(old, next); !errors.Is(err, unix.EFBIG) {
			t.Errorf("got %v", err)
		}
		expect(t, dir, "cat f", "first\nsecond")
	}
}

func TestADeclaredLinkIsFollowedWhileItHasItsTarget(t *testing.T) {
	testenv.Root(t)
	dir := t.TempDir()
	sh(t, dir, `mkdir -p app/1 private other; ln -s app alias; ln -s 1 app/current; ln -s ../app/1 other/1; ln -s 1 other/current
		touch app/1/f private/f; chown -h nobody app app/current other/current`)
	defer TrustLinks(nil)
	for _, declared := range []string{"/app/current", "/alias/current"} {
		TrustLinks([]Link{{dir + declared, "1"}})
		_, err := ReadFile(dir + "/app/current/f")
		check(t, err)
	}
	for _, c := range []struct{ change, path string }{
		{"", "other/current/f"},
		{"mv app/1 app/2; ln -s ../private app/1; chown -h nobody app/1", "app/current/f"},
		{"ln -sfn ../private app/current; chown -h nobody app/current", "app/current/f"},
	} {
		sh(t, dir, c.change)
		_, err := ReadFile(dir + "/" + c.path)
		if _, refused := errors.AsType[*UntrustedLinkError](err); !refused {
			t.Errorf("%s after %q: got %v", c.path, c.change, err)
		}
	}
}
