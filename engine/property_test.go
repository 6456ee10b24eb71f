package engine

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tautcm/taut/engine/internal/sched"
	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/resource"
)

var seeds = flag.Uint64("seeds", 150, "how many random histories the property tests try")

func forEachSeed(t *testing.T, test func(*world, *rand.Rand)) {
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			inWorld(t, func(w *world) { test(w, rand.New(rand.NewPCG(seed, 1))) })
		})
	}
}

// randomSpecs makes an acyclic catalog: classes of neighbouring resources, and edges that only point
// back, declared in a shuffled order. A name always has the same kind of resource.
func randomSpecs(r *rand.Rand) []spec {
	var specs []spec
	var earlier []string
	relate := func(s *spec, to []string) {
		for _, other := range to {
			switch r.IntN(12) {
			case 0:
				s.require = append(s.require, other)
			case 1, 2:
				s.subscribe = append(s.subscribe, other)
			}
		}
	}
	for c := range 4 {
		class := spec{name: fmt.Sprint("C", c), members: []string{}}
		relate(&class, earlier)
		for i := 4 * c; i < 4*c+4; i++ {
			if r.IntN(4) == 0 {
				continue
			}
			s := kindOfResource(i)
			if s.want != "" && r.IntN(4) == 0 {
				s.want = "variant"
			}
			relate(&s, earlier)
			specs, earlier, class.members = append(specs, s), append(earlier, s.name), append(class.members, s.name)
		}
		specs, earlier = append(specs, class), append(earlier, class.name)
	}
	r.Shuffle(len(specs), func(i, j int) { specs[i], specs[j] = specs[j], specs[i] })
	return specs
}

func kindOfResource(i int) spec {
	name := fmt.Sprint("r", i)
	entry := spec{name: name, want: "there", batcher: true, traits: resource.Traits{Group: "entries"}}
	second := []spec{mount(name), directory(name, "/"+name), file(name)}[i/7%3]
	return []spec{file(name), second, service(name), guarded(name), entry, refreshOnly(name), unguarded(name)}[i%7]
}

// leavesBeyond follows edges from a resource through containers, to the first resources that they meet.
func leavesBeyond(dag *graph.DAG, name string, refreshOnly bool) []string {
	var found []string
	var walk func(v graph.Vertex)
	walk = func(v graph.Vertex) {
		for _, edge := range v.Out {
			switch next := dag.Vertices[edge.Vertex]; {
			case refreshOnly && !edge.Refresh:
			case next.Role == graph.Leaf:
				found = append(found, next.Resource.Ref.Title)
			default:
				walk(next)
			}
		}
	}
	for _, v := range dag.Vertices {
		if v.Role == graph.Leaf && v.Resource.Ref.Title == name {
			walk(v)
		}
	}
	return found
}

// puppetsCalls is what a strictly serial run makes of the plan, from a machine that has nothing.
func puppetsCalls(dag *graph.DAG, specs []spec, failing string) []string {
	var calls []string
	notified, skipped := map[string]bool{}, map[int32]bool{}
	for i, v := range dag.Vertices {
		skipped[int32(i)] = slices.ContainsFunc(v.In, func(e graph.Edge) bool { return skipped[e.Vertex] })
		if v.Role != graph.Leaf || skipped[int32(i)] {
			continue
		}
		s := specs[slices.IndexFunc(specs, func(s spec) bool { return s.name == v.Resource.Ref.Title })]
		changes := s.want != ""
		if changes {
			calls = append(calls, "apply "+s.name)
		}
		if skipped[int32(i)] = changes && s.name == failing; skipped[int32(i)] {
			continue
		}
		if notified[s.name] && s.refresher && !s.starts {
			calls, changes = append(calls, "refresh "+s.name), true
		}
		for _, subscriber := range leavesBeyond(dag, s.name, true) {
			notified[subscriber] = notified[subscriber] || changes
		}
	}
	return calls
}

func TestFirstAppliesGivePuppetsOrder(t *testing.T) {
	forEachSeed(t, func(w *world, r *rand.Rand) {
		specs := randomSpecs(r)
		groups := map[string]string{}
		for _, s := range specs {
			groups["apply "+s.name] = s.traits.Group
			w.slow(s.name, time.Duration(r.IntN(3))*time.Millisecond)
		}
		failing := fmt.Sprint("r", []int{0, 3, 4, 8, 10, 99}[r.IntN(6)])
		w.failApply(failing, &resource.CommandError{Err: errBroken})
		w.start(r.IntN(2) == 0)
		plan := w.swap(Selection{}, specs...)

		// Neighbours of one group may overlap, so each run of them is compared as a set.
		normalize := func(calls []string) []string {
			calls = slices.DeleteFunc(calls, func(call string) bool { return call[0] == 'b' })
			for start, end := 0, 1; start < len(calls); start, end = end, end+1 {
				for end < len(calls) && groups[calls[start]] != "" && groups[calls[end]] == groups[calls[start]] {
					end++
				}
				slices.Sort(calls[start:end])
			}
			return calls
		}
		w.want(normalize(w.settle()), normalize(puppetsCalls(plan.DAG, specs, failing))...)
	})
}

