package hiera

import (
	"errors"
	"fmt"

	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/source"
	"github.com/tautcm/taut/lang/internal/value"
)

// A LookupContext is the last argument of a backend function.
type LookupContext struct {
	hiera    *Hiera
	backend  *backend
	module   string
	function string
	// during is nil for a context that code has made outside any lookup.
	during *invocation
}

// An invocation is one call of a backend function.
type invocation struct {
	search   search
	notFound bool
}

// errNotFound unwinds the function. It may be lost on the way, so the invocation keeps a flag as well.
var errNotFound = errors.New("not_found() can be called only during a lookup")

var (
	cacheKey = value.Optional(value.ScalarType)
	anything = value.Any
)

// contextMethods are the methods of the type Puppet::LookupContext, with the arguments that each takes.
var contextMethods = map[string]call.Signature{
	"not_found":        call.Takes(),
	"explain":          call.Takes().Block(0, 0),
	"interpolate":      call.Takes(anything),
	"environment_name": call.Takes(),
	"module_name":      call.Takes(),
	"cache":            call.Takes(cacheKey, anything),
	"cache_all":        call.Takes(value.HashOf(cacheKey, anything)),
	"cache_has_key":    call.Takes(cacheKey),
	"cached_value":     call.Takes(cacheKey),
	"cached_entries":   call.Takes().MaybeBlock(1, 2),
	"cached_file_data": call.Takes(value.StringType).MaybeBlock(1, 1),
}

// newContext is Puppet::LookupContext.new, with which code can call a backend function by hand.
func (h *Hiera) newContext(c *call.Call) (value.Value, error) {
	module := c.Arg(0)
	if attributes := c.Hash(0); attributes.Len() == 1 && attributes.Has(value.String("module_name")) {
		module = attributes.At("module_name")
	}
	if len(c.Args) != 1 || !value.Optional(value.NonEmptyString).IsInstance(module) {
		return nil, errors.New("a Puppet::LookupContext is made from the name of a module, or undef")
	}
	return &LookupContext{hiera: h, backend: newBackend(), module: value.ToString(module), during: h.invocation}, nil
}

func (*LookupContext) Kind() string { return "Puppet::LookupContext" }

// CacheID is the same for the contexts of one compile that share a cache.
func (lc *LookupContext) CacheID() int { return lc.backend.id }

// CallMethod runs $context.name(c.Args). known is false if there is no such method.
func (lc *LookupContext) CallMethod(c *call.Call, name string) (v value.Value, known bool, err error) {
	if name == rubyRequest {
		v, err = lc.serveRuby(c)
		return v, true, err
	}
	signature, known := contextMethods[name]
	if !known {
		return nil, false, nil
	}
	v, err = signature.Does(func(c *call.Call) (value.Value, error) { return lc.run(c, name) })(c)
	return v, true, err
}

func (lc *LookupContext) run(c *call.Call, name string) (value.Value, error) {
	switch name {
	case "environment_name":
		return value.String(lc.hiera.env.Name), nil
	case "module_name":
		if lc.module == "" {
			return nil, nil
		}
		return value.String(lc.module), nil
	case "cached_file_data":
		return lc.cachedFileData(c)
	case "cached_entries":
		return lc.cachedEntries(c)
	case "cache", "cache_all", "cache_has_key", "cached_value":
		return lc.useCache(name, c.Args...)
	}
	if lc.during == nil {
		if name == "interpolate" && isFinal(c.Arg(0)) {
			return c.Arg(0), nil
		}
		return nil, fmt.Errorf("%s() can be called only during a lookup", name)
	}
	switch s := lc.during.search; {
	case name == "not_found":
		lc.during.notFound = true
		return nil, errNotFound
	case name == "interpolate":
		s.keepsSymbols = false
		return s.interpolate(c.Arg(0), inData)
	case s.why != nil:
		text, err := c.Block.Call()
		s.why.note("%s", value.ToString(text))
		return nil, err
	}
	return nil, nil
}

func (lc *LookupContext) useCache(method string, args ...value.Value) (value.Value, error) {
	b := lc.backend
	if b.rubyCache != nil {
		return b.rubyCache.Call(value.String(method), value.Array(args))
	}
	if b.cache == nil {
		b.cache = value.NewHash(0)
	}
	switch method {
	case "cache":
		b.cache.Set(args[0], args[1])
		return args[1], nil
	case "cache_all":
		entries, _ := args[0].(*value.Hash)
		b.cache = b.cache.Merge(entries)
		return nil, nil
	case "cache_has_key":
		return value.Bool(b.cache.Has(args[0])), nil
	case "cached_value":
		v, _ := b.cache.Get(args[0])
		return v, nil
	default:
		return b.cache.Clone(), nil
	}
}

func (lc *LookupContext) cachedEntries(c *call.Call) (value.Value, error) {
	entries, err := lc.useCache("cached_entries")
	if err != nil {
		return nil, err
	}
	hash, _ := entries.(*value.Hash)
	if c.Block == nil {
		iterator, _ := value.IteratorOf(hash)
		return iterator, nil
	}
	for key, v := range hash.All() {
		args := value.Array{value.Array{key, v}}
		if c.BlockTakes(2) {
			args = value.Array{key, v}
		}
		if _, err := c.Block.Call(args...); err != nil {
			return nil, err
		}
	}
	return nil, nil
}

// cachedFileData keeps one result for each path, whichever backend asks, as Puppet does.
func (lc *LookupContext) cachedFileData(c *call.Call) (value.Value, error) {
	path := c.Text(0)
	if v, known := lc.hiera.fileData[path]; known {
		return v, nil
	}
	v, err := lc.readFile(path)
	if err == nil && c.Block != nil {
		v, err = c.Block.Call(v)
	}
	if err == nil {
		lc.hiera.fileData[path] = v
	}
	return v, err
}

func (lc *LookupContext) readFile(path string) (value.Value, error) {
	data, err := lc.hiera.files.Read(path)
	// Puppet's own backends read text. A site's own backend may read any bytes.
	if err == nil && readsThroughContext(lc.function) {
		data, err = source.Text(path, data)
	}
	return value.String(data), err
}

// readsThroughContext is true of Puppet's own backends in Ruby, which never open a data file by themselves.
func readsThroughContext(function string) bool {
	return function == "eyaml_lookup_key" || function == "hocon_data"
}

// rubyRequest is the method through which the context's Ruby half asks for what Puppet code cannot.
// No name in Puppet code can spell it.
const rubyRequest = "Ruby request"

func (lc *LookupContext) serveRuby(c *call.Call) (value.Value, error) {
	switch request := c.Text(0); request {
	case "claim_cache":
		// The side that uses the cache first holds it, and the other forwards its calls.
		if lc.backend.cache == nil {
			lc.backend.rubyCache = c.Block
		}
		return value.Bool(lc.backend.cache == nil), nil
	case "cache":
		return lc.useCache(c.Text(1), c.Array(2)...)
	case "read":
		return lc.readFile(c.Text(1))
	case "note_input":
		return nil, lc.hiera.files.Lend(c.Text(1))
	case "global_lookup":
		return lc.during.search.lookUpForClass(c.Text(1), c.Arg(2))
	default:
		return nil, fmt.Errorf("a lookup context has no request '%s'", request)
	}
}
