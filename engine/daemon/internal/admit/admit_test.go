package admit

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/tautcm/taut/engine/api"
	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/resource"
)

// site has a file inside a class inside a class, and a file outside both.
func site(t *testing.T) *graph.Index {
	t.Helper()
	outer, inner := graph.NewRef("Class", "Outer"), graph.NewRef("Class", "Inner")
	inside, outside := graph.NewRef("File", "/inside"), graph.NewRef("File", "/outside")
	index, err := graph.NewIndex(&graph.Catalog{
		Resources: []*graph.Resource{{Ref: outer}, {Ref: inner}, {Ref: inside}, {Ref: outside}},
		Edges:     []graph.Containment{{Container: outer, Member: inner}, {Container: inner, Member: inside}},
	})
	if err != nil {
		t.Fatal(err)
	}
	return index
}

// heldBy says which files a pause of each target holds.
var heldBy = map[string][]string{
	"":               {"/inside", "/outside"},
	"Class[Outer]":   {"/inside"},
	"Class[Inner]":   {"/inside"},
	"File[/outside]": {"/outside"},
	"File[/gone]":    nil,
}

type scope struct {
	source api.PauseSource
	target string
}

// TestRandomHistories compares the machine with a plain model. Time passes only up to the machine's own
// alarms, so a missing alarm shows as a verdict that is out of date.
func TestRandomHistories(t *testing.T) {
	index := site(t)
	targets := []string{"", "Class[Outer]", "Class[Inner]", "File[/outside]", "File[/gone]"}
	sources := []api.PauseSource{api.PausedHere, api.PausedByBus, api.PausedByPuppet}
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		now := time.Unix(1e9, 0)
		var machine Machine
		machine.Advance(now)
		until := map[scope]time.Time{}
		var lockedSince time.Time
		// told is what an owner that only follows PausesSince believes.
		told := map[scope]bool{}
		verdict := machine.Verdict()

		for step := range 100 {
			chosen := scope{sources[random.IntN(len(sources))], targets[random.IntN(len(targets))]}
			pause := api.Pause{Source: chosen.source, Target: chosen.target}
			switch random.IntN(7) {
			case 0, 1:
				if minutes := random.IntN(12) - 1; minutes != 0 {
					pause.Until = now.Add(time.Duration(minutes) * time.Minute)
				}
				machine.Advance(now)
				machine.Pause(pause)
				until[chosen] = pause.Until
			case 2:
				machine.Mirror(pause, false)
				delete(until, chosen)
			case 3:
				machine.Advance(now)
				machine.Lock("dpkg", true)
				if lockedSince.IsZero() {
					lockedSince = now
				}
			case 4:
				machine.Unlock()
				lockedSince = time.Time{}
			default:
				now = now.Add(time.Duration(random.IntN(8)) * time.Minute)
				for alarm := machine.NextAlarm(); !alarm.IsZero() && !alarm.After(now); alarm = machine.NextAlarm() {
					machine.Advance(alarm)
				}
			}
			maps.DeleteFunc(until, func(_ scope, end time.Time) bool { return !end.IsZero() && !end.After(now) })

			earlier := verdict
			verdict = machine.Verdict()
			started, ended := verdict.PausesSince(earlier)
			for _, pause := range started {
				told[scope{pause.Source, pause.Target}] = true
			}
			for _, pause := range ended {
				delete(told, scope{pause.Source, pause.Target})
			}

			where := fmt.Sprintf("seed %d, step %d", seed, step)
			wantPaused, wantNodePaused := map[string]bool{}, false
			for inForce := range until {
				wantNodePaused = wantNodePaused || inForce.target == ""
				for _, path := range heldBy[inForce.target] {
					wantPaused[path] = true
				}
				if !told[inForce] {
					t.Fatalf("%s: nobody was told of %v", where, inForce)
				}
			}
			if len(told) != len(until) || len(verdict.Pauses) != len(until) || verdict.NodePaused() != wantNodePaused {
				t.Fatalf("%s: told %v, verdict %v, want %v", where, told, verdict.Pauses, until)
			}
			for _, path := range []string{"/inside", "/outside"} {
				if why := verdict.WhyPaused(index, index.Find(graph.NewRef("File", path))); (why != "") != wantPaused[path] {
					t.Fatalf("%s: %s is %q under %v", where, path, why, until)
				}
			}
			locked := !lockedSince.IsZero()
			wantHold := locked && now.Sub(lockedSince) < LockPatience
			if (verdict.Hold != "") != wantHold || verdict.Overdue != (locked && !wantHold) {
				t.Fatalf("%s: %+v, locked for %v", where, verdict, now.Sub(lockedSince))
			}
		}
	}
}

func TestMirroringTheSamePauseIsNoNews(t *testing.T) {
	var machine Machine
	pause := api.Pause{Source: api.PausedByBus, Reason: "incident"}
	machine.Mirror(pause, true)
	earlier := machine.Verdict()
	machine.Mirror(pause, true)
	if started, ended := machine.Verdict().PausesSince(earlier); len(started)+len(ended) > 0 {
		t.Errorf("started %v, ended %v", started, ended)
	}
}

func TestOnlyAPackageOperationSparesAnything(t *testing.T) {
	var machine Machine
	machine.Lock("dpkg", true)
	if verdict := machine.Verdict(); !verdict.IsPackageWork {
		t.Errorf("under dpkg: %+v", verdict)
	}
	machine.Lock("Puppet", false)
	if verdict := machine.Verdict(); verdict.IsPackageWork || verdict.Hold != "Puppet" {
		t.Errorf("once Puppet runs too: %+v", verdict)
	}
	for path, want := range map[string]bool{"/srv/app": true, "/home/a/.profile": true, "/tmp/f": true, "/srvx/f": false, "/etc/f": false, "": false} {
		if got := BeyondPackages(resource.Traits{Path: path}); got != want {
			t.Errorf("%q is spared: %v", path, got)
		}
	}
}
