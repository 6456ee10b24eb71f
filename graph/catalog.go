package graph

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// MaxResources is the most that one catalog may hold.
const MaxResources = 1_000_000

// A Catalog is everything that one node should be. Once built, it is only read.
type Catalog struct {
	Name        string
	Version     string
	Environment string
	Tags        []string
	Classes     []string
	// Resources are what the node applies, containers included, in manifest order.
	Resources []*Resource
	Edges     []Containment
	// Inclusions pair each class with all that asked for it, first or not. They order nothing, and a
	// catalog from Puppet has none.
	Inclusions []Containment
	// Exports are what the node offers to other nodes.
	Exports []*Resource
	// Types is nil until it has been settled. It is no part of the catalog's JSON, since it describes
	// the modules of the node that applies the catalog.
	Types Types
}

// Containment says that a stage, class, node or defined type holds a resource.
type Containment struct{ Container, Member Ref }

// Kind tells what implements a resource's type. The values are those of Puppet's catalog JSON.
type Kind string

// A catalog from an older Puppet has no kinds at all.
const (
	KindBuiltin Kind = "compilable_type" // a provider, in Go or in Ruby
	KindDefined Kind = "defined_type"
	KindClass   Kind = "class"
	KindUnknown Kind = "unknown"
)

// A Resource is one declaration in a catalog.
type Resource struct {
	Ref      Ref
	Kind     Kind
	Params   Params
	Tags     []string
	Exported bool
	Position Position
	// Origin is set on a resource that was collected from another node. In a compile, each export has
	// its own, which the resources that it brings share.
	Origin *Origin
}

// Params are a resource's attributes in declaration order. None is undef, and those that Puppet's
// JSON lists under sensitive_parameters are wrapped in Sensitive.
type Params []Param

// A Param is one attribute and its value.
type Param struct {
	Name  string
	Value Value
}

// Get returns an attribute's value, or nil.
func (p Params) Get(name string) Value {
	for i := range p {
		if p[i].Name == name {
			return p[i].Value
		}
	}
	return nil
}

// Has reports whether the attribute is set.
func (p Params) Has(name string) bool { return p.Get(name) != nil }

// Text returns an attribute as by Text: Sensitive revealed, and empty if it is not set.
func (p Params) Text(name string) string { return Text(p.Get(name)) }

// Texts returns an attribute that may be one value or nested arrays as a flat list.
func (p Params) Texts(name string) []string { return texts(p.Get(name)) }

// Bool reads true, false, yes or no in any spelling, or returns fallback if the attribute is not set.
func (p Params) Bool(name string, fallback bool) (bool, error) {
	v := p.Get(name)
	if v == nil {
		return fallback, nil
	}
	switch strings.ToLower(Text(v)) {
	case "true", "yes":
		return true, nil
	case "false", "no":
		return false, nil
	}
	return false, fmt.Errorf("%s must be true or false, not %s", name, Describe(v))
}

// HasSensitive reports whether any attribute holds a Sensitive value.
func (p Params) HasSensitive() bool {
	return slices.ContainsFunc(p, func(param Param) bool { return HasSensitive(param.Value) })
}

// TypeName is the resource's type as a declaration spells it: "file".
func (r *Resource) TypeName() string { return strings.ToLower(r.Ref.Type) }

// Name is the value of the resource's namevar, which is its title unless an attribute says otherwise.
// A file's name has no trailing slash.
func (r *Resource) Name() string {
	namevar := "name"
	if schema, ok := Builtin(r.Ref.Type); ok && len(schema.Namevars) > 0 {
		namevar = schema.Namevars[0]
	}
	name := r.Ref.Title
	if v := r.Params.Get(namevar); v != nil {
		name = Text(v)
	} else if v := r.Params.Get("name"); v != nil {
		name = Text(v)
	}
	return canonicalName(r.Ref.Type, name)
}

func canonicalName(typeName, name string) string {
	if typeName == "File" && strings.HasPrefix(name, "/") {
		return path.Clean(name)
	}
	return name
}

// Errorf returns an error that names the resource and where it was declared. For a collected resource
// it is an *ExportError.
func (r *Resource) Errorf(format string, args ...any) error {
	err := fmt.Errorf("%s: %w", r.Ref, fmt.Errorf(format, args...))
	if r.Position.File != "" {
		err = fmt.Errorf("%s: %w", r.Position, err)
	}
	if r.Origin != nil {
		return &ExportError{r.Origin, err}
	}
	return err
}
