package plan

import (
	"cmp"
	"context"
	"errors"
	"slices"
)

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
