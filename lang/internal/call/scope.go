package call

import (
	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/lang/internal/value"
)

// A Scope is a Context with all else that Ruby code can ask of Puppet's scope, compiler and catalog.
// The evaluator's Context is always one.
type Scope interface {
	Context
	Variables
	Catalog

	// Key is equal for every Context of one scope.
	Key() any
	// Related returns another scope, with the same position, or nil if there is none.
	Related(relation Relation) Scope
	// ClassScope returns nil for a class that has not been evaluated.
	ClassScope(name string) Scope
	// Resource is the class, node or instance of a defined type that the scope belongs to.
	Resource() Resource
	// Defaults returns the resource defaults that are in force for a type, such as "File".
	Defaults(typeName string) *value.Hash
	// Stack lists the places of the calls that are under way, the innermost first.
	Stack() []graph.Position

	HasFunction(name string) bool
	// Definition finds a class or a defined type. It returns nil if there is none.
	Definition(name string) (*Definition, error)
	HasResourceType(name string) (bool, error)
	// ResolveTypeWith is ResolveType with more aliases in sight.
	ResolveTypeWith(source string, aliases map[string]value.Type) (value.Type, error)
	// Node gives the node's name, and the classes that a classifier chose for it.
	NodeName() string
	NodeClasses() *value.Hash
}

// A Relation leads from one scope to another.
type Relation string

// The relations, by Puppet's names for them.
const (
	TopScope       Relation = "topscope"
	GlobalScope    Relation = "find_global_scope" // the node's, or else the top scope
	ParentScope    Relation = "parent"            // the one that gives resource defaults
	InheritedScope Relation = "inherited_scope"
	EnclosingScope Relation = "enclosing_scope"
)

// Variables is the part of a Scope that reads and sets variables.
type Variables interface {
	// Fact reads one fact without running every custom one.
	Fact(name string) (v value.Value, found bool)
	// VariableNames lists the unqualified names that are visible, facts aside.
	VariableNames() []string
	// LocalNames lists those that this scope itself has set.
	LocalNames() []string
	// NodeVariables are the top scope's variables that a classifier gave.
	NodeVariables() *value.Hash
	// HasVariable is defined('$name').
	HasVariable(name string) bool
	// IsBound reports whether assigning the name here would fail because it is taken.
	IsBound(name string) bool
	SetVariable(name string, v value.Value) error
	// WithVariables runs work with more variables set, as the body of a lambda runs.
	WithVariables(variables *value.Hash, work func() error) error

	// ApplyChange makes every variable, parameter and resource default of the compile show a change.
	ApplyChange(change *Change) error
	// ReplaceVariable follows a change to a value that has no Identity, such as a string. It reaches only the
	// variable, and the parameter of the class or defined type that the variable came from.
	ReplaceVariable(name string, v value.Value) error
}

// Catalog is the part of a Scope that reads and changes what has been declared.
type Catalog interface {
	Classes() []string
	AddClass(name string)
	CatalogTags() []string
	TagCatalog(tags value.Array) error
	AllResources() []Resource
	// FindResource returns nil if there is no such resource.
	FindResource(ref graph.Ref) Resource
	// ScopeOf is the scope that declared a resource, or nil.
	ScopeOf(r Resource) Scope
	// TitleAttributes are those that a resource's title implies, such as a file's path.
	TitleAttributes(r Resource) (*value.Hash, error)
	Declare(ref graph.Ref, parameters *value.Hash, virtual, exported bool) (Resource, error)
	Remove(r Resource) error
	Contain(container, member Resource)
	SetParameter(r Resource, name string, v value.Value) error
	DeleteParameter(r Resource, name string)
	TagResource(r Resource, tags value.Array) error
}

// A Resource is one declaration. Two are the same declaration if they are equal.
type Resource interface {
	Reference() graph.Ref
	// Parameter is nil for one that is not set.
	Parameter(name string) value.Value
	Parameters() *value.Hash
	State() ResourceState
}

// ResourceState is what a Resource is like at one moment, apart from its parameters.
type ResourceState struct {
	Position                     graph.Position
	Virtual, Exported, Evaluated bool
	Tags                         []string
	// Definition gives the body of a class, node or instance. It is nil for other resources.
	Definition *Definition
}

// A Definition describes a class, a defined type or a node.
type Definition struct {
	// Kind is Puppet's word for it: hostclass, definition or node.
	Kind                 string
	Name, Module, Parent string
	Position             graph.Position
}

// A TypedLambda is a Lambda that is written in Puppet.
type TypedLambda interface {
	Lambda
	// Parameters gives each parameter's name and type.
	Parameters() (names []string, types []value.Type, err error)
}

// A Jump is the error that return() raises on its way out of a Lambda.
type Jump interface {
	error
	IsJump()
}

// DataTypes are the data types that modules define in Ruby.
type DataTypes interface {
	// Interface returns the entries of a type's definition as Puppet source, without the braces.
	Interface(ctx Context, name string) (source string, found bool, err error)
	// Initialize runs an instance through the type's Ruby class, which may check or change its attributes.
	Initialize(ctx Context, object value.Value) (value.Value, error)
	// CallMethod runs a function that the type declares, or reads an attribute.
	CallMethod(c *Call, object value.Value, name string) (v value.Value, known bool, err error)
}
