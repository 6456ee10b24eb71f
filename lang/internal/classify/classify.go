// Package classify finds a node's classes, variables and environment, in its data or by asking a program.
package classify

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/tautcm/taut/lang/internal/datafile"
	"github.com/tautcm/taut/lang/internal/value"
)

// A Node is what a classifier says.
type Node struct {
	// Environment is "" if the classifier names none.
	Environment string
	// Classes maps each class, in order, to a hash of its parameters or to undef.
	Classes *value.Hash
	// Parameters are top-scope variables that a manifest cannot assign.
	Parameters *value.Hash
	// Bindings are top-scope variables that it can.
	Bindings []Binding
	// Unbound lists the variables of the hierarchy that neither facts nor data give.
	Unbound []string
	// Warnings name the files that mention the node, but were overruled.
	Warnings []string
	// Story tells a reader how the data led to all this.
	Story string
}

// A Binding is a value that the data gives to a variable of the hierarchy.
type Binding struct {
	Name  string
	Value value.Value
	File  string
	// Template is the level whose path the file matched, or "" if the file has a key of that name.
	Template string
}

func (b Binding) String() string {
	if b.Template != "" {
		return fmt.Sprintf("%s = %s, from the path of %s, which matches %s", b.Name, value.Describe(b.Value), b.File, b.Template)
	}
	return fmt.Sprintf("%s = %s, from the key in %s", b.Name, value.Describe(b.Value), b.File)
}

// Variables returns the values of the bindings.
func (n *Node) Variables() *value.Hash {
	variables := value.NewHash(len(n.Bindings))
	for _, b := range n.Bindings {
		variables.Set(value.String(b.Name), b.Value)
	}
	return variables
}

// Origins returns the file that bound each variable, for Hiera's Confine.
func (n *Node) Origins() map[string]string {
	origins := map[string]string{}
	for _, b := range n.Bindings {
		origins[b.Name] = b.File
	}
	return origins
}

var (
	className       = regexp.MustCompile(`\A(::)?[a-zA-Z]\w*(::\w+)*\z`)
	environmentName = regexp.MustCompile(`\A\w+\z`)
)

func (n *Node) addClass(name, parameters value.Value) error {
	if symbol, ok := name.(datafile.Symbol); ok {
		// YAML reads an unquoted ::ntp as a symbol.
		name = value.String(":" + symbol)
	}
	text, ok := name.(value.String)
	if !ok || !className.MatchString(string(text)) {
		return fmt.Errorf("%s is not the name of a class; write classes as a list, such as [ntp, profile::web]", value.Describe(name))
	}
	if parameters != nil && value.KindOf(parameters) != "Hash" {
		return fmt.Errorf("the parameters of class %s must be a hash, but are %s", text, parameters.Kind())
	}
	n.Classes.Set(value.String(strings.ToLower(strings.TrimPrefix(string(text), "::"))), parameters)
	return nil
}

func (n *Node) addClasses(list value.Value) error {
	for _, name := range value.Flatten(list) {
		if !value.Truthy(name) || name == value.String("") {
			continue
		}
		if err := n.addClass(name, nil); err != nil {
			return err
		}
	}
	return nil
}

func (n *Node) setEnvironment(name value.Value) error {
	if !value.Truthy(name) || name == value.String("") {
		return nil
	}
	if n.Environment = value.ToString(name); !environmentName.MatchString(n.Environment) {
		return fmt.Errorf("%s cannot name an environment: use only letters, digits and underscores", value.Describe(name))
	}
	return nil
}
