package broker

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/tautcm/taut/internal/suggest"
)

// The YAML library would word a policy's mistakes in Go's terms, and would pass over a blank value. So
// the document's shape is checked first.

// A shapeCheck refuses a value that does not suit its key.
type shapeCheck func(key string, value *yaml.Node) error

var (
	policyKeys = map[string]shapeCheck{"version": checkNumber, "admins": checkWords, "max_size": checkGiven, "nodes": checkEntries}
	entryKeys  = map[string]shapeCheck{
		"names": checkWords, "publish": checkWords, "read": checkWords,
		"publish_types": checkTypes, "read_types": checkTypes, "max_size": checkGiven,
	}
)

func checkShape(mapping *yaml.Node, keys map[string]shapeCheck) error {
	known := slices.Sorted(maps.Keys(keys))
	if mapping = resolved(mapping); isBlank(mapping) {
		return nil
	} else if mapping.Kind != yaml.MappingNode {
		return fmt.Errorf("line %d: expected the settings %s", mapping.Line, strings.Join(known, ", "))
	}
	for pair := range slices.Chunk(mapping.Content, 2) {
		key, value := pair[0], resolved(pair[1])
		var err error
		switch check := keys[key.Value]; {
		case key.ShortTag() == "!!merge":
			err = checkMerged(pair[1], keys)
		case check == nil:
			err = fmt.Errorf("line %d: there is no setting %q here%s", key.Line, key.Value, suggest.Hint(key.Value, known))
		default:
			err = check(key.Value, value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkMerged checks what `<<` brings in. An alias is checked where its anchor is.
func checkMerged(merged *yaml.Node, keys map[string]shapeCheck) error {
	switch merged.Kind {
	case yaml.AliasNode:
		return nil
	case yaml.SequenceNode:
		return checkEach(merged, func(item *yaml.Node) error { return checkMerged(item, keys) })
	default:
		return checkShape(merged, keys)
	}
}

func checkEach(list *yaml.Node, check func(item *yaml.Node) error) error {
	for _, item := range list.Content {
		if err := check(item); err != nil {
			return err
		}
	}
	return nil
}

func checkEntries(key string, list *yaml.Node) error {
	if !isBlank(list) && list.Kind != yaml.SequenceNode {
		return fmt.Errorf("line %d: %s must be a list of entries, each starting with `- names:`", list.Line, key)
	}
	return checkEach(list, func(item *yaml.Node) error { return checkShape(item, entryKeys) })
}

func checkWords(key string, list *yaml.Node) error {
	isNested := func(item *yaml.Node) bool { return resolved(item).Kind != yaml.ScalarNode }
	if isBlank(list) || list.Kind == yaml.SequenceNode && !slices.ContainsFunc(list.Content, isNested) {
		return nil
	}
	return fmt.Errorf("line %d: %s must be a list of names, such as [one, two]", list.Line, key)
}

// checkTypes refuses a blank, which would allow all types once the last item of a list has been deleted.
func checkTypes(key string, list *yaml.Node) error {
	if isBlank(list) {
		return fmt.Errorf("line %d: %s is blank; write [] for no type, or ['*'] for all", list.Line, key)
	}
	return checkWords(key, list)
}

func checkNumber(key string, value *yaml.Node) error {
	if value.ShortTag() != "!!int" {
		return fmt.Errorf("line %d: it must say `%s: %d`", value.Line, key, policyVersion)
	}
	return nil
}

func checkGiven(key string, value *yaml.Node) error {
	if isBlank(value) {
		return fmt.Errorf("line %d: %s is blank", value.Line, key)
	}
	return nil
}

func isBlank(value *yaml.Node) bool { return value.ShortTag() == "!!null" }

func resolved(value *yaml.Node) *yaml.Node {
	if value.Kind == yaml.AliasNode {
		return value.Alias
	}
	return value
}

// explainSyntax adds the cause of the commonest mistake, a pattern that YAML takes for an alias.
func explainSyntax(err error) error {
	if text := err.Error(); strings.Contains(text, "alphabetic or numeric") || strings.Contains(text, "unknown anchor") {
		return fmt.Errorf("%w; put quotes around a name that starts with *", err)
	}
	return err
}
