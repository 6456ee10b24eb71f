package functions

import (
	"errors"
	"slices"

	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/value"
)

var types = call.Registry{
	"new": call.Takes(value.TypeType).Rest(anything).MaybeBlock(1, 1).Does(func(c *call.Call) (value.Value, error) {
		target, _ := c.Args[0].(value.Type)
		if target == value.LookupContextType {
			return c.Invoke("Puppet::LookupContext.new", c.Args[1:], nil) // which Hiera provides
		}
		if len(c.Args) == 2 && target.IsInstance(c.Args[1]) && !value.NeedsConversion(target) {
			return c.Args[1], nil // Puppet skips the block too
		}
		return convert(c, target, c.Args[1:])
	}),
	"convert_to": call.Takes(anything, value.TypeType).Rest(anything).MaybeBlock(1, 1).Does(func(c *call.Call) (value.Value, error) {
		target, _ := c.Args[1].(value.Type)
		return convert(c, target, slices.Concat(c.Args[:1], c.Args[2:]))
	}),
	"type":        call.Takes(anything).Maybe(value.Enum("detailed", "reduced", "generalized")).Does(typeOf),
	"assert_type": call.Takes(value.Variant(value.TypeType, str), anything).MaybeBlock(2, 2).Does(assertType),
	"annotate": call.Overloads(
		call.Takes(annotationType, anything).MaybeBlock(0, 0).Runs(readAnnotation),
		call.Takes(annotationType, anything, value.Variant(value.Enum("clear"), hash)).Runs(setAnnotation),
		call.Takes(value.TypeOf(value.PcoreType), anything, value.HashOf(annotationType, hash)).Runs(addAnnotations),
	),
	"unwrap": call.Takes(anything).MaybeBlock(1, 1).Does(func(c *call.Call) (value.Value, error) {
		return throughBlock(c, value.Unwrap(c.Args[0]))
	}),
}

func convert(c *call.Call, target value.Type, args []value.Value) (value.Value, error) {
	converter := value.Converter{ParseType: func(source string) (value.Type, error) { return parseType(c, source) }}
	result, err := converter.New(target, args)
	if err != nil {
		return nil, err
	}
	return throughBlock(c, result)
}

func typeOf(c *call.Call) (value.Value, error) {
	switch c.Text(1) {
	case "reduced":
		return value.ReducedTypeOf(c.Args[0]), nil
	case "generalized":
		return value.Generalize(value.ReducedTypeOf(c.Args[0])), nil
	}
	return value.TypeOf(c.Args[0]), nil
}

func assertType(c *call.Call) (_ value.Value, err error) {
	wanted, isType := c.Args[0].(value.Type)
	if !isType {
		if wanted, err = c.ResolveType(c.Text(0)); err != nil {
			return nil, err
		}
	}
	switch fits, _, err := value.CaseMatch(c.Args[1], wanted); {
	case fits || err != nil:
		return c.Args[1], err
	case c.Block != nil:
		return c.Block.Call(wanted, value.TypeOf(c.Args[1]))
	}
	return nil, errors.New(value.Mismatch(wanted, c.Args[1]))
}

// parseType knows only the built-in types, as Puppet's Type.new does.
func parseType(c *call.Call, source string) (value.Type, error) {
	if parser, ok := c.Context.(interface {
		ResolveBuiltinType(source string) (value.Type, error)
	}); ok {
		return parser.ResolveBuiltinType(source)
	}
	return c.ResolveType(source)
}
