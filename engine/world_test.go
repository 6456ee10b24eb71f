package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/tautcm/taut/engine/internal/sched"
	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/resource"
	"github.com/tautcm/taut/watchers"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A world is a pretend machine with an engine on it. Its tests run on synctest's clock.
type world struct {
	t       testing.TB
	vardir  string
	journal *Journal
	engine  *Engine
	// revision and revisionID are those of the next plan.
	revision   int
	revisionID string
	// grace is that of the next engine.
	grace Grace

	mu     sync.Mutex
	things map[string]*thing
	// calls lists each Apply and Refresh as it begins, such as "apply a".
	calls  []string
	events []sched.Event
	// onCall sees each of them begin and end, with mu held.
	onCall func(verb, name string, begins bool)
}

// A thing is the real state behind a resource.
type thing struct {
	value         string
	delay         time.Duration
	checkDelay    time.Duration
	checkErr      error
	applyErr      error
	refreshErr    error
	panics        bool
	guardsRefresh bool
	// change gives the Kind, Path, Open and Recurs of its drift. parts are further drift, until each is applied.
	change resource.Change
	parts  []resource.Change
	// effect is what else a successful Apply or Refresh does, with the world's mu held.
	effect  func()
	busy    int // calls under way
	checks  int
	watches int
	wake    func()
}

// A spec declares one resource or, with members, a class.
type spec struct {
	name, want         string
	require, subscribe []string
	members            []string
	traits             resource.Traits
	refresher, batcher bool
	// kind is that of its drift, unless the thing says otherwise.
	kind resource.Kind
	// starts makes its Apply count as a refresh.
	starts   bool
	noop     bool
	tags     []string
	schedule resource.Schedule
	// late computes want when the resource is applied.
	late func() (string, error)
}

func inWorld(t *testing.T, test func(*world)) {
	t.Helper()
	vardir, err := os.MkdirTemp("/dev/shm", "taut") // a disk would make the journal's syncs the whole cost
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(vardir)
	synctest.Test(t, func(t *testing.T) {
		w := &world{t: t, vardir: vardir, things: map[string]*thing{}}
		defer w.stop()
		test(w)
	})
}

func (w *world) start(live bool) {
	var err error
	if w.journal, err = OpenJournal(w.vardir, false); err != nil {
		w.t.Fatal(err)
	}
	w.engine = Start(Config{Live: live, Journal: w.journal, Grace: w.grace, OnEvent: func(event sched.Event) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.events = append(w.events, event)
	}})
}

func (w *world) stop() {
	if w.engine != nil {
		w.engine.Stop()
		if err := w.journal.Close(); err != nil {
			w.t.Error(err)
		}
		w.engine = nil
	}
}

// converge starts a daemon if there is none, gives it the specs, and returns the calls that it made.
func (w *world) converge(specs ...spec) []string {
	if w.engine == nil {
		w.start(true)
	}
	w.swap(Selection{}, specs...)
	return w.settle()
}

func (w *world) swap(selection Selection, specs ...spec) *sched.Plan {
	refs := map[string]graph.Ref{}
	for _, s := range specs {
		if refs[s.name] = graph.NewRef("Thing", s.name); s.members != nil {
			refs[s.name] = graph.NewRef("Class", s.name)
		}
	}
	references := func(names []string) graph.Array {
		list := graph.Array{}
		for _, name := range names {
			list = append(list, graph.String(refs[name].String()))
		}
		return list
	}
	catalog := &graph.Catalog{}
	var units []resource.Unit
	for _, s := range specs {
		declaration := &graph.Resource{Ref: refs[s.name], Tags: s.tags, Params: graph.Params{
			{Name: "want", Value: graph.String(s.want)},
			{Name: "require", Value: references(s.require)},
			{Name: "subscribe", Value: references(s.subscribe)},
		}}
		if s.noop {
			declaration.Params = append(declaration.Params, graph.Param{Name: "noop", Value: graph.Bool(true)})
		}
		catalog.Resources = append(catalog.Resources, declaration)
		for _, member := range s.members {
			catalog.Edges = append(catalog.Edges, graph.Containment{Container: refs[s.name], Member: refs[member]})
		}
		if s.members == nil {
			units = append(units, resource.Unit{
				Declaration: declaration, Resource: w.resourceFor(s), Traits: s.traits, Identity: s.name, Schedule: s.schedule,
			})
		}
		if s.late != nil {
			w.makeOutline(&units[len(units)-1], s)
		}
	}
	index, err := graph.NewIndex(catalog)
	if err != nil {
		w.t.Fatal(err)
	}
	plan, err := NewPlan(index, units, selection)
	if err != nil {
		w.t.Fatal(err)
	}
	plan.Revision, plan.RevisionID = w.revision, w.revisionID
	w.engine.Swap(plan)
	return plan
}

func (w *world) resourceFor(s spec) resource.Resource {
	switch base := (&fake{w, s}); {
	case s.refresher:
		return refreshingFake{base}
	case s.batcher:
		return batchingFake{base}
	default:
		return base
	}
}

// with changes a thing behind the engine's back, and tells no watcher.
func (w *world) with(name string, change func(*thing)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.things[name] == nil {
		w.things[name] = &thing{}
	}
	change(w.things[name])
}

// thing returns a copy, which is safe to read while the engine's timers go on.
func (w *world) thing(name string) (now thing) {
	w.with(name, func(t *thing) { now = *t })
	return now
}

// drift damages things, and wakes their watchers.
func (w *world) drift(names ...string) {
	for _, name := range names {
		w.with(name, func(t *thing) { t.value = "drifted" })
	}
	w.wake(names...)
}

