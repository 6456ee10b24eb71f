package gate

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/tautcm/taut/engine/api"
	"github.com/tautcm/taut/engine/daemon/internal/admit"
	"github.com/tautcm/taut/internal/uptime"
)

func vardirWith(t *testing.T, content string) string {
	t.Helper()
	vardir := t.TempDir()
	if err := os.WriteFile(filepath.Join(vardir, "pauses.json"), []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return vardir
}

func open(t *testing.T, vardir string) *Gate {
	t.Helper()
	g, err := Open(Config{Vardir: vardir, Log: zap.NewNop()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(g.Close)
	return g
}

func TestADamagedFilePausesTheNodeUntilItIsResumed(t *testing.T) {
	for _, content := range []string{"", `{"version":2,"pauses":[`, `{"version":2}`, `{"version":2,"pauses":[{}]}`, "\x00\x00"} {
		vardir := vardirWith(t, content)
		// The first is killed before it has written anything, and the second stops.
		open(t, vardir)
		open(t, vardir).Close()
		g := open(t, vardir)
		if !g.NodePaused() || !strings.Contains(g.Verdict().Pauses[0].Reason, "damaged") {
			t.Fatalf("%q gave %v", content, g.Verdict().Pauses)
		}
		if kept, err := os.ReadFile(filepath.Join(vardir, "pauses.json.damaged")); err != nil || string(kept) != content {
			t.Errorf("%q is kept as %q, %v", content, kept, err)
		}
		if _, err := g.Resume(func(admit.Pause) bool { return true }); err != nil || open(t, vardir).NodePaused() {
			t.Errorf("%q: still paused after a resume, with error %v", content, err)
		}
	}
}

func TestTheFirstFormatOpensWhole(t *testing.T) {
	soon, past := time.Now().Add(time.Hour).Format(time.RFC3339), time.Now().Add(-time.Hour).Format(time.RFC3339)
	vardir := vardirWith(t, fmt.Sprintf(`{"version":1,"pauses":[{"target":"File[/etc/motd]","source":"local","reason":"trial"},`+
		`{"source":"local","until":%q},{"target":"Class[Web]","source":"local","until":%q}]}`, soon, past))
	open(t, vardir).Close()
	pauses := open(t, vardir).machine.LocalPauses()
	if len(pauses) != 2 || pauses[0].Reason != "trial" || pauses[0].Things[0].Path != "/etc/motd" || !pauses[0].Ends.IsZero() ||
		pauses[1].Until.Format(time.RFC3339) != soon || time.Until(pauses[1].Ends).Round(time.Hour) != time.Hour {
		t.Errorf("got %+v", pauses)
	}
	if open(t, vardirWith(t, `{"version":1,"pauses":null}`)).NodePaused() {
		t.Error("a file with no pauses counts as damaged")
	}
}

func TestAClockSteppedWhileTheDaemonIsDownEndsNoPause(t *testing.T) {
	// When this was stored, a moment ago, the clock was two hours behind what it is now.
	at := uptime.Now()
	at.Wall = at.Wall.Add(-2 * time.Hour)
	pause := admit.Pause{Pause: api.Pause{ID: "a", Source: api.PausedHere, Until: at.Wall.Add(time.Hour)}}
	content, _ := json.Marshal(storedPauses{Version: pauseFileVersion, At: at, Pauses: []storedPause{{pause, time.Hour}}})
	pauses := open(t, vardirWith(t, string(content))).Verdict().Pauses
	if len(pauses) != 1 || time.Until(pauses[0].Until).Round(time.Hour) != time.Hour {
		t.Errorf("got %+v", pauses)
	}
}

func TestAPauseThatCannotBeStoredSaysSoUntilItIs(t *testing.T) {
	vardir := filepath.Join(t.TempDir(), "vardir")
	if err := os.Mkdir(vardir, 0o700); err != nil {
		t.Fatal(err)
	}
	g := open(t, vardir)
	obstacle := filepath.Join(vardir, "pauses.json")
	if err := os.MkdirAll(filepath.Join(obstacle, "in the way"), 0o700); err != nil {
		t.Fatal(err)
	}
	pause := admit.Pause{Pause: api.Pause{ID: "a", Source: api.PausedHere}}
	if _, err := g.Pause(pause); err == nil || !g.Verdict().Pauses[0].Unsaved {
		t.Fatalf("got %+v, %v", g.Verdict().Pauses, err)
	}
	if err := os.RemoveAll(obstacle); err != nil {
		t.Fatal(err)
	}
	g.Close()
	if g.Verdict().Pauses[0].Unsaved || !open(t, vardir).NodePaused() {
		t.Error("the pause was not stored once it could be")
	}
	if _, err := g.Pause(pause); err == nil {
		t.Error("a gate that has closed took a pause")
	}
}
