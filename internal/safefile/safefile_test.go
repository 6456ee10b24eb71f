package safefile

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/iotest"

	"golang.org/x/sys/unix"

	"github.com/tautcm/taut/internal/testenv"
)

func sh(t *testing.T, dir, script string) string {
	t.Helper()
	command := exec.Command("sh", "-ec", script)
	command.Dir = dir
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return strings.TrimSpace(string(output))
}

func expect(t *testing.T, dir, script, want string) {
	t.Helper()
	if got := sh(t, dir, script); got != want {
		t.Errorf("%s gives %q, want %q", script, got, want)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestReplaceKeepsOrSetsAccess(t *testing.T) {
	testenv.Root(t)
	for _, c := range []struct {
		name, setup string
		options     Options
		want        string
	}{
		{"new", "", Options{}, "644 0 0"},
		{"new with defaults", "", Options{IfNew: &Access{UID: 1, GID: 2, Mode: 0o600}}, "600 1 2"},
		{"kept", "install -o 1 -g 2 -m 4750 /dev/null f", Options{IfNew: &Access{UID: 0, GID: 0, Mode: 0o600}}, "4750 1 2"},
		{"set", "install -o 1 -g 2 /dev/null f", Options{Access: &Access{UID: Keep, GID: 3, Mode: 0o2750}}, "2750 1 3"},
		{"a user's set-id bits do not pass to root", "install -o 1 -m 6755 /dev/null f", Options{Access: &Access{UID: 0, GID: Keep, Mode: Keep}}, "755 0 0"},
	} {
		dir := t.TempDir()
		sh(t, dir, c.setup)
		check(t, Replace(dir+"/f", []byte(c.name), c.options))
		expect(t, dir, "ls -A; cat f; stat -c ' %a %u %g' f", "f\n"+c.name+" "+c.want)
	}
	check(t, Flush())
}

func TestReplaceKeepsExtendedAttributes(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f")
	check(t, os.WriteFile(path, nil, 0o644))
	if err := unix.Setxattr(path, "user.note", []byte("kept"), 0); err != nil {
		testenv.Skip(t, "needs extended attributes: "+err.Error())
	}
	check(t, Replace(path, []byte("new"), Options{}))
	value := make([]byte, 4)
	if _, err := unix.Getxattr(path, "user.note", value); string(value) != "kept" {
		t.Errorf("got %q, %v", value, err)
	}
}

func TestAFailedReplacementLeavesTheOldFileAlone(t *testing.T) {
	dir, failure := filepath.Join(t.TempDir(), "it's $(odd)"), errors.New("no")
	check(t, os.Mkdir(dir, 0o755))
	sh(t, dir, "echo old >f")
	place, err := Locate(dir + "/f")
	check(t, err)
	defer place.Close()
	if err := place.Replace(io.MultiReader(strings.NewReader("half"), iotest.ErrReader(failure)), Options{}); !errors.Is(err, failure) {
		t.Errorf("a failed read gives %v", err)
	}
	validate := func(path string) error {
		expect(t, "/", path, "it runs") // unquoted, and not open for writing
		return failure
	}
	err = place.Replace(strings.NewReader("#!/bin/sh\necho it runs"), Options{Access: &Access{UID: Keep, GID: Keep, Mode: 0o700}, Validate: validate})
	if !errors.Is(err, failure) {
		t.Errorf("a refusal gives %v", err)
	}
	expect(t, dir, "ls -A; cat f", "f\nold")
}

func TestOnlyLinksThatRootControlsAreFollowed(t *testing.T) {
	testenv.Root(t)
	for setup, trusted := range map[string]bool{
		"ln -s ../real d/l":                                true,
		"ln -s $PWD/real d/m; ln -s ./m d/l":               true,
		"ln -s ../real d/l; chmod 1777 d":                  true,
		"ln -s ../real d/l; chown 1 d real":                true,
		"ln -s ../real d/l; chown -h 1 d/l":                false,
		"ln -s ../real d/m; ln -s m d/l; chown -h 1 d/m":   false,
		"ln -s ../real d/l; chown 1 d":                     false,
		"ln -s ../real d/l; chmod 777 d":                   false,
		"ln -s ../real d/l; chmod 775 d; chgrp 1 d":        false,
		"ln -s ../real d/m; ln d/m d/l; chmod 1777 d":      false,
		"mkdir d/l; ln -s ../../real/f d/l/f; chown 1 d/l": false,
	} {
		dir := t.TempDir()
		sh(t, dir, "mkdir -m 755 d real; echo old >real/f; "+setup)
		err := Replace(dir+"/d/l/f", []byte("new"), Options{})
		if _, refused := errors.AsType[*UntrustedLinkError](err); refused == trusted || trusted && err != nil {
			t.Errorf("%s: %v", setup, err)
		}
		expect(t, dir, "cat real/f", map[bool]string{true: "new", false: "old"}[trusted])
	}
}

func TestOddEntriesGiveErrors(t *testing.T) {
	dir := t.TempDir()
	sh(t, dir, "mkfifo pipe; ln -s loop loop; touch file")
	for name, want := range map[string]string{"pipe": "not a regular file", "loop": "too many levels", "file/x": "not a directory"} {
		if _, err := ReadFile(filepath.Join(dir, name)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestHolds(t *testing.T) {
	place, err := Locate(filepath.Join(t.TempDir(), "f"))
	check(t, err)
	defer place.Close()
	block := strings.Repeat("x", 64<<10)
	texts := []string{"", "a", "ab", "b", block[1:], block, block + "a", block + "b", block + block}
	for i, held := range texts {
		check(t, os.WriteFile(place.Path(), []byte(held), 0o644))
		for j, text := range texts {
			if same, err := place.Holds(text); same != (i == j) || err != nil {
				t.Errorf("text %d against %d: %v, %v", i, j, same, err)
			}
		}
	}
}

func TestLockLosesNoUpdateUnderAnyName(t *testing.T) {
	dir := t.TempDir()
	sh(t, dir, "touch f; ln -s f link; ln -s . here")
	var editors sync.WaitGroup
	for _, name := range []string{"f", "link", "here/f"} {
		editors.Go(func() {
			for path, i := filepath.Join(dir, name), 0; i < 5; i++ {
				unlock := Lock(path)
				text, err := ReadFile(path)
				if err = errors.Join(err, Replace(path, append(text, 'x'), Options{})); err != nil {
					t.Error(err)
				}
				unlock()
			}
		})
	}
	editors.Wait()
	expect(t, dir, "wc -c <f", "15")
}

func TestRecoverRemovesWhatAKilledProcessLeft(t *testing.T) {
	dir, vardir := t.TempDir(), t.TempDir()
	check(t, Recover(vardir))
	place, err := Locate(dir + "/f")
	check(t, err)
	defer place.Close()
	draft, err := place.newDraft()
	check(t, err)
	check(t, draft.finish())
	sh(t, dir, "touch other; printf '%4077s%s' '' $PWD/other | tr ' ' '\\0' >>"+vardir+"/temporaries")
	expect(t, dir, "ls -A | wc -l", "2")
	check(t, Recover(vardir))
	expect(t, dir, "ls -A", "other")
}

func TestWriteStateIsPrivate(t *testing.T) {
	dir := t.TempDir()
	check(t, WriteState(dir+"/a/state", []byte("x")))
	expect(t, dir, "stat -c %a a a/state", "700\n600")
}
