// Package typetable settles who implements each resource type: a native provider, a module's Ruby, or a
// defined type.
//
// Puppet's core types are always native. A type that Puppet gets from a module is native only if the
// module is absent, or if its files for that type are those of a release that the native provider was
// compared with. Any other copy, patched, newer or unrelated, could give any attribute another meaning,
// so all of its resources go to Ruby.
package typetable

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/rubyproc"
	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/releases"
	"github.com/tautcm/taut/lang/internal/source"
)

// Ruby is the resource types that modules write in Ruby.
type Ruby interface {
	// TypeFile returns the file that defines a type, or "".
	TypeFile(name string) (string, error)
	// ProviderFiles lists a type's providers in every module.
	ProviderFiles(name string) ([]string, error)
	// Schema loads a type. It returns nil if no module defines it.
	Schema(name string) (*graph.Schema, error)
}

// A Chooser serves one compile, or one catalog that was compiled elsewhere. It decides each type once.
type Chooser struct {
	Files *source.Reader
	Ruby  Ruby
	// PuppetVersion is 7 or 8.
	PuppetVersion int
	Log           func(level call.Level, message string)

	choices map[string]choice
}

type choice struct {
	graph.Implementation
	// reason completes "the type is native" or "the type runs in Ruby", for the log.
	reason string
}

// Installed returns the schema of a core type, or of a type that a module writes in Ruby, or else nil.
func (c *Chooser) Installed(name string) (*graph.Schema, error) {
	chosen, err := c.choose(name)
	switch {
	case err != nil:
		return nil, err
	case chosen.By == graph.ByRuby:
		return c.Ruby.Schema(name)
	case chosen.Release == "":
		return nil, nil
	}
	schema, _ := graph.Builtin(name)
	return schema.InRelease(chosen.Release), nil
}

// Table settles every type that a catalog uses.
func (c *Chooser) Table(catalog *graph.Catalog) (graph.Types, error) {
	table := graph.Types{}
	for _, r := range catalog.Resources {
		if r.Kind == graph.KindDefined || strings.Contains(r.Ref.Type, "::") {
			table[r.Ref.Type] = graph.Implementation{By: graph.ByDefined}
		}
	}
	for _, r := range catalog.Resources {
		for _, typeName := range graph.TypesUsedBy(r) {
			if _, isSettled := table[typeName]; isSettled || typeName == "Class" || typeName == "Node" {
				continue
			}
			name := strings.ToLower(typeName)
			chosen, err := c.choose(name)
			if err != nil {
				return nil, r.Errorf("%w", err)
			}
			table[typeName] = chosen.Implementation
			if chosen.reason != "" {
				c.Log(call.Debug, fmt.Sprintf("the type %s %s", name, chosen.reason))
			}
		}
	}
	for typeName, implementation := range table {
		if _, isBuiltin := graph.Builtin(typeName); isBuiltin && implementation.By == graph.ByDefined {
			c.Log(call.Debug, fmt.Sprintf("the type %s is the defined type of that name", strings.ToLower(typeName)))
		}
	}
	return table, nil
}

func (c *Chooser) choose(name string) (choice, error) {
	if chosen, isDecided := c.choices[name]; isDecided {
		return chosen, nil
	}
	var chosen choice
	switch schema, isBuiltin := graph.Builtin(name); {
	case !isBuiltin:
		chosen.By = graph.ByRuby
	case schema.Module == "":
		chosen.By, chosen.Release = graph.ByNative, strconv.Itoa(c.PuppetVersion)
	default:
		var err error
		if chosen, err = c.chooseForModule(schema); err != nil {
			return chosen, err
		}
	}
	if c.choices == nil {
		c.choices = map[string]choice{}
	}
	for _, member := range group(name) {
		c.choices[member] = chosen
	}
	return chosen, nil
}

// group lists the types that have to share one implementation, because one reads the other's resources.
func group(name string) []string {
	if name == "concat_file" || name == "concat_fragment" {
		return []string{"concat_file", "concat_fragment"}
	}
	return []string{name}
}

// A typeFile is where a module defines a type.
type typeFile struct{ name, path string }

func (c *Chooser) chooseForModule(schema *graph.Schema) (choice, error) {
	var typeFiles []typeFile
	var used []string // all that Puppet would load for these types by name
	for _, name := range group(schema.Name) {
		path, err := c.Ruby.TypeFile(name)
		if err != nil {
			return choice{}, err
		}
		if path == "" {
			continue
		}
		providers, err := c.Ruby.ProviderFiles(name)
		if err != nil {
			return choice{}, err
		}
		typeFiles = append(typeFiles, typeFile{name, path})
		used = append(append(used, path), providers...)
	}
	if len(typeFiles) == 0 {
		return native("", "no module defines it"), nil
	}
	first := typeFiles[0]
	entry, lib, isKnown := releases.Known().Match(c.Files, releases.Type, first.name, first.path)
	if !isKnown {
		return c.leaveToModule(schema, first, "its code in "+moduleDir(first.path)+" is not that of a known release")
	}
	for _, path := range used {
		if !slices.Contains(entry.Files, strings.TrimPrefix(path, lib+"/")) {
			return c.leaveToModule(schema, first, path+" is no part of a known release")
		}
	}
	return native(entry.Release, fmt.Sprintf("its code is that of %s %s", schema.Module, entry.Release)), nil
}

func native(release, why string) choice {
	return choice{graph.Implementation{By: graph.ByNative, Release: release}, "is native: " + why}
}

var versionNumber = regexp.MustCompile(`^\d+\.\d+\.\d+`)

// leaveToModule chooses Ruby. Only where that cannot run, and the module passes for the usual one, does
// the native provider stand in, as the release that the module claims to be.
func (c *Chooser) leaveToModule(schema *graph.Schema, file typeFile, why string) (choice, error) {
	inRuby := choice{graph.Implementation{By: graph.ByRuby}, "runs in Ruby: " + why}
	metadata := releases.ReadMetadata(c.Files, moduleDir(file.path))
	isUsualModule := metadata.Name == "puppetlabs-"+schema.Module ||
		metadata.Name == "" && filepath.Base(moduleDir(file.path)) == schema.Module
	if !isUsualModule {
		return inRuby, nil
	}
	// Any other failure to load the type is reported where it is used.
	_, err := c.Ruby.Schema(file.name)
	if _, isMissing := errors.AsType[*rubyproc.MissingError](err); !isMissing {
		return inRuby, nil
	}
	c.Log(call.Warning, fmt.Sprintf("taut's own %s stands in for the module's, since Puppet's Ruby is not installed, "+
		"and may give another result: %s", schema.Name, why))
	return native(versionNumber.FindString(metadata.Version), "Puppet's Ruby is not installed"), nil
}

// moduleDir climbs from lib/puppet/type/NAME.rb.
func moduleDir(typePath string) string { return filepath.Join(typePath, "../../../..") }
