package plan

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/lang"
)

// One bad export must harm only itself, and broken code on this node must not be blamed on exports, since
// leaving out all that it cannot evaluate could empty a pool. So the suspects are the newcomers: the exports
// that are new or changed since the plan in force. When a first trial with every export fails:
//
//  1. The suspects that errors name are held, and so are those that the plan in force holds.
//  2. If that is not enough, all are held. If that fails too, the cause is on this node.
//  3. They are then let in by groups, and each group that does harm is halved.
//  4. Those that are held only for an earlier search's sake get a few trials, in turn.
//
// An export that is in use is given up only if it clashes, or needs one that has gone.

const (
	// The search as a whole is bounded. Groups that are left over stay held, and the next search goes on with them.
	maxTrials = 200
	timeLimit = 10 * time.Minute
	// someTrials bounds each of the steps that must leave room for the others.
	someTrials = 32
	// fewTrials is what exports that are known to be bad may cost when only other exports have changed.
	fewTrials = 2
)

var errTooManyToTry = errors.New("it is among new or changed exports that do harm, and too many do to try each alone")

// A suspect is an export that is or may be held.
type suspect struct {
	export *graph.Resource
	// standIn is what takes its place while it is held: its last good value, or nil.
	standIn *graph.Resource
	held    bool
	// cleared is set once it has been in a trial that succeeded.
	cleared bool
	charge
	// inherited is set while the charge is that of an earlier search.
	inherited bool
	// chargedAt is the search's stage when the charge was made.
	chargedAt int
	// group is the same for suspects that were left over together, and otherwise zero.
	group int
}

type search struct {
	*task
	// earlier holds the verdicts of the last search.
	earlier  map[exportID][]*suspect
	deadline time.Time

	suspects []*suspect
	byExport map[*graph.Resource]*suspect
	// pools are the answers of the queries that found the suspects.
	pools [][]*graph.Resource

	// first holds nothing, and best is the last trial that succeeded.
	first, best    *trial
	trials, groups int
	// stage advances whenever other suspects are held or let in, which may put an end to a charge.
	stage int
}

