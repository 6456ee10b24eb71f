package scripts

import (
	"io"
	"os/exec"
	"testing"

	"github.com/tautcm/taut/internal/testenv"

	"github.com/tautcm/taut/integration/internal/harness"
)

// The command takes a second interrupt, which would be one that taut passed on, as an order to stop at once.
const clearsUpOnInterrupt = `
clear_up() {
	trap 'exit 9' INT
	"$TAUT" status | head -n 1 >state
	exit 5
}
trap clear_up INT
echo yes >ready
while :; do sleep 0.05; done
`

func TestCtrlCReachesAPausesCommandOnceAndThePauseOutlastsIt(t *testing.T) {
	testenv.Programs(t, "script")
	t.Parallel()
	scratch := harness.NewScratch(t, "")
	daemon := scratch.Run()
	daemon.Wait()
	harness.WriteFile(t, scratch.Path("command"), clearsUpOnInterrupt)

	terminal := exec.CommandContext(t.Context(), "script", "-qec", `exec "$TAUT" pause -- sh command`, "/dev/null")
	terminal.Dir = scratch.Dir
	terminal.Env = append(terminal.Environ(), "TAUT="+harness.Taut, "TAUT_VARDIR="+daemon.Vardir, "TAUT_CONFIG=/dev/null")
	keys, err := terminal.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := terminal.Start(); err != nil {
		t.Fatal(err)
	}
	harness.WaitForContent(t, scratch.Path("ready"), "yes\n")
	if _, err := io.WriteString(keys, "\x03"); err != nil {
		t.Fatal(err)
	}
	if err := terminal.Wait(); terminal.ProcessState.ExitCode() != 5 {
		t.Errorf("taut pause ended with %v, want the command's status of 5", err)
	}
	harness.WantMatch(t, harness.ContentOf(scratch.Path("state")), "^paused")
	daemon.WaitUntilHealthy()
}
