package lang

import (
	"context"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/lang/internal/environment"
	"github.com/tautcm/taut/lang/internal/source"
	"github.com/tautcm/taut/lang/internal/typetable"
)

// SettleTypes decides who implements each type of a catalog that was compiled elsewhere, from the modules
// that this node has. A catalog from Compile comes with its Types.
func (c *Compiler) SettleTypes(ctx context.Context, catalog *graph.Catalog, modulepath []string) (graph.Types, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	files := source.NewReader(c.cache)
	env, err := environment.Open(files, environment.Settings{ModulePath: modulepath})
	if err != nil {
		return nil, err
	}
	return c.newTypeChooser(files, c.ruby.Begin(ctx, files, env)).Table(catalog)
}

func (c *Compiler) newTypeChooser(files *source.Reader, ruby typetable.Ruby) *typetable.Chooser {
	return &typetable.Chooser{Files: files, Ruby: ruby, PuppetVersion: c.options.PuppetVersion, Log: c.log}
}
