package syntax

// A Node is an expression. In Puppet, statements and definitions are expressions too.
type Node interface{ Position() Pos }

// Literals and names.
type (
	// Undef is the keyword undef.
	Undef struct{ Pos }
	// Default is the keyword default.
	Default struct{ Pos }
	// Boolean is true or false.
	Boolean struct {
		Pos
		Value bool
	}
	// Integer is a whole number in any radix.
	Integer struct {
		Pos
		Value int64
	}
	// Float is a number with a fraction or an exponent.
	Float struct {
		Pos
		Value float64
	}
	// String is text with nothing to interpolate.
	String struct {
		Pos
		Value string
	}
	// Name is a bare word that could name a class, resource type or function.
	Name struct {
		Pos
		Value string
	}
	// TypeName is a capitalised name, without any leading "::".
	TypeName struct {
		Pos
		Value string
	}
	// Regexp is a regular expression, in Ruby's syntax.
	Regexp struct {
		Pos
		Source string
	}
	// Variable is $Name.
	Variable struct {
		Pos
		Name string
	}
	// Interpolation joins its parts as text.
	Interpolation struct {
		Pos
		Parts []Node
	}
	// Heredoc is text that must be valid in a Syntax such as json, if one is named.
	Heredoc struct {
		Pos
		Syntax string
		Text   Node
	}
	// Array is [Items].
	Array struct {
		Pos
		Items []Node
	}
	// Hash is {Entries}.
	Hash struct {
		Pos
		Entries []Pair
	}
	// A Pair is Key => Value, in a hash or a selector.
	Pair struct{ Key, Value Node }
)

// Operations.
type (
	// Group is an expression in parentheses.
	Group struct {
		Pos
		Inner Node
	}
	// Unary is Not, Minus, or Times, which unfolds an array.
	Unary struct {
		Pos
		Op      Kind
		Operand Node
	}
	// Binary is an arithmetic, comparing, matching or logical operation. Its place is the operator's.
	Binary struct {
		Pos
		Op          Kind
		Left, Right Node
	}
	// Chain is Left and Right joined by Before, Notify, Require or Subscribe.
	Chain struct {
		Pos
		Op          Kind
		Left, Right Node
	}
	// Assignment sets a Variable, or an Array of targets.
	Assignment struct {
		Pos
		Target, Value Node
	}
	// Index is Target[Keys].
	Index struct {
		Pos
		Target Node
		Keys   []Node
	}
	// Call calls a function by Name, or makes an instance of a type. A method's receiver is its first argument.
	Call struct {
		Pos
		Callee    Node
		Arguments []Node
		IsMethod  bool
		Lambda    *Lambda
	}
	// Lambda is a block with parameters.
	Lambda struct {
		Pos
		Parameters []*Parameter
		Returns    Node
		Body       []Node
	}
	// A Parameter belongs to a class, defined type, function, lambda or template.
	Parameter struct {
		Pos
		Name          string
		Type, Default Node
		TakesRest     bool
	}
	// Print adds a value to a template's output.
	Print struct {
		Pos
		Value Node
	}
)

// Conditionals.
type (
	// If is if or unless. An elsif is an If that stands alone in Else.
	If struct {
		Pos
		Unless     bool
		Test       Node
		Then, Else []Node
	}
	// Case runs the first option that matches.
	Case struct {
		Pos
		Test    Node
		Options []Option
	}
	// An Option is one branch of a Case.
	Option struct{ Patterns, Body []Node }
	// Selector is Test ? {Options}.
	Selector struct {
		Pos
		Test    Node
		Options []Pair
	}
)

// Resources.
type (
	// Resource declares resources, or classes if Type is the Name "class".
	Resource struct {
		Pos
		Type              Node
		Virtual, Exported bool
		Bodies            []Body
	}
	// A Body is one or more titles and their attributes.
	Body struct {
		Title      Node
		Attributes []Attribute
	}
	// An Attribute is Name => Value, or +> if Adds. The Name "*" takes attributes from a hash.
	Attribute struct {
		Pos
		Name  string
		Adds  bool
		Value Node
	}
	// Defaults is Type {Attributes}.
	Defaults struct {
		Pos
		Type       Node
		Attributes []Attribute
	}
	// Override is Type[title] {Attributes}.
	Override struct {
		Pos
		Target     Node
		Attributes []Attribute
	}
	// Collector is Type <| Query |> {Attributes}, or <<| |>> if Exported. Query may be nil.
	Collector struct {
		Pos
		Type       string
		Exported   bool
		Query      Node
		Attributes []Attribute
	}
)

// Definitions.
type (
	// Definition defines a class or a resource type. Name includes those of the classes around it.
	Definition struct {
		Pos
		IsClass      bool
		Name, Parent string
		Parameters   []*Parameter
		Body         []Node
	}
	// NodeDefinition is code for the machines that match: each is a String, Regexp or Default.
	NodeDefinition struct {
		Pos
		Matches []Node
		Body    []Node
	}
	// Function defines a function.
	Function struct {
		Lambda
		Name string
	}
	// TypeAlias names a type.
	TypeAlias struct {
		Pos
		Name string
		Type Node
	}
)
