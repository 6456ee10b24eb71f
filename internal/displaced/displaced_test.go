package displaced

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

func keep(t *testing.T, s *Store, content string, private bool) string {
	t.Helper()
	key, err := s.Keep(strings.NewReader(content), private)
	if err != nil {
		t.Fatal(err)
	}
	return key
}

func TestContentComesBackAndIsPrivate(t *testing.T) {
	vardir := t.TempDir()
	for _, private := range []bool{false, true} {
		key := keep(t, New(vardir), "an edit", private)
		if got, err := Read(vardir, key); string(got) != "an edit" || err != nil {
			t.Errorf("got %q, %v", got, err)
		}
		if strings.Contains(key, digest([]byte("an edit"))) == private {
			t.Errorf("with private %v, the key is %s", private, key)
		}
		for _, path := range []string{Path(vardir, key), filepath.Dir(Path(vardir, key))} {
			if info, err := os.Stat(path); err != nil || info.Mode()&0o077 != 0 {
				t.Errorf("%s: %v, %v", path, info.Mode(), err)
			}
		}
	}
}

func TestTheOldestMakesWayAcrossRestarts(t *testing.T) {
	vardir := t.TempDir()
	var keys []string
	for range 2 {
		s := &Store{vardir: vardir, limit: 10 * blockSize}
		for range 8 {
			keys = append(keys, keep(t, s, strconv.Itoa(len(keys)), false))
			keep(t, s, "0", false)
		}
	}
	if entries, _ := os.ReadDir(folder(vardir)); len(entries) > 10 {
		t.Errorf("%d items are kept", len(entries))
	}
	gone := 0
	for i, key := range keys {
		if _, err := Read(vardir, key); errors.Is(err, ErrGone) && i > 0 && i < 8 {
			gone++
		} else if err != nil {
			t.Errorf("item %d: %v", i, err)
		}
	}
	if gone < 6 {
		t.Errorf("only %d items made way", gone)
	}
}

func TestBadContentAndKeys(t *testing.T) {
	vardir := t.TempDir()
	s := New(vardir)
	if _, err := s.Keep(strings.NewReader(strings.Repeat("x", MaxItem+1)), false); !errors.Is(err, ErrTooLarge) {
		t.Errorf("too large: %v", err)
	}
	key := keep(t, s, "whole", false)
	if err := os.Truncate(Path(vardir, key), 2); err != nil {
		t.Fatal(err)
	}
	for _, key := range []string{key, "../../lock"} {
		if got, err := Read(vardir, key); err == nil {
			t.Errorf("%s gives %q", key, got)
		}
	}
	if got, err := Read(vardir, keep(t, s, "whole", false)); string(got) != "whole" {
		t.Errorf("keeping it again does not mend it: %q, %v", got, err)
	}
}