func (w *world) wake(names ...string) {
	for _, name := range names {
		w.with(name, func(t *thing) {
			if t.wake != nil {
				t.wake()
			}
		})
	}
}

// settle returns the calls since it or after last did.
func (w *world) settle() []string {
	ctx, cancel := context.WithTimeout(context.Background(), time.Hour)
	defer cancel()
	if err := w.engine.Settle(ctx); err != nil {
		w.t.Fatalf("the engine did not settle: %+v", w.engine.Snapshot().Resources)
	}
	return w.after(0)
}

func (w *world) after(d time.Duration) []string {
	time.Sleep(d)
	synctest.Wait()
	w.mu.Lock()
	defer w.mu.Unlock()
	calls := w.calls
	w.calls = nil
	return calls
}

func (w *world) want(got []string, want ...string) {
	w.t.Helper()
	if !slices.Equal(got, want) {
		w.t.Fatalf("calls were %q, want %q", got, want)
	}
}

func (w *world) wantState(name string, want sched.State) {
	w.t.Helper()
	for _, status := range w.engine.Snapshot().Resources {
		if status.Declaration.Ref.Title == name && status.State != want {
			w.t.Fatalf("%s is %s (%s), want %s", name, status.State, status.Reason, want)
		}
	}
}

var errBroken = errors.New("broken")

type fake struct {
	w *world
	spec
}

func (f *fake) enter(t *thing) {
	if t.busy++; t.busy > 1 {
		f.w.t.Errorf("%s runs twice at once", f.name)
	}
}

func (f *fake) Check(context.Context, resource.Scope) (changes []resource.Change, err error) {
	time.Sleep(f.w.thing(f.name).checkDelay)
	f.w.with(f.name, func(t *thing) {
		f.enter(t)
		t.busy--
		t.checks++
		if err = t.checkErr; t.panics {
			panic("a bug")
		}
		if err == nil && (t.value != f.want || f.traits.Once) {
			change := t.change
			change.Property, change.From, change.To, change.Refreshes = "value", t.value, f.want, f.starts
			change.Kind = cmp.Or(change.Kind, f.kind)
			changes = []resource.Change{change}
		}
		if err == nil {
			changes = append(changes, t.parts...)
		}
	})
	return changes, err
}

// act takes the thing's time, then has end decide the result.
func (f *fake) act(ctx context.Context, verb string, end func(*thing) error) (err error) {
	var delay time.Duration
	report := func(begins bool) {
		if f.w.onCall != nil {
			f.w.onCall(verb, f.name, begins)
		}
	}
	f.w.with(f.name, func(t *thing) {
		f.enter(t)
		f.w.calls, delay = append(f.w.calls, verb+" "+f.name), t.delay
		report(true)
	})
	select {
	case <-time.After(delay):
	case <-ctx.Done():
		err = ctx.Err()
	}
	f.w.with(f.name, func(t *thing) {
		if t.busy--; err == nil {
			err = end(t)
		}
		if err == nil {
			report(false)
		}
		if err == nil && t.effect != nil {
			t.effect()
		}
	})
	return err
}

func (f *fake) Apply(ctx context.Context, changes []resource.Change) ([]resource.Change, error) {
	err := f.act(ctx, "apply", func(t *thing) error {
		if t.applyErr == nil {
			t.value = f.want
			t.parts = slices.DeleteFunc(t.parts, func(part resource.Change) bool { return slices.Contains(changes, part) })
		}
		if t.wake != nil {
			t.wake() // a watcher sees our own doing too
		}
		return t.applyErr
	})
	if err != nil {
		return nil, err
	}
	return changes, nil
}

func (f *fake) Watch(wake func()) {
	f.w.with(f.name, func(t *thing) { t.wake, t.watches = wake, t.watches+1 })
}

func (f *fake) Unwatch() {
	f.w.with(f.name, func(t *thing) {
		if t.watches--; t.watches == 0 {
			t.wake = nil
		}
	})
}

func (f *fake) Watching() []watchers.Sight { return []watchers.Sight{{What: "the thing " + f.name}} }

type refreshingFake struct{ *fake }

func (f refreshingFake) Refresh(ctx context.Context) ([]resource.Change, error) {
	isGuarded := false
	f.w.with(f.name, func(t *thing) { isGuarded = t.guardsRefresh })
	if isGuarded {
		return nil, nil
	}
	return f.Rerun(ctx, true)
}

func (f refreshingFake) Rerun(ctx context.Context, refresh bool) ([]resource.Change, error) {
	ran := []resource.Change{{Property: "returns"}}
	if !refresh {
		return f.Apply(ctx, ran)
	}
	if err := f.act(ctx, "refresh", func(t *thing) error { return t.refreshErr }); err != nil {
		return nil, err
	}
	return ran, nil
}

type batchingFake struct{ *fake }

func (batchingFake) CheckBatch(ctx context.Context, members []resource.Resource, scope resource.Scope) []resource.Result {
	results := make([]resource.Result, len(members))
	for i, member := range members {
		results[i].Changes, results[i].Err = member.Check(ctx, scope)
	}
	return results
}

func (f batchingFake) ApplyBatch(ctx context.Context, members []resource.Resource, changes [][]resource.Change) []resource.Result {
	f.w.with(f.name, func(*thing) { f.w.calls = append(f.w.calls, fmt.Sprint("batch of ", len(members))) })
	results := make([]resource.Result, len(members))
	for i, member := range members {
		results[i].Changes, results[i].Err = member.Apply(ctx, changes[i])
	}
	return results
}
