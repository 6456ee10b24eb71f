package scripts

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/tautcm/taut/internal/testenv"

	"github.com/tautcm/taut/integration/internal/harness"
)

// TestScripts runs the command-line scripts. Each has taut on its PATH, a vardir of its own, and the
// project's examples in $EXAMPLES.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 ".",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", filepath.Dir(harness.Taut)+":"+env.Getenv("PATH"))
			env.Setenv("TAUT_VARDIR", filepath.Join(env.WorkDir, ".vardir"))
			env.Setenv("TAUT_CONFIG", os.DevNull)
			env.Setenv("EXAMPLES", testenv.Path("examples"))
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"eventually": scriptEventually, "expand": scriptExpand},
	})
}

// scriptEventually is `eventually PROGRAM ARG...`, which runs the program until it succeeds.
func scriptEventually(ts *testscript.TestScript, negated bool, args []string) {
	for deadline := time.Now().Add(harness.Patience); (ts.Exec(args[0], args[1:]...) != nil) != negated; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			ts.Fatalf("gave up waiting")
		}
	}
}

// scriptExpand is `expand FILE...`, which replaces @WORK@ in each file with the script's folder.
func scriptExpand(ts *testscript.TestScript, _ bool, args []string) {
	for _, name := range args {
		text := strings.ReplaceAll(ts.ReadFile(name), "@WORK@", ts.Getenv("WORK"))
		ts.Check(os.WriteFile(ts.MkAbs(name), []byte(text), 0o644))
	}
}
