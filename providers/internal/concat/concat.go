// Package concat joins fragments into files, as the types of the puppetlabs-concat module do.
package concat

import (
	"context"
	"slices"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/file"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/resource"
)

// A Provider implements concat_file and concat_fragment, and takes the files of SharedFiles.
type Provider struct {
	files  *file.Provider
	warner *kit.Warner
	web    *webCheck
}

// New returns the provider.
func New(settings kit.Settings) *Provider {
	return &Provider{file.New(settings), kit.NewWarner(settings.Log), newWebCheck()}
}

// Close implements io.Closer.
func (p *Provider) Close() error {
	p.web.end()
	return p.files.Close()
}

// Prepare implements kit.Provider.
func (p *Provider) Prepare(ctx context.Context, site *kit.Site, declarations []*graph.Resource) []kit.Prepared {
	catalog := p.files.For(site)
	pool := gather(site, catalog.Sources)
	pool.pin(ctx, catalog.Sources)
	results := make([]kit.Prepared, len(declarations))
	shared := SharedFiles(site)
	for i, declaration := range declarations {
		switch declaration.Ref.Type {
		case "Concat_file":
			results[i].Unit, results[i].Err = p.prepareFile(ctx, site, catalog, declaration, pool.of(declaration))
			continue
		case "File":
			results[i].Unit, results[i].Err = prepareShared(site, declaration, shared[declaration])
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
	"selinux_ignore_defaults",
}

func (p *Provider) prepareFile(
	ctx context.Context, site *kit.Site, catalog *file.Catalog, declaration *graph.Resource, fragments []*fragment,
) (resource.Unit, error) {
	shared := sharedFile(site, declaration)
	params := fileParams(declaration, shared)
	ensuring := func(kind graph.String) graph.Params {
		return append(slices.Clip(params), graph.Param{Name: "ensure", Value: kind})
	}
	ensure, err := kit.Choice(declaration.Params, "ensure", "present", "present", "absent")
	if err != nil {
		return resource.Unit{}, err
	} else if ensure == "absent" {
		return catalog.Unit(ctx, declaration, ensuring("absent"), nil)
	}
	joined, err := newJoin(declaration.Params, fragments)
	if err != nil {
		return resource.Unit{}, err
	}
	if joined.format != "plain" && site.Catalog.Types.Before("Concat_file", "7.0.2") {
		return resource.Unit{}, kit.Unsupported("merging data as concat did before 7.0.2")
	}
	validate := catalog.Validator(declaration.Name(), params, joined.sensitive)
	if validate != nil && !joined.mayVet(site, declaration) {
		validate = nil
	}
	if err := joined.check(ctx, catalog, p.web, validate); err != nil {
		return resource.Unit{}, err
	}
	isLeftOut, err := joined.isLeftOut(declaration.Params)
	if err != nil {
		return resource.Unit{}, err
	}
	var unit resource.Unit
	if isLeftOut {
		unit, err = catalog.Unit(ctx, declaration, ensuring("absent"), nil)
	} else {
		unit, err = catalog.Unit(ctx, declaration, ensuring("file"), joined.generated())
	}
	unit.Context += joined.digest()
	if shared != nil {
		unit.Context += string(graph.AppendResource(nil, &graph.Resource{Params: params}))
	}
	unit.Traits.Aggregates = true
	return unit, err
}
