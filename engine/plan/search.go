package plan

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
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

// An outcome is the trial that a search ends with.
type outcome struct {
	*trial
	// held lists the suspects that it holds, those that have waited longest for a trial first.
	held []*suspect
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
	return &view{Cluster: s.cluster, holds: holds, met: map[*suspect]bool{}}
}

// next makes a trial with the suspects that are held now.
func (s *search) next(ctx context.Context) *trial {
	v := s.view()
	if len(v.holds) == 0 {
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

// admit lets in what it can of some groups of held suspects, and returns those that it had no trials left for.
// The larger go first, so that as few suspects as can be are left.
func (s *search) admit(ctx context.Context, groups [][]*suspect, trials int) [][]*suspect {
	groups = slices.DeleteFunc(groups, func(group []*suspect) bool { return len(group) == 0 })
	for shrunk := 0; len(groups) > 0 && trials > 0 && !s.isSpent(ctx); trials-- {
		group := groups[0]
		groups = groups[1:]
		switch rest := s.letIn(ctx, group); {
		case len(rest) == 0:
		case len(rest) == 1 || len(rest) < len(group) && shrunk < fewTrials:
			// Errors have named some, and the rest may do no harm.
			groups, shrunk = append(groups, rest), shrunk+1
		default:
			groups = append(groups, rest[:len(rest)/2], rest[len(rest)/2:])
		}
		if len(groups) == 0 {
			if again := s.those(s.deservesAnotherTrial); len(again) > 0 {
				groups = append(groups, again)
			}
		}
	}
	return groups
}

// deservesAnotherTrial picks the suspects that may only have been the victims of one that is now held,
// or may have needed one that is now in.
func (s *search) deservesAnotherTrial(x *suspect) bool {
	return x.held && !x.inherited && x.group == 0 && x.chargedAt < s.stage
}

// letIn tries a group beside the suspects that are in, and returns those of it on which there is no verdict yet.
func (s *search) letIn(ctx context.Context, group []*suspect) (rest []*suspect) {
	for _, x := range group {
		x.held = false
	}
	t := s.next(ctx)
	if t.err == nil {
		s.clear(t)
		s.stage++
		return nil
	}
	found := s.examine(t)
	culprits := found.culprits()
	// The bodies of the group's exports may have collected more suspects.
	tried := s.those(func(x *suspect) bool { return !x.held && !x.cleared })
	for _, x := range tried {
		x.held = true
		if c, named := culprits[x]; named {
			s.convict(x, c)
		} else if len(tried) == 1 && found.against(x).reason != nil {
			s.convict(x, found.against(x))
		} else {
			if x.reason == nil {
				x.charge = charge{errTooManyToTry, found.harm != nil && found.harm.breaksCode}
			}
			rest = append(rest, x)
		}
	}
	return rest
}

// leaveOver notes the groups that the next search is to go on with.
func (s *search) leaveOver(groups [][]*suspect) {
	for _, group := range groups {
		s.groups++
		for _, x := range group {
			if x.reason = cmp.Or(x.reason, errTooManyToTry); errors.Is(x.reason, errTooManyToTry) {
				x.group = s.groups
			}
		}
	}
}

// retryInherited sees whether exports that an earlier search held have become usable. They are tried together,
// which settles all that errors name, and then a few alone. So their number adds nothing to the cost.
func (s *search) retryInherited(ctx context.Context) {
	together := fewTrials
	if s.newRevision {
		together = someTrials
	}
	s.admit(ctx, [][]*suspect{s.inherited()}, together)

	var leftOver, alone [][]*suspect
	places := map[int]int{}
	for _, x := range s.inherited() {
		if x.group == 0 {
			alone = append(alone, []*suspect{x})
		} else if i, seen := places[x.group]; seen {
			leftOver[i] = append(leftOver[i], x)
		} else {
			places[x.group], leftOver = len(leftOver), append(leftOver, []*suspect{x})
		}
	}
	s.leaveOver(s.admit(ctx, leftOver, someTrials))
	s.admit(ctx, alone, 1)
}

// inherited lists the suspects that are held for an earlier search's sake, in the order that it gave them.
func (s *search) inherited() []*suspect {
	places := map[exportID]int{}
	for i, verdict := range s.heldBefore {
		places[idOf(verdict.export)] = i
	}
	list := s.those((*suspect).isInherited)
	slices.SortStableFunc(list, func(a, b *suspect) int { return places[idOf(a.export)] - places[idOf(b.export)] })
	return list
}

// blamesWithoutWitness reports whether an export is held for breaking this node's code, although no query
// that matches it has an export in use. The code may then break on any, and would empty a pool.
func (s *search) blamesWithoutWitness() bool {
	inUse, witnessed := map[exportID]bool{}, map[*graph.Resource]bool{}
	for _, export := range s.best.compiled.Collected {
		inUse[idOf(export)] = true
	}
	for _, pool := range s.pools {
		if slices.ContainsFunc(pool, func(export *graph.Resource) bool { return inUse[idOf(export)] }) {
			for _, export := range pool {
				witnessed[export] = true
			}
		}
	}
	return slices.ContainsFunc(s.suspects, func(x *suspect) bool { return x.held && x.breaksCode && !witnessed[x.export] })
}

// conclude gives a trial the faults of the exports that it holds.
func (s *search) conclude(t *trial) outcome {
	isMet := func(x *suspect) bool { return t.view != nil && t.view.met[x] && x.reason != nil }
	held := slices.Concat(s.inherited(), s.those(func(x *suspect) bool { return x.held && !x.inherited }))
	held = slices.DeleteFunc(held, func(x *suspect) bool { return !isMet(x) })

	compiled := *t.compiled
	compiled.Faults = slices.Concat(compiled.Faults, describeFaults(held))
	compiled.Collects = compiled.Collects || s.first.compiled.Collects
	// What a culprit's body asked, in the first trial, decides whether it is still one.
	first, last := s.first.compiled.Stale, t.view.overLater(t.compiled.Stale)
	compiled.Stale = func(later graph.Cluster) bool { return first(later) || last(later) }
	final := *t
	final.compiled = &compiled
	return outcome{&final, held}
}

// describeFaults gives one fault for equal exports that are held for the same reason.
func describeFaults(held []*suspect) []error {
	type kind struct {
		ref    graph.Ref
		reason string
	}
	exports, reasons := map[kind][]*graph.Resource{}, map[kind]error{}
	for _, x := range held {
		k := kind{x.export.Ref, x.reason.Error()}
		exports[k], reasons[k] = append(exports[k], x.export), x.reason
	}
	var faults []error
	for k, equal := range exports {
		slices.SortFunc(equal, func(a, b *graph.Resource) int { return strings.Compare(a.Origin.Node, b.Origin.Node) })
		faults = append(faults, describeFault(equal, reasons[k]))
	}
	slices.SortFunc(faults, func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })
	return faults
}
