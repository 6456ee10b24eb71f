package concat

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/file"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/resource"
)

const (
	// vettingTime bounds all the runs of validate_cmd for one file in one plan.
	vettingTime = 30 * time.Second
	// maxSeeds is how many exports are tried alone, in a file that validate_cmd refuses with none of them.
	maxSeeds = 8
)

// A vetting finds the new or changed exports for whose fragments validate_cmd refuses a file. It blames one
// only once the command has accepted the file without it, since the command may be missing or need what
// the catalog has yet to make.
type vetting struct {
	join     *join
	pieces   map[*fragment]string
	validate file.Validator
	// leftOut holds the exports that are not known to be good.
	leftOut map[*graph.Origin]bool
}

// mayVet reports whether there are fragments to try, and the file's commands may run. If they may not just
// now, it tells the site which exports are left untried.
func (j *join) mayVet(site *kit.Site, declaration *graph.Resource) bool {
	isNoop, _ := declaration.Params.Bool("noop", site.Noop) // the engine refuses a bad value
	suspects := j.suspects()
	if isNoop || len(suspects) == 0 {
		return false
	}
	if !site.IsLeftAlone(declaration) {
		return true
	}
	for _, origin := range suspects {
		site.Untried[origin] = true
	}
	return false
}

// suspects lists once each new or changed export that brings nothing but fragments.
func (j *join) suspects() (origins []*graph.Origin) {
	listed := map[*graph.Origin]bool{}
	for _, f := range j.fragments {
		if f.unproven && !f.accompanied && !listed[f.origin] {
			origins, listed[f.origin] = append(origins, f.origin), true
		}
	}
	return origins
}

// validationFlaws needs the piece of every fragment.
func (j *join) validationFlaws(ctx context.Context, validate file.Validator, pieces map[*fragment]string) []error {
	ctx, cancel := context.WithTimeout(ctx, vettingTime)
	defer cancel()
	v := &vetting{join: j, pieces: pieces, validate: validate, leftOut: map[*graph.Origin]bool{}}
	suspects := j.suspects()
	for _, origin := range suspects {
		v.leftOut[origin] = true
	}
	if !isRefusal(v.admit(ctx, suspects)) {
		return nil
	}
	// Some programs refuse a pool that has no member.
	isAdmitted := func(origin *graph.Origin) bool { return v.admit(ctx, []*graph.Origin{origin}) == nil }
	if v.admit(ctx, nil) != nil && !slices.ContainsFunc(suspects[:min(len(suspects), maxSeeds)], isAdmitted) {
		return nil
	}
	return v.sift(ctx, slices.DeleteFunc(suspects, func(origin *graph.Origin) bool { return !v.leftOut[origin] }))
}

func isRefusal(err error) bool {
	_, is := errors.AsType[*resource.CommandError](err)
	return is
}

// sift lets exports in by groups, and halves each group that is refused.
func (v *vetting) sift(ctx context.Context, group []*graph.Origin) []error {
	err := v.admit(ctx, group)
	switch {
	case !isRefusal(err) || ctx.Err() != nil:
		return nil
	case len(group) == 1:
		// The command may come to accept it, as when it names a file that is still to be deployed.
		return []error{&graph.ExportError{Origin: group[0], Err: fmt.Errorf("%w: %w", kit.ErrUnreadable, err)}}
	}
	half := len(group) / 2
	return append(v.sift(ctx, group[:half]), v.sift(ctx, group[half:])...)
}

// admit validates the file with more exports in it, and keeps them in if it passes.
func (v *vetting) admit(ctx context.Context, group []*graph.Origin) error {
	tried := make(map[*graph.Origin]bool, len(group))
	for _, origin := range group {
		tried[origin] = true
	}
	trial := &join{format: v.join.format, force: v.join.force, ensureNewline: v.join.ensureNewline}
	for _, f := range v.join.fragments {
		if tried[f.origin] || !v.leftOut[f.origin] {
			trial.fragments = append(trial.fragments, &fragment{name: f.name, content: v.pieces[f]})
		}
	}
	text, err := trial.build(ctx, resource.Everything)
	if err == nil {
		err = v.validate(ctx, text)
	}
	if err == nil {
		for _, origin := range group {
			delete(v.leftOut, origin)
		}
	}
	return err
}
