package engine

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/tautcm/taut/engine/internal/sched"
	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/memory"
	"github.com/tautcm/taut/providers/resource"
)

// Selection says which of a catalog's resources are enforced.
type Selection struct {
	// Noop makes every resource only report, unless it says noop => false.
	Noop bool
	// With Tags, only resources that have one of them are applied. Those with one of SkipTags never are.
	Tags, SkipTags []string
	// Incomplete, if set, says why the view of the cluster cannot be trusted yet. Whatever could lose
	// collected content is then held back, with its dependents.
	Incomplete string
	// OneOff says that the plan will never be compared with another, which spares fingerprinting it.
	OneOff bool
}

// NewPlan joins a catalog with the units that providers made of it. It takes the units over.
func NewPlan(index *graph.Index, units []resource.Unit, selection Selection) (*sched.Plan, error) {
	automatic, err := roomForAutomatic(index, units)
	if err != nil {
		return nil, err
	}
	unitOf := make(map[*graph.Resource]*resource.Unit, len(units))
	managerOf := make(map[string]*graph.Resource, len(units))
	for i := range units {
		unit := &units[i]
		if other := managerOf[unit.Identity]; other != nil {
			return nil, unit.Declaration.Errorf("manages the same thing as %s", other.Describe())
		}
		unitOf[unit.Declaration], managerOf[unit.Identity] = unit, unit.Declaration
		automatic, unit.Automatic = append(automatic, unit.Automatic...), nil
	}
	dag, err := graph.NewDAG(index, automatic)
	if err != nil {
		return nil, err
	}
	plan := &sched.Plan{DAG: dag, Steps: make([]sched.Step, len(dag.Vertices)), Provisional: selection.Noop || selection.Incomplete != ""}
	var scratch []byte
	for i, vertex := range dag.Vertices {
		step := &plan.Steps[i]
		step.Excluded = selection.Excludes(vertex.Resource)
		if step.Unit = unitOf[vertex.Resource]; step.Unit == nil {
			continue
		}
		if step.Noop, err = vertex.Resource.Params.Bool("noop", selection.Noop); err != nil {
			return nil, vertex.Resource.Errorf("%w", err)
		}
		if step.Unit.Traits.Aggregates {
			step.Withheld = selection.Incomplete
		}
		if selection.OneOff {
			continue
		}
		scratch = appendEssence(scratch[:0], step.Unit)
		step.Fingerprint, step.Unit.Context = fingerprint(scratch), ""
	}
	return plan, nil
}

// roomForAutomatic returns an empty list that can hold the units' relationships. It refuses a catalog
// whose relationships, which may be as many as the square of its resources, would not fit in memory.
func roomForAutomatic(index *graph.Index, units []resource.Unit) ([]graph.Dependency, error) {
	const bytesEach = 200 // in the DAG and the scheduler together
	automatic, explicit := 0, 0
	for i := range units {
		automatic += len(units[i].Automatic)
	}
	for _, r := range index.Catalog.Resources {
		for _, name := range []string{"before", "require", "notify", "subscribe"} {
			targets, _ := r.Params.Get(name).(graph.Array)
			explicit += len(targets)
		}
	}
	if err := memory.Reserve(uint64(automatic+explicit) * bytesEach); err != nil {
		return nil, fmt.Errorf("the catalog has %d relationships, and %w", automatic+explicit, err)
	}
	return make([]graph.Dependency, 0, automatic), nil
}

// Enforces reports whether any resource of the plan may change the machine.
func Enforces(plan *sched.Plan) bool {
	return slices.ContainsFunc(plan.Steps, func(step sched.Step) bool { return step.Unit != nil && !step.Noop && !step.Excluded })
}

// Excludes reports whether the tags keep a resource from being applied.
func (s Selection) Excludes(r *graph.Resource) bool {
	hasTag := func(tag string) bool {
		return slices.ContainsFunc(r.Tags, func(own string) bool { return strings.EqualFold(own, tag) })
	}
	return len(s.Tags) > 0 && !slices.ContainsFunc(s.Tags, hasTag) || slices.ContainsFunc(s.SkipTags, hasTag)
}

func fingerprint(essence []byte) string {
	sum := sha256.Sum256(essence)
	return base64.RawStdEncoding.EncodeToString(sum[:18])
}

// appendEssence appends all that makes a unit what it is. Metaparameters are the engine's own concern,
// so a new relationship or tag replaces nothing and repeats no command.
func appendEssence(out []byte, unit *resource.Unit) []byte {
	params := slices.DeleteFunc(slices.Clone(unit.Declaration.Params), func(p graph.Param) bool {
		return graph.IsMetaparameter(p.Name) && p.Name != "audit"
	})
	slices.SortFunc(params, func(a, b graph.Param) int { return strings.Compare(a.Name, b.Name) })
	for _, param := range params {
		out = graph.AppendValue(append(append(out, param.Name...), '='), param.Value)
	}
	return append(append(out, '\n'), unit.Context...)
}
