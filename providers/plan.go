package providers

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/concat"
	"github.com/tautcm/taut/providers/internal/fallback"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/internal/schedule"
	"github.com/tautcm/taut/providers/resource"
)

// mostErrors keeps a mistake that is repeated in a loop from filling the screen.
const mostErrors = 10

// Prepare validates a catalog and returns a unit for each resource that is not a container, in manifest
// order. It changes nothing on the machine, and nothing for running resources until Commit.
func (r *Registry) Prepare(ctx context.Context, site *Site) ([]resource.Unit, error) {
	declarations := applied(site)
	results := r.prepareAll(ctx, site, declarations)
	for i, declaration := range declarations {
		if results[i].Err == nil && !site.IgnoreSchedules {
			results[i].Unit.Schedule, results[i].Err = schedule.Of(site, declaration)
		}
	}
	units, err := assemble(declarations, results)
	points := mountPoints(site)
	for i := range units {
		points.mark(&units[i])
	}
	return units, err
}

// applied lists the declarations that are not containers.
func applied(site *Site) []*graph.Resource {
	return slices.DeleteFunc(slices.Clone(site.Catalog.Resources), site.IsContainer)
}

// prepareOne prepares a declaration with as few others as its provider needs to see: those of its type,
// or for the fallback the whole catalog.
func (r *Registry) prepareOne(ctx context.Context, site *Site, declaration *graph.Resource) kit.Prepared {
	sameType := site.OfType(declaration.Ref.Type)
	result := r.prepareNatively(ctx, site, sameType)[slices.Index(sameType, declaration)]
	if !isUnsupported(result.Err) {
		return result
	}
	declarations := applied(site)
	return r.prepareAll(ctx, site, declarations)[slices.Index(declarations, declaration)]
}

func (r *Registry) prepareAll(ctx context.Context, site *Site, declarations []*graph.Resource) []kit.Prepared {
	results := r.prepareNatively(ctx, site, declarations)
	var leftToPuppet []int
	for i := range results {
		if isUnsupported(results[i].Err) {
			leftToPuppet = append(leftToPuppet, i)
		}
	}
	// Committing a catalog with nothing for the fallback ends its process.
	if len(leftToPuppet) > 0 || site.Commitment != nil && !site.Late {
		prepareAt(ctx, r.fallback, site, declarations, leftToPuppet, results)
	}
	return results
}

// prepareNatively gives a *kit.UnsupportedError for each declaration that needs the fallback.
func (r *Registry) prepareNatively(ctx context.Context, site *Site, declarations []*graph.Resource) []kit.Prepared {
	results := make([]kit.Prepared, len(declarations))
	entangled, shared := fallback.Entangled(site), concat.SharedFiles(site)
	placesByType := map[string][]int{}
	for i, declaration := range declarations {
		err := cmp.Or(checkNoop(declaration), refuseCollectedLines(declaration), r.admit(site, declaration))
		if err == nil && entangled[declaration] {
			err = kit.Unsupported("a resource that a Ruby type rewrites")
		}
		typeName := declaration.Ref.Type
		if shared[declaration] != nil && (err == nil || isUnsupported(err)) {
			typeName, err = "Concat_file", nil
		}
		if results[i].Err = err; err == nil {
			placesByType[typeName] = append(placesByType[typeName], i)
		}
	}
	for typeName, places := range placesByType {
		prepareAt(ctx, r.native[typeName], site, declarations, places, results)
	}
	for i, declaration := range declarations {
		// An export is refused instead, and so keeps its last good value.
		if flaw, alone := errors.AsType[*kit.ResourceError](results[i].Err); alone && declaration.Origin == nil {
			results[i] = kit.Prepared{Unit: kit.Failing(flaw)}
		}
	}
	return results
}

// prepareAt has one provider fill in the results for the declarations at some places.
func prepareAt(ctx context.Context, provider kit.Provider, site *Site, declarations []*graph.Resource, places []int, results []kit.Prepared) {
	chosen := make([]*graph.Resource, len(places))
	for i, place := range places {
		chosen[i] = declarations[place]
	}
	for i, result := range provider.Prepare(ctx, site, chosen) {
		results[places[i]] = result
	}
}

func isUnsupported(err error) bool {
	_, ok := errors.AsType[*kit.UnsupportedError](err)
	return ok
}

func checkNoop(declaration *graph.Resource) error {
	_, err := kit.Flag(declaration.Params, "noop", false)
	return err
}

func checkLoglevel(declaration *graph.Resource) error {
	_, err := kit.Choice(declaration.Params, "loglevel", "notice",
		"debug", "verbose", "info", "notice", "warning", "err", "alert", "emerg", "crit")
	return err
}

func assemble(declarations []*graph.Resource, results []kit.Prepared) ([]resource.Unit, error) {
	units := make([]resource.Unit, len(declarations))
	var errs []error
	for i, declaration := range declarations {
		if results[i].Err != nil {
			errs = append(errs, declaration.Errorf("%w", results[i].Err))
			continue
		}
		units[i] = results[i].Unit
		units[i].Declaration = declaration
		if units[i].Identity == "" {
			units[i].Identity = defaultIdentity(declaration)
		}
	}
	return units, graph.JoinFailures(errs, mostErrors)
}

// defaultIdentity is the title where two resources may share a name, as two execs share a command.
func defaultIdentity(declaration *graph.Resource) string {
	if schema, ok := graph.Builtin(declaration.Ref.Type); ok && !schema.Isomorphic {
		return declaration.Ref.String()
	}
	return graph.Ref{Type: declaration.Ref.Type, Title: declaration.Name()}.String()
}
