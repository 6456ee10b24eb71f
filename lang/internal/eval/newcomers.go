package eval

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/lang/internal/syntax"
)

// A newcomer is an export that is new or has changed since the last good compile. It can make other code
// fail in more ways than a pass can trace, so the culprits are found by trial: all newcomers are held
// back, and then let in by groups, halving each group that does harm.

// The trials are bounded. Suspects get fewer, since there is already evidence against each.
const (
	maxTrials           = 200
	maxTrialsOfSuspects = 32
)

// terms say how an attempt treats exports.
type terms struct {
	// holds picks the newcomers that stay at their last good value, or are left out.
	holds func(exportID) bool
	// wary ends the attempt where it might otherwise blame the wrong export.
	wary bool
	// lost holds the established exports that are given up even with no newcomer to blame.
	lost map[exportID]bool
	// newcomersLast departs from Puppet's order, so its catalog is never used.
	newcomersLast bool
}

// blameIsInDoubt reports whether the pass would give up an established export, or reject newcomers
// while one of them may have got in the way of the others.
func (p *pass) blameIsInDoubt() bool {
	newcomerFailed, otherFailed := false, len(p.failures) > 0
	for _, imported := range p.imported {
		switch {
		case !imported.isBad() || errors.Is(imported.fault, errRedundant):
		case !p.isEstablished(imported):
			newcomerFailed, otherFailed = true, otherFailed || imported.displaced
		case !imported.isOthersFault():
			otherFailed = true
		case !p.isLost(imported):
			return true
		}
	}
	return newcomerFailed && otherFailed
}

func (p *pass) isLost(imported *importedResource) bool {
	return slices.ContainsFunc(imported.exports, func(export *graph.Resource) bool { return p.terms.lost[idOf(export)] })
}

// suspectIncluders notes who has included a class that is now declared with parameters. Evaluating
// newcomers last would not show them, since an include that comes second is no error.
func (s *scope) suspectIncluders(d *definition, pos syntax.Pos) {
	if cause := s.resource.cause; cause != nil && !s.isEstablished(cause) {
		return
	}
	class := s.byName[graph.NewRef("Class", d.name)]
	for _, includer := range s.includers[class] {
		includer.suspicion = fmt.Errorf("it includes %s before the declaration at %s", class.ref, pos)
	}
	delete(s.includers, class)
}

// A vetting is the search for the newcomers that made an attempt fail.
type vetting struct {
	*job
	known     rejections // as they are before any attempt
	newcomers []*graph.Resource
	held      map[exportID]bool
	// reasons says what there is against a newcomer.
	reasons map[exportID]error
	// best is the attempt that succeeded with the most newcomers, or one that was cancelled.
	best *attempt
}

// vetNewcomers returns an attempt without the newcomers at fault. If holding them back does not help,
// the cause is on this node, and the failure stands.
func (j *job) vetNewcomers(failed *attempt) *attempt {
	v := &vetting{job: j, known: newRejections(j.Accepted), held: map[exportID]bool{}, reasons: map[exportID]error{}}
	v.learnFrom(failed.pass)
	if len(v.newcomers) == 0 || !v.findCulprits() {
		if failed.cutShort || j.ctx.Err() != nil {
			return j.attempt(terms{})
		}
		return failed
	}
	for _, export := range v.best.offeredExports() {
		if id := idOf(export); v.held[id] {
			v.best.faults[id] = (&importedResource{exports: []*graph.Resource{export}, fault: v.reasons[id]}).describeFault()
		}
	}
	// What a culprit's body asked decides whether it is still one.
	v.best.questions = append(v.best.questions, failed.questions...)
	return v.best
}

// findCulprits reports whether the failure can be laid on the newcomers that it leaves held.
func (v *vetting) findCulprits() bool {
	if !v.findFooting() {
		return false
	}
	suspects, others := v.partition()
	v.admit(others, maxTrials)
	v.admit(suspects, maxTrialsOfSuspects)
	return v.best.err != nil || !v.blamesWithoutWitness()
}

// blamesWithoutWitness reports whether an export is left out for breaking this node's code, although no
// query that matches it has an export in use. The code may then break on any, and would empty a pool.
func (v *vetting) blamesWithoutWitness() bool {
	inUse, witnessed := map[exportID]bool{}, map[exportID]bool{}
	for _, export := range v.best.acceptedExports() {
		inUse[idOf(export)] = true
	}
	for _, asked := range v.best.questions {
		q, ok := asked.(*exportQuestion)
		if ok && slices.ContainsFunc(q.answer, func(export *graph.Resource) bool { return inUse[idOf(export)] }) {
			for _, export := range q.answer {
				witnessed[idOf(export)] = true
			}
		}
	}
	return slices.ContainsFunc(v.best.offeredExports(), func(export *graph.Resource) bool {
		id := idOf(export)
		return v.held[id] && !witnessed[id] && (errors.Is(v.reasons[id], errBreaksCompile) || errors.Is(v.reasons[id], errTooManyToTry))
	})
}