// A ledger follows, from the resources' side, which refreshes are due.
type ledger struct {
	w     *world
	specs []spec
	dag   *graph.DAG
	// due are the subscribers of a change that no refresh has begun since, and paying those whose refresh is under way.
	due, paying map[string]bool
	// credit counts the changes that could justify a refresh, less the refreshes.
	credit map[string]int
	// exposed are the subscribers that each resource has had while at work.
	exposed map[string][]string
}

func (l *ledger) see(verb, name string, begins bool) {
	var i int
	_, _ = fmt.Sscanf(name, "r%d", &i)
	pays := verb == "refresh" || kindOfResource(i).starts
	if begins {
		l.exposed[name] = leavesBeyond(l.dag, name, true)
		if pays {
			l.paying[name], l.due[name] = l.paying[name] || l.due[name], false
		}
		return
	}
	if pays {
		l.paying[name] = false
	}
	if verb == "refresh" {
		if l.credit[name]--; l.credit[name] < 0 {
			l.w.t.Errorf("%s was refreshed more often than it was notified", name)
		}
	}
	for _, subscriber := range leavesBeyond(l.dag, name, true) {
		l.due[subscriber] = true
		l.credit[subscriber]++
	}
	for _, subscriber := range l.exposed[name] {
		l.credit[subscriber]++
	}
}

func (l *ledger) swap(specs []spec) {
	l.w.after(0)
	l.w.engine.Hold("swapping", nil)
	plan := l.w.swap(Selection{}, specs...)
	l.w.mu.Lock()
	l.specs, l.dag = specs, plan.DAG
	for name := range l.due {
		if !slices.ContainsFunc(specs, func(s spec) bool { return s.name == name }) {
			l.due[name], l.paying[name] = false, false // it has left the catalog
		}
	}
	l.w.mu.Unlock()
	l.w.engine.Hold("", nil)
}

func TestRandomHistoriesEndConvergedAndQuiet(t *testing.T) {
	forEachSeed(t, func(w *world, r *rand.Rand) {
		l := &ledger{w: w, due: map[string]bool{}, paying: map[string]bool{}, credit: map[string]int{}, exposed: map[string][]string{}}
		w.onCall, w.grace = l.see, randomGrace(r)
		w.start(true)
		l.swap(randomSpecs(r))
		for range 40 {
			disturb(w, l, r)
			w.after([]time.Duration{0, time.Millisecond, 150 * time.Millisecond, 3 * time.Second}[r.IntN(4)])
		}
		for name := range w.things {
			w.with(name, func(t *thing) { t.applyErr, t.refreshErr, t.checkErr = nil, nil, nil })
		}
		w.engine.Pause(nil)
		w.after(time.Hour)
		w.retryWhatWasCutShort()

		checks := 0
		for _, s := range l.specs {
			if thing := w.things[s.name]; s.members == nil {
				w.wantState(s.name, sched.StateInSync)
				if thing != nil && thing.value != s.want && !s.traits.Once {
					w.t.Errorf("%s holds %q, want %q", s.name, thing.value, s.want)
				}
				if thing != nil && len(thing.parts) > 0 {
					w.t.Errorf("%s has not purged %v", s.name, thing.parts)
				}
				if s.refresher && (l.due[s.name] || l.paying[s.name]) {
					w.t.Errorf("%s lost a refresh", s.name)
				}
			}
		}
		for _, thing := range w.things {
			checks += thing.checks
		}
		w.want(w.after(24 * time.Hour))
		w.stop()
		for name, thing := range w.things {
			if checks -= thing.checks; thing.watches != 0 {
				w.t.Errorf("%s is still watched", name)
			}
		}
		if checks != 0 {
			w.t.Errorf("%d checks while idle", -checks)
		}
	})
}

