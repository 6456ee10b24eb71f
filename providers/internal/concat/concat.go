// Package concat joins fragments into files, as the types of the puppetlabs-concat module do.
package concat

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/tautcm/taut/engine/resource"
	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/file"
	"github.com/tautcm/taut/providers/internal/kit"
)

// A Provider implements concat_file and concat_fragment.
type Provider struct {
	files  *file.Provider
	warner *kit.Warner
}

// New returns the provider.
func New(settings kit.Settings) *Provider {
	return &Provider{file.New(settings), kit.NewWarner(settings.Log)}
}

// Close implements io.Closer.
func (p *Provider) Close() error { return p.files.Close() }

// Prepare implements kit.Provider.
func (p *Provider) Prepare(_ context.Context, site *kit.Site, declarations []*graph.Resource) []kit.Prepared {
	catalog := p.files.For(site)
	pool := gather(site, catalog.Sources)
	results := make([]kit.Prepared, len(declarations))
	for i, declaration := range declarations {
		if declaration.Ref.Type == "Concat_file" {
			results[i].Unit, results[i].Err = prepareFile(catalog, declaration, pool.of(declaration))
			continue
		}
		piece := pool.byDeclaration[declaration]
		if !piece.claimed {
			p.warner.Warn(declaration.Ref, "is not used: no concat has its target as a title or path")
		}
		// It is the joined file that goes to the fallback for a source that only Puppet can read.
		if !piece.isUnsupported() {
			results[i].Err = piece.err
		}
		results[i].Unit = file.Inert()
	}
	return results
}

// fileAttributes mean what they do for a file.
var fileAttributes = []string{
	"owner", "group", "mode", "backup", "replace", "validate_cmd", "show_diff", "seluser", "selrole", "seltype", "selrange",
}

func prepareFile(catalog *file.Catalog, declaration *graph.Resource, fragments []*fragment) (resource.Unit, error) {
	if other := catalog.Manager(filepath.Clean(declaration.Name())); other.Ref.Type == "File" {
		return resource.Unit{}, kit.Unsupported("sharing a path with %s", other.Ref)
	}
	params := slices.DeleteFunc(slices.Clone(declaration.Params), func(p graph.Param) bool { return !slices.Contains(fileAttributes, p.Name) })
	ensure, err := kit.Choice(declaration.Params, "ensure", "present", "present", "absent")
	if err != nil {
		return resource.Unit{}, err
	} else if ensure == "absent" {
		return catalog.Unit(declaration, append(params, graph.Param{Name: "ensure", Value: graph.String("absent")}), nil)
	}
	joined, err := newJoin(declaration.Params, fragments)
	if err != nil {
		return resource.Unit{}, err
	}
	unit, err := catalog.Unit(declaration, append(params, graph.Param{Name: "ensure", Value: graph.String("file")}), joined.generated())
	unit.Context += joined.digest()
	unit.Traits.Aggregates = true
	return unit, err
}
