package graph

import "slices"

// A Schema describes a resource type that a provider implements, in Go or in Ruby.
type Schema struct {
	// Name is the type as a declaration spells it: "file".
	Name string `json:"name"`
	Doc  string `json:"doc,omitempty"`
	// Module is where Puppet gets a native type from. It is empty for Puppet's core types.
	Module string `json:"module,omitempty"`
	// Watches says, for the docs, what the native provider watches.
	Watches string `json:"watches,omitempty"`
	// Attributes leaves out the metaparameters.
	Attributes []Attribute `json:"attributes"`
	// Namevars make up the uniqueness key. The first is the one that the title gives.
	Namevars []string `json:"namevars"`
	// Isomorphic types allow one resource for each uniqueness key. Exec is not one.
	Isomorphic bool `json:"isomorphic"`
	// TitlePatterns split a title into attributes. With none, the title is the first namevar.
	TitlePatterns []TitlePattern `json:"title_patterns,omitempty"`
}

// An Attribute is a parameter or property of a type.
type Attribute struct {
	Name string `json:"name"`
	Doc  string `json:"doc,omitempty"`
	// Fallback marks an attribute that the native provider leaves to Puppet.
	Fallback bool `json:"fallback,omitempty"`
	// Since is the release of the type's module, or of Puppet, that added the attribute. It is empty if
	// every release that taut stands in for has it.
	Since string `json:"since,omitempty"`
}

// A TitlePattern is a Ruby regular expression whose groups give the named attributes.
type TitlePattern struct {
	Pattern    string   `json:"pattern"`
	Attributes []string `json:"attributes"`
}

// Metaparameters lists the attributes that every type has.
func Metaparameters() []string {
	return []string{"alias", "audit", "before", "loglevel", "noop", "notify", "require", "schedule", "stage", "subscribe", "tag"}
}

// IsMetaparameter reports whether every type has an attribute of this name.
func IsMetaparameter(name string) bool { return slices.Contains(Metaparameters(), name) }

// Attribute finds one of the type's own attributes.
func (s *Schema) Attribute(name string) (Attribute, bool) {
	for _, attribute := range s.Attributes {
		if attribute.Name == name {
			return attribute, true
		}
	}
	return Attribute{}, false
}

// Accepts reports whether a resource of this type may have the attribute. As in Puppet, "name"
// always stands for the namevar.
func (s *Schema) Accepts(name string) bool {
	_, own := s.Attribute(name)
	return own || name == "name" || IsMetaparameter(name)
}
