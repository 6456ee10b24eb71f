package call

import "github.com/tautcm/taut/lang/internal/value"

// A FactNarrower is a Context that records which facts are read.
type FactNarrower interface {
	// UsesOnly says that of v, the variable or fact that was just read, only the part at the keys is used.
	UsesOnly(v value.Value, keys value.Array)
}

// UsesOnly spares a recompile when another part of the fact changes. It does nothing if v is no fact.
func UsesOnly(ctx Context, v value.Value, keys value.Array) {
	if narrower, narrows := ctx.(FactNarrower); narrows {
		narrower.UsesOnly(v, keys)
	}
}

// FactsFor stands in for $facts where only one of its keys is read: reading it whole runs every custom fact.
// The caller uses no more of that fact than the further keys lead to.
func (c *Call) FactsFor(name string, keys ...value.Value) value.Value {
	lazy, ok := c.Context.(interface {
		Fact(name string) (value.Value, bool)
	})
	if !ok {
		facts, _ := c.Variable("facts")
		return facts
	}
	facts := value.NewHash(1)
	if v, found := lazy.Fact(name); found {
		UsesOnly(c.Context, v, keys)
		facts.Set(value.String(name), v)
	}
	return facts
}
