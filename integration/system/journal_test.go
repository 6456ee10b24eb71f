package system

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/tautcm/taut/internal/testenv"

	"github.com/tautcm/taut/integration/internal/harness"
)

// journalOf runs taut as a unit, and returns the priority of each line that it logged.
func journalOf(t *testing.T, unit, last string, args ...string) map[string]string {
	t.Helper()
	harness.Run(t, "systemd-run", append([]string{"--wait", "--unit", unit, "--property", "SyslogIdentifier=" + unit, harness.Taut}, args...)...)
	read := func() string { return harness.Must(t, "journalctl", "--all", "--output", "json", "--identifier", unit) }
	testenv.Eventually(t, "the journal to have "+last, func() bool { return strings.Contains(read(), last) })
	priorities := map[string]string{}
	for line := range strings.Lines(read()) {
		var entry struct{ Message, Priority string }
		if err := json.Unmarshal([]byte(line), &entry); err != nil {
			t.Fatal(err)
		}
		priorities[entry.Message] = entry.Priority
	}
	return priorities
}

func wantPriority(t *testing.T, priorities map[string]string, text, want string) {
	t.Helper()
	found := false
	for message, priority := range priorities {
		if strings.Contains(message, text) {
			found = true
			if priority != want {
				t.Errorf("%.80q has priority %s, want %s", message, priority, want)
			}
		}
	}
	if !found {
		t.Errorf("no line has %q", text)
	}
}

func TestLinesInTheJournalCarryTheirPriority(t *testing.T) {
	if !testenv.InHost(t) {
		return
	}
	// The journal cuts a long line, and would read a priority just after the cut: in one of these three.
	long := strings.Repeat("<0>", 40_000)
	harness.WriteFile(t, "/srv/site.pp", `
		notice("<0>forged\n<1>on a second line")
		notice('`+long+`') notice('x`+long+`') notice('xx`+long+`')
		warning("careful\nvery careful")
		fail("broken\n<7>badly")`)
	apply := []string{"apply", "/srv/site.pp", "--vardir", "/srv/state"}
	text := journalOf(t, "text", "badly", apply...)
	for content, want := range map[string]string{
		"<0>forged": "6", "<1>on a second line": "6", "<0><0>": "6", "careful": "4", "very careful": "4", "broken": "3", "<7>badly": "3",
	} {
		wantPriority(t, text, content, want)
	}
	asJSON := journalOf(t, "json", "badly", append(apply, "--log-format", "json")...)
	wantPriority(t, asJSON, `{"level":"warn"`, "4")

	// A process that has only inherited the variable writes no marks.
	inherited := harness.Run(t, "env", append([]string{"JOURNAL_STREAM=8:12345", harness.Taut}, apply...)...)
	harness.WantMatch(t, inherited.Stderr, `(?m)^warning: .*careful`)
}
