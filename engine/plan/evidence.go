package plan

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tautcm/taut/graph"
)

// A failure is one of the things that went wrong in a trial, with the exports that its error names.
type failure struct {
	err error
	// exports is empty for a failure of this node's own, and has several where they are equal.
	exports []*graph.Resource
	// rivals are the exports that were in its way.
	rivals []*graph.Resource
	// others is set for a clash, or for a need of an export that has gone. Broken code here explains neither.
	others bool
}

// failures takes a trial's error apart.
func (t *trial) failures(lastGood *lastGood) []failure {
	byOrigin, byRef := map[*graph.Origin]*graph.Resource{}, map[graph.Ref][]*graph.Resource{}
	for _, export := range t.compiled.Collected {
		byOrigin[export.Origin], byRef[export.Ref] = export, append(byRef[export.Ref], export)
	}
	wasCollected := map[graph.Ref]bool{}
	for _, export := range lastGood.exports {
		wasCollected[export.Ref] = true
	}
	withEquals := map[*graph.Origin][]*graph.Resource{}
	named := func(origin *graph.Origin) []*graph.Resource {
		if export := byOrigin[origin]; export != nil && withEquals[origin] == nil {
			withEquals[origin] = slices.DeleteFunc(slices.Clone(byRef[export.Ref]), func(other *graph.Resource) bool {
				return other != export && !other.Params.EqualButForTags(export.Params)
			})
		}
		return withEquals[origin]
	}

	var all []failure
	for _, err := range apart(t.err) {
		f := failure{err: err}
		if collected, is := errors.AsType[*graph.ExportError](err); is {
			f.exports = named(collected.Origin)
		}
		if clash, is := errors.AsType[*graph.ClashError](err); is {
			f.others = true
			for _, origin := range clash.With {
				f.rivals = append(f.rivals, named(origin)...)
			}
		}
		if missing, is := errors.AsType[*graph.UndeclaredError](err); is && wasCollected[missing.Ref] {
			f.others, f.err = true, fmt.Errorf("there is a relationship with %s, which is no longer collected: %w", missing.Ref, err)
		}
		all = append(all, f)
	}
	return all
}

func apart(err error) (all []error) {
	several, is := errors.AsType[*graph.Failures](err)
	if !is {
		return []error{err}
	}
	for _, one := range several.All {
		all = append(all, apart(one)...)
	}
	return all
}

// An ExportFault says that another node's export is held at its last good value, or left out.
type ExportFault struct {
	// Summary names the export and its nodes. Unlike Reason, it quotes no value.
	Summary string
	Reason  error
}

func (f *ExportFault) Error() string { return f.Summary + ": " + f.Reason.Error() }
func (f *ExportFault) Unwrap() error { return f.Reason }

func describeFault(exports []*graph.Resource, reason error) error {
	summary := fmt.Sprintf("%s, exported by %s, cannot be used", exports[0].Ref, graph.Exporters(exports))
	return &ExportFault{Summary: summary, Reason: reason}
}

// A charge is what there is against one export.
type charge struct {
	reason error
	// breaksCode is set if all that is known is that this node's own code does not compile with it.
	breaksCode bool
}

// evidence is what one failed trial says of the suspects that took part in it.
type evidence struct {
	failures []failure
	// failed holds those that failed, and outright those of them that had no other suspect in their way.
	failed, outright map[*suspect]charge
	// inTheWay holds those that something with a better claim clashed with.
	inTheWay map[*suspect]charge
	// harm is the first failure of anything but a suspect. With one, a suspect that failed may be a victim too.
	harm *charge
}

// weigh sorts a trial's failures. onTrial returns nil for an export that is above suspicion.
func weigh(t *trial, lastGood *lastGood, onTrial func(*graph.Resource) *suspect) *evidence {
	e := &evidence{
		failures: t.failures(lastGood),
		failed:   map[*suspect]charge{}, outright: map[*suspect]charge{}, inTheWay: map[*suspect]charge{},
	}
	isTrusted := func(export *graph.Resource) bool { return onTrial(export) == nil }
	lay := func(charges map[*suspect]charge, exports []*graph.Resource, c charge) {
		for _, export := range exports {
			if s := onTrial(export); s != nil && charges[s].reason == nil {
				charges[s] = c
			}
		}
	}
	for _, f := range e.failures {
		if len(f.exports) > 0 && !slices.ContainsFunc(f.exports, isTrusted) {
			lay(e.failed, f.exports, charge{reason: f.err})
			if len(f.rivals) == 0 || slices.ContainsFunc(f.rivals, isTrusted) {
				lay(e.outright, f.exports, charge{reason: f.err})
			}
			continue
		}
		harm := charge{reason: f.err}
		if len(f.exports) > 0 {
			harm.reason = fmt.Errorf("it breaks %s, which is in use: %w", f.exports[0].Ref, f.err)
		} else if t.compileFailed {
			harm = charge{fmt.Errorf("it breaks the compile: %w", f.err), true}
		}
		if lay(e.inTheWay, f.rivals, harm); e.harm == nil {
			e.harm = &harm
		}
	}
	for s := range e.inTheWay {
		if own, has := e.outright[s]; has {
			e.inTheWay[s] = own
		}
	}
	return e
}

// culprits returns the suspects that the errors show to be at fault.
func (e *evidence) culprits() map[*suspect]charge {
	switch {
	case e.harm != nil:
		return e.inTheWay
	case len(e.outright) > 0:
		return e.outright
	}
	return e.failed
}

// against says why a suspect is at fault, given that the trial would have succeeded without it.
func (e *evidence) against(s *suspect) charge {
	if own, has := e.failed[s]; has || e.harm == nil {
		return own
	}
	return *e.harm
}

// explain returns the error of a trial whose failure stands.
func (e *evidence) explain(t *trial) error {
	first := e.failures[0]
	switch {
	case len(first.exports) > 0:
		return describeFault(first.exports, first.err)
	case first.others:
		return first.err
	}
	return t.err
}
