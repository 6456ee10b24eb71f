package syntax

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var (
	definitionName = regexp.MustCompile(`^[a-z]\w*(?:::[a-z]\w*)*$`)
	hostName       = regexp.MustCompile(`^[-\w.]*$`)

	dataTypeNames = strings.Fields(`any array boolean collection enum float hash init integer numeric object
		optional pattern regexp runtime scalar semver semverrange sensitive string struct timespan timestamp
		tuple type typeset unit variant`)
)

// definition checks a node if it is a definition, and reports whether it was.
func (c *checker) definition(node Node, where place) bool {
	needs := func(least place, allowed string) {
		if where < least {
			refuse(node.Position(), "this definition can only stand %s", allowed)
		}
	}
	switch node := node.(type) {
	case *Definition:
		needs(inClass, "at the top of a file or directly in a class")
		checkName(node.Pos, node.Name)
		c.namedParameters(node.Parameters, true)
		inside := nested
		if node.IsClass {
			inside = inClass
		}
		c.valuelessBlock(node.Body, inside)
	case *NodeDefinition:
		needs(inClass, "at the top of a file or directly in a class")
		for _, match := range node.Matches {
			if name, ok := match.(*String); ok && !hostName.MatchString(name.Value) {
				refuse(name.Pos, "a node's name holds only letters, digits, '_', '-' and '.'")
			}
		}
		c.valuelessBlock(node.Body, nested)
	case *Function:
		needs(topLevel, "at the top of a file")
		checkName(node.Pos, node.Name)
		checkDistinct(node.Parameters)
		c.lambda(&node.Lambda)
	case *TypeAlias:
		needs(topLevel, "at the top of a file")
		if strings.HasPrefix(node.Name, "::") {
			refuse(node.Pos, "the name of a type alias cannot start with ::")
		}
		c.node(node.Type)
	default:
		return false
	}
	return true
}

func checkName(pos Pos, name string) {
	if strings.HasPrefix(name, "::") {
		refuse(pos, "the name of a definition cannot start with ::")
	}
	if !definitionName.MatchString(name) {
		refuse(pos, "%s is not a valid name; each part starts with a lower-case letter and holds letters, digits and _", name)
	}
	if slices.Contains(dataTypeNames, name) {
		refuse(pos, "%s is the name of a data type; choose another", name)
	}
}

func (c *checker) valuelessBlock(body []Node, where place) {
	c.block(body, where)
	if len(body) > 0 && hasNoEffect(body[len(body)-1]) {
		refuseUnused(body[len(body)-1])
	}
}

func (c *checker) lambda(lambda *Lambda) {
	outer := c.inDefault
	for _, parameter := range lambda.Parameters {
		c.parameter(parameter)
	}
	c.inDefault = false
	c.node(lambda.Returns)
	c.block(lambda.Body, nested)
	c.inDefault = outer
}

func (c *checker) namedParameters(parameters []*Parameter, hasTitle bool) {
	checkDistinct(parameters)
	for _, parameter := range parameters {
		if parameter.TakesRest {
			refuse(parameter.Pos, "only a function or a lambda can take the remaining arguments with *")
		}
		if hasTitle && (parameter.Name == "name" || parameter.Name == "title") {
			refuse(parameter.Pos, "$%s is set automatically, and cannot be a parameter", parameter.Name)
		}
		c.parameter(parameter)
	}
}

func (c *checker) parameter(parameter *Parameter) {
	if name := parameter.Name; name == "" || !isLower(name[0]) && name[0] != '_' || strings.Contains(name, ":") {
		refuse(parameter.Pos, "$%s is not a valid parameter; a name starts with a lower-case letter or _, and has no ::", name)
	}
	c.node(parameter.Type)
	c.inDefault = true
	c.node(parameter.Default)
	c.inDefault = false
}

func checkDistinct(parameters []*Parameter) {
	seen := make(map[string]bool, len(parameters))
	for _, parameter := range parameters {
		if seen[parameter.Name] {
			refuse(parameter.Pos, "there is already a parameter $%s", parameter.Name)
		}
		seen[parameter.Name] = true
	}
}

// CheckEmbedded checks a heredoc's text against the syntax that it names. Of a name such as
// "schema+json", the last known part counts; an unknown syntax accepts anything.
func CheckEmbedded(syntaxName, text string) error {
	var err error
	switch syntaxName = syntaxName[strings.LastIndexByte(syntaxName, '+')+1:]; syntaxName {
	case "json":
		err = json.Unmarshal([]byte(text), new(json.RawMessage))
	case "base64":
		_, err = base64.StdEncoding.Strict().DecodeString(strings.Join(strings.Fields(text), ""))
	case "pp":
		_, err = Parse("heredoc", text)
	case "epp":
		_, err = ParseTemplate("heredoc", text)
	}
	if inner, ok := errors.AsType[*Error](err); ok {
		err = inner.Err
	}
	if err != nil {
		return fmt.Errorf("this heredoc is not valid %s: %w", syntaxName, err)
	}
	return nil
}