// solve returns an outcome even with an error.
func (k *task) solve(ctx context.Context) (outcome, error) {
	deadline := time.Now().Add(timeLimit)
	ctx = lang.WithoutRepeats(ctx)
	first := k.try(ctx, nil)
	if first.err == nil {
		return outcome{trial: first}, nil
	}
	s := k.newSearch(first, k.heldBefore, deadline)
	result, err := s.run(ctx)
	if err != nil && slices.ContainsFunc(s.suspects, (*suspect).isInherited) {
		// This node's code may have come to need one of them.
		result, err = k.newSearch(first, nil, deadline).run(ctx)
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if err != nil {
		result.compiled.Catalog = nil
	}
	return result, err
}

func (s *suspect) isInherited() bool { return s.held && s.inherited }

func (k *task) newSearch(first *trial, earlier []*suspect, deadline time.Time) *search {
	s := &search{task: k, first: first, deadline: deadline, earlier: map[exportID][]*suspect{}, byExport: map[*graph.Resource]*suspect{}}
	for _, verdict := range earlier {
		s.earlier[idOf(verdict.export)] = append(s.earlier[idOf(verdict.export)], verdict)
		s.groups = max(s.groups, verdict.group)
	}
	return s
}

func (s *search) run(ctx context.Context) (outcome, error) {
	last, found := s.holdNamed(ctx)
	if last.err == nil {
		s.clear(last)
		s.admit(ctx, [][]*suspect{s.those(s.deservesAnotherTrial)}, someTrials)
	} else {
		unnamed, ok := s.holdAll(ctx, found)
		if !ok {
			return s.conclude(last), found.explain(last)
		}
		s.leaveOver(s.admit(ctx, [][]*suspect{unnamed}, maxTrials))
	}
	s.retryInherited(ctx)
	if s.blamesWithoutWitness() {
		return s.conclude(last), s.examine(s.first).explain(s.first)
	}
	return s.conclude(s.best), nil
}

func (s *search) isSpent(ctx context.Context) bool {
	return s.trials >= maxTrials || ctx.Err() != nil || time.Now().After(s.deadline)
}

// view holds the suspects that are held now.
func (s *search) view() *view {
	holds := map[exportID][]hold{}
	for _, x := range s.suspects {
		if x.held {
			holds[idOf(x.export)] = append(holds[idOf(x.export)], hold{x, x.standIn})
		}
	}
	return &view{Cluster: s.cluster, holds: holds, met: map[*suspect]bool{}, pools: s.pools}
}

// next makes a trial with the suspects that are held now. The first trial may have failed by chance, so it
// is taken for one with no holds only where an earlier search has found the same.
func (s *search) next(ctx context.Context) *trial {
	v := s.view()
	if len(v.holds) == 0 && slices.ContainsFunc(s.suspects, func(x *suspect) bool { return x.inherited }) {
		return s.first
	}
	s.trials++
	return s.try(ctx, v)
}

// examine takes the newcomers that a failed trial met as suspects, and weighs its errors.
func (s *search) examine(t *trial) *evidence {
	known := len(s.suspects)
	for _, export := range t.compiled.Collected {
		if s.byExport[export] == nil && s.lastGood.isNewcomer(export) {
			s.suspect(export).standIn = s.lastGood.of(export)
		}
	}
	if len(s.suspects) > known {
		s.pools = append(s.pools, t.compiled.Matches...)
	}
	return weigh(t, s.lastGood, func(export *graph.Resource) *suspect {
		if x := s.byExport[export]; x != nil && !x.cleared {
			return x
		}
		return nil
	})
}

// suspect adds one, which is held from the start if the last search held it too.
func (s *search) suspect(export *graph.Resource) *suspect {
	x := &suspect{export: export}
	for _, verdict := range s.earlier[idOf(export)] {
		if graph.SameExport(verdict.export, export) {
			x.held, x.inherited, x.charge, x.group = true, true, verdict.charge, verdict.group
		}
	}
	s.suspects, s.byExport[export] = append(s.suspects, x), x
	return x
}

func (s *search) convict(x *suspect, c charge) {
	x.held, x.charge, x.chargedAt, x.inherited, x.group = true, c, s.stage, false, 0
}

// clear follows a trial that succeeded.
func (s *search) clear(t *trial) {
	s.best = t
	for _, x := range s.suspects {
		x.cleared = !x.held
	}
}

func (s *search) those(test func(*suspect) bool) []*suspect {
	return slices.DeleteFunc(slices.Clone(s.suspects), func(x *suspect) bool { return !test(x) })
}

func isFree(x *suspect) bool { return !x.held }

func isHeld(x *suspect) bool { return x.held }

// holdNamed holds the culprits that errors name, for as long as they name any. It returns the last trial,
// and if that failed, its evidence.
func (s *search) holdNamed(ctx context.Context) (*trial, *evidence) {
	t, held, harmed, screened := s.first, 0, false, false
	for t.err != nil {
		found := s.examine(t)
		if s.trials >= someTrials || s.isSpent(ctx) {
			return t, found
		}
		s.stage++
		for x, c := range found.culprits() {
			s.convict(x, c)
		}
		if found.harm != nil && t.compileFailed && !screened && (harmed || len(s.those(isHeld)) == held) {
			screened = true
			s.screen(ctx)
		}
		now := len(s.those(isHeld))
		if now == held {
			return t, found
		}
		// What is charged in the first trial may be the work of an export that was held before.
		if held == 0 && slices.ContainsFunc(s.suspects, (*suspect).isInherited) {
			s.stage++
		}
		t, held, harmed = s.next(ctx), now, found.harm != nil
	}
	return t, nil
}

// screen compiles with the suspects last. One that would break an export in use then meets the failure
// itself, so a single trial can name any number of them.
func (s *search) screen(ctx context.Context) {
	if !slices.ContainsFunc(s.suspects, isFree) {
		return
	}
	v := s.view()
	v.comesLast = s.lastGood.isNewcomer
	s.trials++
	if t := s.try(ctx, v); t.err != nil {
		for x, c := range s.examine(t).outright {
			s.convict(x, c)
		}
	}
}

// holdAll looks for a trial that succeeds with no suspect in it, and returns those that it held with no charge.
// It starts from the evidence of a trial with the suspects that are held now.
func (s *search) holdAll(ctx context.Context, found *evidence) (unnamed []*suspect, ok bool) {
	for held := len(s.those(isHeld)); ; {
		for _, x := range s.those(isFree) {
			x.held, unnamed = true, append(unnamed, x)
		}
		allWereHeld := held == len(s.suspects)
		if allWereHeld && !s.evict(found) || s.isSpent(ctx) {
			return nil, false
		}
		held = len(s.suspects)
		t := s.next(ctx)
		if t.err == nil {
			s.best = t
			return unnamed, true
		}
		found = s.examine(t)
	}
}

// evict gives up the exports in use, and the last good values, that clash or need an export that has gone.
// It reports whether there were any.
func (s *search) evict(found *evidence) (evicted bool) {
	byID := map[exportID][]*suspect{}
	for _, x := range s.suspects {
		byID[idOf(x.export)] = append(byID[idOf(x.export)], x)
	}
	for _, f := range found.failures {
		if !f.others {
			continue
		}
		for _, export := range f.exports {
			for _, x := range byID[idOf(export)] {
				x.standIn, evicted = nil, evicted || x.standIn != nil
			}
			if byID[idOf(export)] == nil && s.byExport[export] == nil {
				s.convict(s.suspect(export), charge{reason: f.err})
				evicted = true
			}
		}
	}
	return evicted
}
