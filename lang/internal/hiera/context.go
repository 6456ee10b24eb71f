package hiera

import (
	"errors"
	"fmt"

	"github.com/tautcm/taut/internal/plural"
	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/value"
)

// A LookupContext is the last argument of a backend function.
type LookupContext struct {
	search   search
	backend  *backend
	module   string
	notFound bool
}

// errNotFound unwinds the function. It may be lost on the way, so the context keeps a flag as well.
var errNotFound = errors.New("not_found() was called outside a lookup")

// methodArity has the number of arguments that each method takes.
var methodArity = map[string]int{
	"not_found": 0, "explain": 0, "interpolate": 1, "environment_name": 0, "module_name": 0,
	"cache": 2, "cache_all": 1, "cache_has_key": 1, "cached_value": 1, "cached_entries": 0, "cached_file_data": 1,
}

func (*LookupContext) Kind() string { return "Puppet::LookupContext" }

// CacheID is the same for the contexts of one compile that share a cache.
func (lc *LookupContext) CacheID() int { return lc.backend.id }

// CallMethod runs $context.name(c.Args). known is false if there is no such method.
func (lc *LookupContext) CallMethod(c *call.Call, name string) (v value.Value, known bool, err error) {
	arity, known := methodArity[name]
	if !known {
		return nil, false, nil
	}
	if len(c.Args) != arity {
		return nil, true, fmt.Errorf("takes %s, but was given %d", plural.Count(arity, "argument"), len(c.Args))
	}
	v, err = lc.run(c, name)
	return v, true, err
}

func (lc *LookupContext) run(c *call.Call, name string) (value.Value, error) {
	cache := lc.backend.cache
	switch name {
	case "not_found":
		lc.notFound = true
		return nil, errNotFound
	case "explain":
		if lc.search.why != nil && c.Block != nil {
			text, err := c.Block.Call()
			lc.search.why.note("%s", value.ToString(text))
			return nil, err
		}
	case "interpolate":
		return lc.search.interpolate(c.Arg(0), inData)
	case "environment_name":
		return value.String(lc.search.env.Name), nil
	case "module_name":
		if lc.module != "" {
			return value.String(lc.module), nil
		}
	case "cache":
		cache.Set(c.Arg(0), c.Arg(1))
		return c.Arg(1), nil
	case "cache_all":
		lc.backend.cache = cache.Merge(c.Hash(0))
	case "cache_has_key":
		return value.Bool(cache.Has(c.Arg(0))), nil
	case "cached_value":
		v, _ := cache.Get(c.Arg(0))
		return v, nil
	case "cached_entries":
		return eachEntry(c, cache.Pairs())
	case "cached_file_data":
		data, err := lc.search.files.Read(c.Text(0))
		if err != nil || c.Block == nil {
			return value.String(data), err
		}
		return c.Block.Call(value.String(data))
	}
	return nil, nil
}

func eachEntry(c *call.Call, pairs value.Array) (value.Value, error) {
	if c.Block == nil {
		return pairs, nil
	}
	for _, pair := range pairs {
		args := value.Array{pair}
		if c.BlockTakes(2) {
			args, _ = pair.(value.Array)
		}
		if _, err := c.Block.Call(args...); err != nil {
			return nil, err
		}
	}
	return nil, nil
}
