package functions

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/value"
)

// A digError is a step that cannot be taken. The block of get() receives it as an Error.
type digError struct {
	message, issue string
	details        *value.Hash
}

func (e *digError) Error() string { return e.message }

func dig(data value.Value, path value.Array) (value.Value, error) {
	for i, key := range path {
		if data == nil || key == nil {
			return nil, nil
		}
		fault := func(issue, detail string, culprit value.Value, walked value.Array, problem string) error {
			details := value.HashFrom(value.String("walked_path"), walked, value.String(detail), value.ReducedTypeOf(culprit))
			return &digError{fmt.Sprintf("at %s, %s, got %s", value.Describe(walked), problem, culprit.Kind()), issue, details}
		}
		if !collection.IsInstance(data) {
			return nil, fault("EXPECTED_COLLECTION", "value_type", data, path[:i:i], "the path needs an Array or a Hash to go on")
		}
		if array.IsInstance(data) && !integer.IsInstance(key) {
			return nil, fault("EXPECTED_INTEGER_INDEX", "index_type", key, path[:i+1:i+1], "an Array needs an Integer index")
		}
		data, _ = value.Access(data, path[i:i+1])
	}
	return data, nil
}

var pathSegment = regexp.MustCompile(`^\.(?:\s*"([^"]+)"\s*|\s*'([^']+)'\s*|([^'".]+))`)

// splitPath reads a.0."b.c" as its keys and indexes.
func splitPath(dotted string) (value.Array, error) {
	value.ReserveItems(strings.Count(dotted, "."))
	var path value.Array
	for rest := "." + dotted; rest != ""; {
		parts := pathSegment.FindStringSubmatch(rest)
		if parts == nil {
			return nil, fmt.Errorf("%q is not a path such as a.0.'b.c'", dotted)
		}
		rest = rest[len(parts[0]):]
		bare := strings.TrimSpace(parts[3])
		if n, err := strconv.ParseInt(bare, 10, 64); err == nil {
			path = append(path, value.Int(n))
		} else {
			path = append(path, value.String(parts[1]+parts[2]+bare))
		}
	}
	return path, nil
}

func get(c *call.Call, data value.Value, dotted string, fallback value.Value) (value.Value, error) {
	if data != nil && dotted != "" {
		path, err := splitPath(dotted)
		if err != nil {
			return nil, err
		}
		isCollection := collection.IsInstance(data)
		data, err = dig(data, path)
		if fault, ok := errors.AsType[*digError](err); ok && c.Block != nil && isCollection {
			return c.Block.Call(value.NewError(fault.message, "SLICE_ERROR", fault.issue, fault.details))
		} else if err != nil {
			return nil, err
		}
	}
	if data == nil {
		return fallback, nil
	}
	return data, nil
}

var variableName = regexp.MustCompile(`^(?:::)?(?:[a-z]\w*::)*[a-z_]\w*$`)

func getvar(c *call.Call) (value.Value, error) {
	name, dotted, _ := strings.Cut(c.Text(0), ".")
	if !variableName.MatchString(name) {
		return nil, fmt.Errorf("%q does not start with the name of a variable, written without the $", c.Text(0))
	}
	path, _ := splitPath(dotted) // get reports a bad one
	if fact, _, _ := strings.Cut(dotted, "."); len(path) > 0 && strings.TrimPrefix(name, "::") == "facts" && variableName.MatchString(fact) {
		return get(c, c.FactsFor(fact, path[1:]...), dotted, c.Arg(1))
	}
	data, _ := c.Variable(name)
	call.UsesOnly(c.Context, data, path)
	return get(c, data, dotted, c.Arg(1))
}
