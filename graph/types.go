package graph

import (
	"slices"
	"strconv"
	"strings"
)

// Types says who implements each resource type of one catalog. It is settled once, so that the compiler
// and the providers cannot disagree. Its keys are spelt as in a reference: "Concat_file".
//
// A type that it does not list is native if it is built in, and has every attribute that taut knows.
type Types map[string]Implementation

// An Implementation is the code behind one resource type.
type Implementation struct {
	By Implementer `json:"by"`
	// Release is what a native provider has to behave as: a version of the type's module, or of Puppet
	// for a core type. It is empty if the module is not installed.
	Release string `json:"release,omitempty"`
}

// An Implementer is one of the three ways to implement a resource type.
type Implementer string

// A native provider still hands the fallback any single resource that it cannot apply.
const (
	ByNative  Implementer = "native"
	ByRuby    Implementer = "ruby"
	ByDefined Implementer = "defined"
)

// Native returns the schema of a type that a native provider implements, as its release has it.
func (t Types) Native(typeName string) (*Schema, bool) {
	schema, isBuiltin := Builtin(typeName)
	implementation, isListed := t[typeName]
	switch {
	case !isBuiltin, isListed && implementation.By != ByNative:
		return nil, false
	case implementation.Release == "":
		return schema, true
	}
	return schema.InRelease(implementation.Release), true
}

// AtLeast reports whether a type has to behave as this release or a later one does. It is false for a
// type whose module is not installed.
func (t Types) AtLeast(typeName, release string) bool {
	own := t[typeName].Release
	return own != "" && CompareReleases(own, release) >= 0
}

// Before reports whether a type has to behave as a release older than this one does. It is false for a
// type whose module is not installed.
func (t Types) Before(typeName, release string) bool {
	own := t[typeName].Release
	return own != "" && CompareReleases(own, release) < 0
}

// InRelease returns the schema without the attributes that later releases added.
func (s *Schema) InRelease(release string) *Schema {
	isLater := func(attribute Attribute) bool {
		return attribute.Since != "" && CompareReleases(attribute.Since, release) > 0
	}
	if !slices.ContainsFunc(s.Attributes, isLater) {
		return s
	}
	older := *s
	older.Attributes = slices.DeleteFunc(slices.Clone(s.Attributes), isLater)
	return &older
}

// CompareReleases orders versions that are numbers with dots between them, such as "7.4.0" and "10.0.1".
func CompareReleases(a, b string) int {
	return slices.Compare(releaseNumbers(a), releaseNumbers(b))
}

func releaseNumbers(release string) []int {
	var numbers []int
	for part := range strings.SplitSeq(release, ".") {
		number, _ := strconv.Atoi(part)
		numbers = append(numbers, number)
	}
	return numbers
}

// TypesUsedBy lists the types whose code takes part in applying a resource: its own, and any that it purges.
func TypesUsedBy(r *Resource) []string {
	switch r.Ref.Type {
	case "Resources":
		return []string{r.Ref.Type, Capitalize(r.Name())}
	case "User":
		if purges, err := r.Params.Bool("purge_ssh_keys", false); purges || err != nil { // or a list of files
			return []string{r.Ref.Type, "Ssh_authorized_key"}
		}
	}
	return []string{r.Ref.Type}
}
