package file

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tautcm/taut/providers/internal/secrets"
	"github.com/tautcm/taut/providers/internal/tree"
	"github.com/tautcm/taut/providers/resource"
)

// A file is the resource for one declaration, which with recursion covers a whole tree.
type file struct {
	spec
	provider  *Provider
	generated *Generated
	marks     secrets.Marks
	// undeclared is set for a path that no resource names, as when a tidy removes it.
	undeclared bool
	watch      atomic.Pointer[watch]

	// steps and failures are what the last check left for the apply.
	steps    []*step
	failures failures
	// settled is true if everything was in sync after the last check or apply.
	settled bool
	// spared holds the folders that the daemon has already said it will not remove.
	spared map[string]bool
	// fetched is what is known of a source on the web.
	fetched *download
	// last holds what the daemon needs to make an entry again.
	last map[string]lastAccess
	// began is when the last check did, and overtaken counts the applies in a row that found it out of date.
	began     time.Time
	overtaken int
}

// Check implements resource.Resource.
func (f *file) Check(ctx context.Context, scope resource.Scope) ([]resource.Change, error) {
	var noticed *tree.Scope
	if w := f.watch.Load(); w != nil {
		if w.awaitSources(ctx); f.recursion != nil {
			noticed = w.noticed.Take()
		}
	}
	if isNewPolicy := f.readPolicy(); isNewPolicy || !f.settled || f.recursion != nil && f.blind() != nil {
		scope = resource.Everything
	}
	if scope == resource.Everything {
		noticed = nil
	}
	if f.sensitive {
		f.marks.Add(f.path)
		if f.backup.suffix != "" {
			f.marks.Add(f.path + f.backup.suffix)
		}
	}
	f.steps, f.failures, f.settled, f.began = nil, failures{}, false, time.Now()
	(&walk{file: f}).start(ctx, scope, noticed)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	var changes []resource.Change
	for _, step := range f.steps {
		changes = step.appendChanges(changes)
	}
	if len(changes) > 0 {
		f.settled = f.noticeSteps() && f.failures.count == 0
		return f.redactAll(changes, nil) // Any failures are returned once the rest has been put right.
	}
	f.settled, f.overtaken = f.failures.count == 0, 0
	return nil, f.redactError(f.failures.err())
}

// noticeSteps has the next check of a watched tree look at the entries that differ now, so that it need not
// walk all the rest each time while they wait their turn.
func (f *file) noticeSteps() (isWatchedTree bool) {
	w := f.watch.Load()
	if w == nil || f.recursion == nil {
		return false
	}
	for _, s := range f.steps {
		w.noticed.Add(f.path, s.goal.path, s.action == create)
	}
	return true
}

// maxRewrites is how many files of a tree are rewritten at once, so that they share the disk's syncs.
const maxRewrites = 16

// Apply implements resource.Resource.
func (f *file) Apply(ctx context.Context, due []resource.Change) ([]resource.Change, error) {
	var made []resource.Change
	var gaveWay error
	steps := f.takeSteps(due)
	for f.settled = false; len(steps) > 0; {
		if err := ctx.Err(); err != nil {
			return f.redactAll(made, err)
		}
		results := make([]resource.Result, f.countIndependent(steps))
		var others sync.WaitGroup
		for i, other := range steps[1:len(results)] {
			others.Go(func() { results[i+1].Changes, results[i+1].Err = f.perform(ctx, other) })
		}
		results[0].Changes, results[0].Err = f.perform(ctx, steps[0])
		others.Wait()
		last := steps[len(results)-1]
		for i, result := range results {
			made, steps[i] = append(made, result.Changes...), nil
			if errors.Is(result.Err, resource.ErrOvertaken) {
				gaveWay = result.Err
			} else {
				f.failures.add(result.Err)
			}
		}
		steps = steps[len(results):]
		if errors.Is(results[len(results)-1].Err, resource.ErrOvertaken) {
			steps = steps[countDependent(last, steps):]
		}
	}
	if gaveWay != nil {
		f.overtaken++
	} else {
		f.overtaken = 0
	}
	if f.settled = f.failures.count == 0; !f.settled {
		return f.redactAll(made, f.failures.err())
	}
	return f.redactAll(made, gaveWay)
}

// takeSteps returns those of the last check's steps that are due.
func (f *file) takeSteps(due []resource.Change) []*step {
	steps := f.steps
	if f.steps = nil; f.recursion == nil {
		return steps
	}
	subjects := make(map[string]bool, len(due))
	for _, change := range due {
		subjects[change.Subject] = true
	}
	taken := steps[:0]
	for i := 0; i < len(steps); i++ {
		if s := steps[i]; subjects[f.redact(f.changeAt(s.goal.path, "", "", "").Subject)] {
			taken = append(taken, s)
		} else {
			i += countDependent(s, steps[i+1:])
		}
	}
	return taken
}

// countDependent says how many of the next steps lie in a folder that a step was to make.
func countDependent(s *step, next []*step) int {
	if s.action != create {
		return 0
	}
	if outside := slices.IndexFunc(next, func(other *step) bool { return !strings.HasPrefix(other.goal.path, s.goal.path+"/") }); outside >= 0 {
		return outside
	}
	return len(next)
}

// countIndependent says how many of the next steps can be taken at once.
func (f *file) countIndependent(steps []*step) (n int) {
	if f.validateCommand == "" && f.backup == (backup{}) {
		for n < min(len(steps), maxRewrites) && steps[n].action == rewrite {
			n++
		}
	}
	return max(n, 1)
}

// failures keeps the first few errors of a tree, in which one entry's failure does not stop the others.
type failures struct {
	first []error
	count int
}

func (f *failures) add(err error) {
	if err == nil {
		return
	}
	if f.count++; len(f.first) < 3 {
		f.first = append(f.first, err)
	}
}

func (f *failures) err() error {
	if more := f.count - len(f.first); more > 0 {
		return fmt.Errorf("%w\nand %d more", errors.Join(f.first...), more)
	}
	return errors.Join(f.first...)
}
