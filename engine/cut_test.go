package engine

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/tautcm/taut/engine/internal/sched"
)

// restartDuring starts a daemon, stops it in the middle of its work, and returns the calls that it made.
func (w *world) restartDuring(specs ...spec) []string {
	w.start(true)
	w.swap(Selection{}, specs...)
	calls := w.after(time.Second)
	w.stop()
	return calls
}

func unpack() spec {
	s := guarded("unpack")
	s.refresher = true
	return s
}

func TestACommandThatWasCutShortIsNotTakenForDone(t *testing.T) {
	for _, crashes := range []bool{false, true} {
		inWorld(t, func(w *world) {
			specs := []spec{unpack(), file("after").requiring("unpack")}
			journal := filepath.Join(w.vardir, "journal.jsonl")
			var duringTheRun []byte
			w.onCall = func(string, string, bool) { duringTheRun, _ = os.ReadFile(journal) }
			w.slow("unpack", time.Minute)
			w.want(w.restartDuring(specs...), "apply unpack")
			if crashes {
				if err := os.WriteFile(journal, duringTheRun, 0o600); err != nil {
					t.Fatal(err)
				}
			}
			w.with("unpack", func(t *thing) { t.value = "done" })
			for range 2 {
				w.stop()
				w.want(w.converge(specs...))
				w.wantState("unpack", sched.StateFailed)
				w.wantState("after", sched.StateBlocked)
			}
			w.engine.Retry(everything)
			w.want(w.settle(), "apply unpack", "apply after")
			w.stop()
			w.want(w.converge(specs...))
			w.wantState("unpack", sched.StateInSync)
		})
	}
}

func TestACommandThatIsStillNeededIsRepeatedOnce(t *testing.T) {
	for _, command := range []spec{unpack(), unguarded("unpack")} {
		inWorld(t, func(w *world) {
			w.slow("unpack", time.Minute)
			w.want(w.restartDuring(command), "apply unpack")
			w.want(w.restartDuring(command), "apply unpack")
			w.want(w.converge(command))
			w.wantState("unpack", sched.StateFailed)
			w.engine.Retry(everything)
			w.want(w.settle(), "apply unpack")
			w.wantState("unpack", sched.StateInSync)
		})
	}
}

func TestARefreshThatWasCutShortIsNotTakenForDone(t *testing.T) {
	inWorld(t, func(w *world) {
		specs := []spec{file("archive"), refreshOnly("unpack", "archive")}
		w.slow("unpack", time.Minute)
		w.want(w.restartDuring(specs...), "apply archive", "refresh unpack")
		w.with("unpack", func(t *thing) { t.guardsRefresh = true })
		w.want(w.converge(specs...))
		w.wantState("unpack", sched.StateFailed)
		w.engine.Retry(everything)
		w.want(w.settle(), "refresh unpack")
		w.wantState("unpack", sched.StateInSync)
	})
}

func TestARefreshThatRestartsTautEnds(t *testing.T) {
	for _, restart := range []spec{refreshOnly("taut", "conf"), service("taut", "conf").wanting("")} {
		inWorld(t, func(w *world) {
			specs := []spec{file("conf"), restart}
			w.slow("taut", time.Minute)
			w.want(w.restartDuring(specs...), "apply conf", "refresh taut")
			w.want(w.restartDuring(specs...), "refresh taut")
			w.want(w.converge(specs...))
			if restart.traits.Command {
				w.wantState("taut", sched.StateFailed)
				w.engine.Retry(everything)
				w.want(w.after(time.Second), "refresh taut")
				w.stop()
				w.want(w.converge(specs...))
			}
			w.wantState("taut", sched.StateInSync)
			w.want(w.reasonsOf(sched.LeftAlone), "taut: its refresh seems to restart taut, so it counts as made")
		})
	}
}
