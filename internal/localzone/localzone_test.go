package localzone

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/tautcm/taut/internal/testenv"
)

const database = "/usr/share/zoneinfo/"

var july = time.Date(2030, time.July, 1, 12, 0, 0, 0, time.UTC)

func needDatabase(t *testing.T) {
	if _, err := os.Stat(database + "Asia/Tokyo"); err != nil {
		testenv.Skip(t, "needs tzdata")
	}
}

func TestTheFileIsFollowed(t *testing.T) {
	needDatabase(t)
	dir := t.TempDir()
	file := zoneFile{path: filepath.Join(dir, "localtime")}
	after := func(what string, err error, want string) {
		t.Helper()
		if got, _ := july.In(file.current()).Zone(); err != nil || got != want {
			t.Fatalf("after %s the zone is %s, want %s (%v)", what, got, want, err)
		}
	}
	after("nothing", nil, "UTC")
	after("a link", os.Symlink(database+"Asia/Tokyo", file.path), "JST")
	after("its removal", os.Remove(file.path), "JST")
	berlin, err := os.ReadFile(database + "Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	after("half a copy", os.WriteFile(file.path, berlin[:100], 0o644), "JST")
	after("the whole copy", os.WriteFile(file.path, berlin, 0o644), "CEST")
	after("its removal", os.Remove(file.path), "CEST")
	after("the grace", os.Chtimes(dir, time.Time{}, time.Now().Add(-Grace)), "UTC")
}

func TestTheVariableOutranksTheFile(t *testing.T) {
	needDatabase(t)
	for value, want := range map[string]string{
		"":                            "UTC 12:00",
		"Asia/Tokyo":                  "JST 21:00",
		":" + database + "Asia/Tokyo": "JST 21:00",
		"CET-1CEST,M3.5.0,M10.5.0/3":  "CEST 14:00",
		"MSK-3":                       "MSK 15:00",
		"No/Such":                     "UTC 12:00",
	} {
		t.Setenv("TZ", value)
		if got := In(july).Format("MST 15:04"); got != want {
			t.Errorf("TZ=%s gives %s, want %s", value, got, want)
		}
	}
}
