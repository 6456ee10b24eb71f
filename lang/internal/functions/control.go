package functions

import (
	"errors"
	"strings"

	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/value"
)

var control = call.Registry{
	"with": call.Takes().Rest(anything).Block(0, call.Unlimited).Does(func(c *call.Call) (value.Value, error) {
		return c.Block.Call(c.Args...)
	}),
	"then": call.Takes(anything).Block(1, 1).Does(func(c *call.Call) (value.Value, error) {
		if c.Args[0] == nil {
			return nil, nil
		}
		return c.Block.Call(c.Args[0])
	}),
	"lest": call.Takes(anything).Block(0, 0).Does(func(c *call.Call) (value.Value, error) {
		if c.Args[0] != nil {
			return c.Args[0], nil
		}
		return c.Block.Call()
	}),
	"call": call.Overloads(
		call.Takes(str).Rest(anything).MaybeBlock(0, call.Unlimited).Runs(func(c *call.Call) (value.Value, error) {
			return c.Invoke(c.Text(0), c.Args[1:], c.Block)
		}),
		call.Takes(value.DeferredType).Runs(func(c *call.Call) (value.Value, error) { return resolve(c, c.Args[0]) }),
	),
	"fail": call.Legacy(func(c *call.Call) (value.Value, error) {
		return nil, errors.New(words(referencesAsText(c.Args), value.RubyString))
	}),
	"debug":   logAt("debug"),
	"info":    logAt("info"),
	"notice":  logAt("notice"),
	"warning": logAt("warning"),
	"err":     logAt("err"),
	"alert":   logAt("alert"),
	"crit":    logAt("crit"),
	"emerg":   logAt("emerg"),
	"import":  refuse("is no longer part of the language; put classes in modules, and node definitions in the manifests folder"),
}

func refuse(reason string) call.Function {
	return func(*call.Call) (value.Value, error) { return nil, errors.New(reason) }
}

func words(values value.Array, show func(value.Value) string) string {
	var out value.TextBuilder
	for i, v := range values {
		if i > 0 {
			out.Add(" ")
		}
		out.Add(show(v))
	}
	return out.String()
}

func logAt(level call.Level) call.Function {
	return call.Takes().Rest(anything).Does(func(c *call.Call) (value.Value, error) {
		c.Log(level, words(c.Args, value.ToString))
		return nil, nil
	})
}

// resolve makes the calls that v defers, the innermost first.
func resolve(c *call.Call, v value.Value) (_ value.Value, err error) {
	switch v := v.(type) {
	case value.Binary:
		return value.String(v), nil
	case value.Sensitive:
		inner, err := resolve(c, v.Value)
		return value.Sensitive{Value: inner}, err
	case value.Array:
		items := make(value.Array, len(v))
		for i := 0; i < len(v) && err == nil; i++ {
			items[i], err = resolve(c, v[i])
		}
		return items, err
	case *value.Hash:
		resolved := v.Clone()
		for key, item := range v.All() {
			if item, err = resolve(c, item); err != nil {
				return nil, err
			}
			resolved.Set(key, item)
		}
		return resolved, nil
	case value.Deferred:
		args, err := resolve(c, v.Arguments)
		if err != nil {
			return nil, err
		}
		if name, isVariable := strings.CutPrefix(v.Name, "$"); isVariable {
			data, _ := c.Variable("::" + name)
			return dig(data, value.Splat(args))
		}
		return c.Invoke(v.Name, value.Splat(args), nil)
	}
	return v, nil
}
