// Package functions holds the core functions of the Puppet language that need nothing of the evaluator
// beyond a call.Context.
package functions

import (
	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/value"
)

// Core is every function of this package, by name.
var Core = call.Join(iteration, collections, ordering, text, patterns, numbers, types, control, files, digests)

// Short names for the types in signatures.
var (
	anything   = value.Any
	str        = value.StringType
	integer    = value.IntegerType
	numeric    = value.NumericType
	boolean    = value.BooleanType
	array      = value.ArrayType
	hash       = value.HashType
	collection = value.CollectionType
	iterable   = value.IterableType
	positive   = value.IntegerFrom(1)
)

// throughBlock gives the block's result for v, or v itself if there is no block.
func throughBlock(c *call.Call, v value.Value) (value.Value, error) {
	if c.Block == nil {
		return v, nil
	}
	return c.Block.Call(v)
}

// warnOnce reports a deprecated use once a compile.
func warnOnce(c *call.Call, message string) {
	if c.Once(message) {
		c.Log(call.Warning, message)
	}
}

// isPuppet8 reports whether the compile follows Puppet 8, where some functions take more.
func isPuppet8(c *call.Call) bool {
	versioned, ok := c.Context.(interface{ MajorVersion() int })
	return ok && versioned.MajorVersion() >= 8
}