func disturb(w *world, l *ledger, r *rand.Rand) {
	name := fmt.Sprint("r", r.IntN(16))
	errs := []error{nil, nil, errBroken, &resource.BusyError{Reason: "busy"}}
	switch r.IntN(16) {
	case 0, 1:
		w.revision += r.IntN(2)
		l.swap(randomSpecs(r))
	case 2:
		w.failApply(name, errs[r.IntN(len(errs))])
	case 3:
		w.with(name, func(t *thing) { t.refreshErr = errs[r.IntN(len(errs))] })
	case 4:
		w.with(name, func(t *thing) { t.checkErr = errs[r.IntN(len(errs))] })
	case 5, 6:
		w.slow(name, time.Duration(r.IntN(1500))*time.Millisecond)
	case 7:
		w.engine.CheckAll(time.Now())
	case 8:
		w.engine.Pause(func(_ *graph.Index, declaration *graph.Resource) string {
			return map[bool]string{true: "paused"}[declaration.Ref.Title == name]
		})
	case 9:
		w.stop()
		w.start(true)
		l.swap(l.specs)
	default:
		w.driftAtRandom(name, r)
	}
}

func randomGrace(r *rand.Rand) Grace {
	own := map[string]time.Duration{"thing": time.Minute}
	return []Grace{{}, usualGrace, usualGrace, {Default: time.Second, Own: own}}[r.IntN(4)]
}

// driftAtRandom damages a thing in any of the ways that the scheduler tells apart.
func (w *world) driftAtRandom(name string, r *rand.Rand) {
	kind := []resource.Kind{resource.Differs, resource.Wrong, resource.Missing, resource.Stopped}[r.IntN(4)]
	w.with(name, func(t *thing) { t.change = resource.Change{Kind: kind, Open: r.IntN(6) == 0} })
	var i int
	if _, _ = fmt.Sscanf(name, "r%d", &i); kindOfResource(i).traits.Directory && r.IntN(2) == 0 {
		w.litter(name, fmt.Sprint("/", name, "/", r.IntN(3)), r.IntN(3) == 0)
		return
	}
	w.drift(name)
}

// retryWhatWasCutShort does what an operator would about commands that the restarts interrupted.
func (w *world) retryWhatWasCutShort() {
	wasCut := func(status Status) bool { return strings.Contains(status.Reason, "cut short") }
	for slices.ContainsFunc(w.engine.Snapshot().Resources, wasCut) {
		w.engine.Retry(everything)
		w.after(time.Hour)
	}
}

// However the others behave, drift that is left alone is repaired within a bound, and nothing is
// created or run while a mount upstream is not mounted.
func TestNothingStarvesOrLandsBelowAMissingMount(t *testing.T) {
	forEachSeed(t, func(w *world, r *rand.Rand) {
		w.grace = usualGrace
		specs := randomSpecs(r)
		w.start(true)
		plan := w.swap(Selection{}, specs...)
		w.settle()
		w.after(time.Minute)

		// One resource is never left alone, one has a writer that stays, and the mount goes unnoticed.
		restless, written, mounted := fmt.Sprint("r", r.IntN(16)), fmt.Sprint("r", r.IntN(16)), "r1"
		below := everythingBeyond(plan.DAG, mounted)
		w.onCall = func(verb, name string, begins bool) {
			if begins && below[name] && w.things[mounted].value == "gone" {
				w.t.Errorf("%s %s while %s is not mounted", verb, name, mounted)
			}
		}
		w.with(mounted, func(t *thing) { t.value = "gone" })
		damaged := map[string]string{}
		for _, s := range specs {
			if s.want != "" && !s.traits.Once && s.name != mounted && (s.name == restless || r.IntN(2) == 0) {
				damaged[s.name] = s.want
				w.with(s.name, func(t *thing) { t.change = resource.Change{Kind: resource.Missing, Open: s.name == written} })
				w.drift(s.name)
			}
		}
		// Each of the two may take 12 s, one after the other, and the rest a grace or two.
		for tick := range 30 {
			w.wake(restless)
			if calls := w.after(time.Second - time.Nanosecond); tick < 2 && len(calls) > 0 {
				w.t.Errorf("%q within the grace", calls)
			}
		}
		for name, want := range damaged {
			if got := w.things[name].value; got != want {
				w.t.Errorf("%s still holds %q", name, got)
			}
		}
		w.settle()
		w.want(w.after(24 * time.Hour))
	})
}

func everythingBeyond(dag *graph.DAG, name string) map[string]bool {
	found := map[string]bool{}
	for pending := []string{name}; len(pending) > 0; pending = pending[1:] {
		for _, next := range leavesBeyond(dag, pending[0], false) {
			if !found[next] {
				found[next], pending = true, append(pending, next)
			}
		}
	}
	return found
}
