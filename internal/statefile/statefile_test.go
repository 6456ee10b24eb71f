package statefile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

type header struct {
	Version int    `json:"version"`
	Name    string `json:"name"`
}

func TestWhatIsWrittenIsRead(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "state")
	if _, err := Read(path, 1, &header{}); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gave %v", err)
	}
	if err := Write(path, header{1, "two\nlines"}, []byte("a\nb")); err != nil {
		t.Fatal(err)
	}
	var got header
	body, err := Read(path, 2, &got)
	if err != nil || got != (header{1, "two\nlines"}) || string(body) != "a\nb" {
		t.Errorf("read %+v, %q, %v", got, body, err)
	}
	if info, err := os.Stat(path); err != nil || info.Mode() != 0o600 {
		t.Errorf("the file is %v, %v", info, err)
	}
}

func TestANewerFileIsLeftAlone(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state")
	if err := Write(path, map[string]any{"version": 2, "name": []int{1}}, nil); err != nil {
		t.Fatal(err)
	}
	_, err := Read(path, 1, &header{})
	if newer, is := errors.AsType[*NewerError](err); !is || newer.Version != 2 {
		t.Errorf("got %v", err)
	}
	if _, err := os.Stat(path); err != nil {
		t.Error(err)
	}
}

func TestADamagedFileIsSetAside(t *testing.T) {
	for _, content := range []string{"", "\x00\x00", `{"version":1,"na`, `{"name":"a"}`, `{"version":1,"name":3}`} {
		path := filepath.Join(t.TempDir(), "state")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := Read(path, 1, &header{})
		damaged, is := errors.AsType[*DamagedError](err)
		if !is {
			t.Fatalf("%q gave %v", content, err)
		}
		if kept, err := os.ReadFile(damaged.Copy); err != nil || string(kept) != content {
			t.Errorf("%q is kept as %q, %v", content, kept, err)
		}
		if _, err := os.Stat(path); err == nil {
			t.Errorf("%q is still in place", content)
		}
	}
}
