package value

import (
	"strings"

	"github.com/tautcm/taut/graph"
)

// A Type is a data type, which is itself a value.
type Type interface {
	Value
	// IsInstance is the =~ operator with the type on its right.
	IsInstance(v Value) bool
	// String writes the type as source code.
	String() string
}

// typeValue is embedded by every Type.
type typeValue struct{}

func (typeValue) Kind() string { return "Type" }

// A hostType is the type of a value that another package defines, known by its Kind.
type hostType struct {
	typeValue
	kind string
}

func (t hostType) IsInstance(v Value) bool { return KindOf(v) == t.kind }
func (t hostType) String() string          { return t.kind }

// A ResourceType is Resource, a resource type such as File, or a reference such as File['/etc/motd'].
// TypeName is capitalised. Title is empty unless this is a reference.
type ResourceType struct {
	typeValue
	TypeName, Title string
	hasEmptyTitle   bool // File[''] is a reference too, though to nothing

	// Module is the module whose code wrote the reference. Neither it nor Passed affects equality.
	Module string
	// Passed marks a reference that went through a resource's attribute. Puppet then writes it unquoted.
	Passed bool
}

// A ClassType is Class, or a reference such as Class['apache']. Name is in lower case, with no leading "::".
type ClassType struct {
	typeValue
	Name   string
	Passed bool // as in ResourceType
}

// Reference returns the ResourceType or ClassType for a type name and a title, which may be empty.
func Reference(typeName, title string) Type {
	typeName = graph.Capitalize(typeName)
	if typeName == "Class" {
		return ClassType{Name: strings.ToLower(strings.TrimPrefix(title, "::"))}
	}
	return ResourceType{TypeName: typeName, Title: title}
}

// AsRef returns the resource or class that v names, if v is a reference with a title.
func AsRef(v Value) (graph.Ref, bool) {
	switch v := v.(type) {
	case ResourceType:
		if v.TypeName == "Class" {
			return AsRef(Reference("class", v.Title))
		}
		return graph.Ref{Type: v.TypeName, Title: v.Title}, v.Title != "" || v.hasEmptyTitle
	case ClassType:
		return graph.NewRef("Class", v.Name), v.Name != ""
	}
	return graph.Ref{}, false
}

// IsInstance is false: a reference is a type, and the resource that it names is never a value.
func (ResourceType) IsInstance(Value) bool { return false }

// IsInstance is false, as for ResourceType.
func (ClassType) IsInstance(Value) bool { return false }

func (t ResourceType) String() string {
	switch {
	case t.TypeName == "":
		return "Resource"
	case t.Title == "" && !t.hasEmptyTitle:
		return t.TypeName
	case t.Passed:
		return t.TypeName + "[" + t.Title + "]"
	}
	return t.TypeName + "[" + quote(t.Title) + "]"
}

func (t ClassType) String() string {
	if t.Name == "" {
		return "Class"
	}
	if ref, _ := AsRef(t); t.Passed {
		return ref.String()
	}
	return "Class[" + t.Name + "]"
}
