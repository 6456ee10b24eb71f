package eval

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/suggest"
)

// namesOnDisk lists what could be loaded from a folder of the module that a name starts with, or of
// any module if there is no such module.
func (p *pass) namesOnDisk(folder, name string) []string {
	var names []string
	first, _, _ := strings.Cut(name, "::")
	module := p.Environment.Module(first)
	if module == nil {
		modules, _ := p.Environment.Modules()
		for _, module := range modules {
			names = append(names, module.Name+name[len(first):])
		}
		return names
	}
	dir := module.Path(folder)
	paths, _ := p.Files.Glob(dir, "**/*.pp")
	for _, path := range paths {
		relative, _ := filepath.Rel(dir, strings.TrimSuffix(path, ".pp"))
		names = append(names, module.Name+"::"+strings.ReplaceAll(relative, "/", "::"))
	}
	return names
}

func (p *pass) definedNames(classes bool) []string {
	var names []string
	for name, d := range p.definitions {
		if d.isClass == classes {
			names = append(names, name)
		}
	}
	return names
}

func (p *pass) hintOrModulePath(name string, candidates []string) string {
	if hint := suggest.Hint(name, candidates); hint != "" {
		return hint
	}
	if first, _, _ := strings.Cut(name, "::"); p.Environment.Module(first) == nil {
		return "; is its module on the module path (" + strings.Join(p.Environment.ModulePath, ":") + ")?"
	}
	return ""
}

func (p *pass) classHint(name string) string {
	if d := p.definitions[name]; d != nil {
		return "; it is a defined type, so declare it as " + name + " { 'title': }"
	}
	return p.hintOrModulePath(name, append(p.definedNames(true), p.namesOnDisk("manifests", name)...))
}

func (p *pass) resourceTypeNames(near string) []string {
	names := append(p.definedNames(false), p.namesOnDisk("manifests", near)...)
	for _, schema := range graph.Builtins() {
		names = append(names, schema.Name)
	}
	return names
}

func (p *pass) resourceTypeHint(name string) string {
	return p.hintOrModulePath(name, p.resourceTypeNames(name))
}

func (p *pass) typeHint(written string) string {
	name := strings.ToLower(written)
	names := slices.Concat(p.resourceTypeNames(name), p.namesOnDisk("types", name), slices.Collect(maps.Keys(p.aliasNodes)),
		strings.Fields("any array boolean class data enum float hash integer numeric optional pattern regexp sensitive string struct tuple undef variant"))
	for i := range names {
		names[i] = graph.Capitalize(names[i])
	}
	return suggest.Hint(written, names)
}

func (p *pass) functionHint(name string) string {
	if name == "puppetdb_query" {
		return "; name a PuppetDB in puppetdb.conf, beside puppet.conf, or use exported resources or taut::nodes()"
	}
	names := slices.AppendSeq(slices.Collect(maps.Keys(evaluatorFunctions)), maps.Keys(p.functionNodes))
	for _, registry := range p.Functions {
		names = slices.AppendSeq(names, maps.Keys(registry))
	}
	if strings.Contains(name, "::") {
		names = append(names, p.namesOnDisk("functions", name)...)
	}
	return p.hintOrModulePath(name, names)
}

func (p *pass) titleHint(ref graph.Ref) string {
	const worthSearching = 20_000
	var titles []string
	for _, r := range p.byType[ref.Type] {
		if len(titles) < worthSearching {
			titles = append(titles, r.ref.Title)
		}
	}
	return suggest.Hint(ref.Title, titles)
}