func (p *pass) offeredExports() []*graph.Resource {
	var offered []*graph.Resource
	for _, asked := range p.questions {
		if q, ok := asked.(*exportQuestion); ok {
			offered = append(offered, q.answer...)
		}
	}
	return offered
}

// learnFrom holds the newcomers that a pass met, and notes whom it suspects.
func (v *vetting) learnFrom(p *pass) {
	for _, export := range p.offeredExports() {
		if id := idOf(export); !v.held[id] && v.known.isNewcomer(export) {
			v.held[id], v.newcomers = true, append(v.newcomers, export)
		}
	}
	for _, imported := range p.imported {
		reason := imported.suspicion
		// In Puppet's order, a newcomer may have failed only because a culprit came before it.
		if v.terms.newcomersLast && !errors.Is(imported.fault, errRedundant) {
			reason = cmp.Or(imported.fault, reason)
		}
		if reason != nil && !p.isEstablished(imported) {
			for _, export := range imported.exports {
				v.reasons[idOf(export)] = reason
			}
		}
	}
}

// findFooting looks for a first attempt that succeeds, and reports whether there is one.
func (v *vetting) findFooting() bool {
	// A newcomer that comes last meets the failure itself, so one pass can show any number of them.
	v.begin(terms{newcomersLast: true})
	screening := v.newPass()
	if _, err := screening.run(); err != nil {
		v.learnFrom(screening)
	}
	v.best = v.attempt(terms{holds: func(exportID) bool { return true }})
	if v.learnFrom(v.best.pass); v.best.err == nil {
		return true
	}
	if v.best.hopeless {
		return false
	}
	// This node's code may need a newcomer, or no longer take the old value of one.
	_, others := v.partition()
	v.best.evicted = nil
	return len(others) > 0 && v.letIn(others).err == nil
}

// partition divides the newcomers that are still held.
func (v *vetting) partition() (suspects, others []*graph.Resource) {
	for _, export := range v.newcomers {
		switch id := idOf(export); {
		case !v.held[id]:
		case v.reasons[id] != nil:
			suspects = append(suspects, export)
		default:
			others = append(others, export)
		}
	}
	return suspects, others
}

// letIn tries a group beside those already in, and keeps it if it does no harm.
func (v *vetting) letIn(group []*graph.Resource) *attempt {
	held := maps.Clone(v.held)
	for _, export := range group {
		delete(held, idOf(export))
	}
	a := v.attempt(terms{holds: func(id exportID) bool { return held[id] }, wary: true, lost: v.best.evicted})
	if a.err == nil {
		v.held, v.best = held, a
	}
	return a
}

// admit tries the larger groups first, so that as few as can be are left when the trials run out.
func (v *vetting) admit(newcomers []*graph.Resource, trials int) {
	if len(newcomers) == 0 {
		return
	}
	groups := [][]*graph.Resource{newcomers}
	var refused [][]*graph.Resource
	for ; len(groups) > 0 && trials > 0 && !v.best.hopeless; groups, trials = groups[1:], trials-1 {
		group := groups[0]
		switch a := v.letIn(group); {
		case a.err == nil:
			// What was in their way may have been the old value of one that is now in.
			groups, refused = append(groups, refused...), nil
		case a.hopeless && v.ctx.Err() != nil:
			v.best = a
		case len(group) == 1:
			v.reasons[idOf(group[0])], refused = a.harmDoneBy(group[0]), append(refused, group)
		default:
			groups = append(groups, group[:len(group)/2], group[len(group)/2:])
		}
	}
	for _, export := range slices.Concat(groups...) {
		id := idOf(export)
		v.reasons[id] = cmp.Or(v.reasons[id], errTooManyToTry)
	}
}

var (
	errBreaksCompile = errors.New("it breaks the compile")
	errTooManyToTry  = errors.New("it is among new or changed exports that break the compile, and too many do to try each alone")
)

// harmDoneBy says why the latest attempt failed, given that it would succeed without the export.
func (a *attempt) harmDoneBy(culprit *graph.Resource) error {
	var harm error
	for _, imported := range a.imported {
		switch {
		case !imported.isBad() || errors.Is(imported.fault, errRedundant) || a.isLost(imported):
		case slices.ContainsFunc(imported.exports, func(export *graph.Resource) bool { return idOf(export) == idOf(culprit) }):
			return imported.fault
		case harm == nil && a.isEstablished(imported):
			harm = fmt.Errorf("it breaks %s, which is in use: %w", imported.exports[0].Ref, imported.fault)
		}
	}
	return cmp.Or(harm, fmt.Errorf("%w: %w", errBreaksCompile, a.err))
}
