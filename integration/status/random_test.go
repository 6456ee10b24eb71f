package status

import (
	"flag"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/tautcm/taut/integration/internal/harness"
	"github.com/tautcm/taut/internal/testenv"
)

var (
	steps = flag.Int("status-steps", 30, "how many faults begin or end in the random test of the status")
	seed  = flag.Uint64("status-seed", 1, "the seed of that test")
)

const rigCode = `
	exec { 'hangs': command => 'while test -e hang; do sleep 0.05; done', onlyif => 'test -e hang', provider => shell }
	exec { 'fails': command => 'false', onlyif => 'test -e fail' }
	file { "${dir}/conf": content => 'right' }
	@@notify { 'an export': }
`

// A rig is a real daemon and its broker.
type rig struct {
	*harness.Fleet
	broker, daemon *harness.Process
}

// A fault keeps the node from being converged, from when begin returns until end is called.
type fault struct {
	name       string
	begin, end func(*rig)
}

func (r *rig) deploy(code string) {
	r.Write("node", "Exec { path => '/usr/bin:/bin', cwd => $dir }\n"+code)
}

func (r *rig) touch(name string) { harness.WriteFile(r, r.Path("node", name), "") }

func (r *rig) remove(name string) {
	if err := os.Remove(r.Path("node", name)); err != nil {
		r.Fatal(err)
	}
}

// restart is a crash, in which a state file may be damaged.
func (r *rig) restart(damaged ...string) {
	r.daemon.Kill()
	for _, name := range damaged {
		harness.WriteFile(r, filepath.Join(r.daemon.Vardir, name), "{")
	}
	r.daemon = r.Restart("node", "production")
	testenv.Eventually(r, "a catalog", func() bool { return r.daemon.Status().Catalog.Revision != "" })
}

// look has the daemon find what no watcher can tell it, and does not wait for the result.
func (r *rig) look(ref string) { r.daemon.Ask("check", ref, "--timeout", "0s") }

func (r *rig) awaitNotice() {
	testenv.Eventually(r, "the fault to be noticed", func() bool { return r.daemon.Status().State != "converged" })
}

func faults() []fault {
	return []fault{{
		"a hung command",
		func(r *rig) { r.touch("hang"); r.look("Exec[hangs]") },
		func(r *rig) { r.remove("hang") },
	}, {
		"a failing command",
		func(r *rig) { r.touch("fail"); r.look("Exec[fails]") },
		func(r *rig) { r.remove("fail") },
	}, {
		"code that does not compile",
		func(r *rig) { r.deploy("file {"); r.daemon.Ask("reload") },
		func(r *rig) { r.deploy(rigCode) },
	}, {
		"a lost broker",
		func(r *rig) { r.broker.Kill(); r.awaitNotice() },
		func(r *rig) { r.broker = r.Broker() },
	}, {
		"a damaged journal",
		func(r *rig) { r.restart("journal.jsonl") },
		func(r *rig) { r.daemon.Must("retry") },
	}, {
		"a damaged pause file",
		func(r *rig) { r.restart("pauses.json") },
		func(r *rig) { r.daemon.Must("resume") },
	}}
}

func TestOnlyANodeWithNoFaultIsConverged(t *testing.T) {
	testenv.Long(t)
	r := &rig{Fleet: harness.NewFleet(t)}
	r.broker = r.Broker()
	r.deploy(rigCode)
	r.daemon = r.Restart("node", "production")
	r.daemon.Wait()

	random := rand.New(rand.NewPCG(*seed, 1))
	all := faults()
	var open []fault
	endOne := func() {
		i := random.IntN(len(open))
		t.Log("end of", open[i].name)
		open[i].end(r)
		all, open = append(all, open[i]), append(open[:i], open[i+1:]...)
	}
	for step := 0; step < *steps || len(open) > 0; step++ {
		switch choice := random.IntN(7); {
		case step >= *steps || len(open) > 0 && choice < 3 || len(all) == 0:
			endOne()
		case choice == 3:
			t.Log("a crash")
			r.restart()
		default:
			i := random.IntN(len(all))
			t.Log(all[i].name)
			all[i].begin(r)
			open, all = append(open, all[i]), append(all[:i], all[i+1:]...)
		}
		if len(open) == 0 {
			testenv.Eventually(t, "the node to converge", func() bool {
				// A crash may have cut a command short, and that waits for an operator.
				return r.daemon.Ask("retry").Status == 0 && r.daemon.Ask("wait").Status == 0 && r.daemon.Status().State == "converged"
			})
		} else if state := r.daemon.Status().State; state == "converged" || state == "" {
			t.Fatalf("step %d: the state is %q despite %s", step, state, open[0].name)
		}
	}
}
