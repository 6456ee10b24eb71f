package scripts

import (
	"strings"
	"testing"

	"github.com/tautcm/taut/internal/testenv"

	"github.com/tautcm/taut/integration/internal/harness"
)

func TestTheCommandReferenceIsCurrent(t *testing.T) {
	if harness.Must(t, harness.Taut, "manual", "--format", "markdown") != harness.ContentOf(testenv.Path("docs", "cli.md")) {
		t.Fatal("docs/cli.md is out of date; run: go run ./cmd/taut manual --format markdown >docs/cli.md")
	}
}

func TestApplyOnATerminalShowsProgressAndColour(t *testing.T) {
	testenv.Programs(t, "script")
	s := harness.NewScratch(t, `file { "${dir}/conf": content => "right\n" } exec { 'sleep 1': }`)
	apply := harness.Taut + " apply --show_diff --vardir " + s.Vardir + " " + s.Manifest
	harness.WriteFile(t, s.Path("conf"), "wrong\n")
	shown := harness.Shell(t, "env -u NO_COLOR TERM=xterm script -qec '"+apply+"' /dev/null")
	for _, want := range []string{"\x1b[31m-wrong", "\x1b[32m+right", "] 1 of 2 resources", ": 2 changed"} {
		if !strings.Contains(shown, want) {
			t.Errorf("%q is missing from %q", want, shown)
		}
	}
	harness.WriteFile(t, s.Path("conf"), "wrong\n")
	if piped := harness.Shell(t, apply+" 2>&1"); strings.ContainsAny(piped, "\x1b\r") || !strings.Contains(piped, "-wrong") {
		t.Errorf("piped, it printed %q", piped)
	}
}
