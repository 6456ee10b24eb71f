package call

import "github.com/tautcm/taut/lang/internal/value"

// FactsFor stands in for $facts where only one of its keys is read: reading it whole runs every custom fact.
func (c *Call) FactsFor(name string) value.Value {
	lazy, ok := c.Context.(interface {
		Fact(name string) (value.Value, bool)
	})
	if !ok {
		facts, _ := c.Variable("facts")
		return facts
	}
	facts := value.NewHash(1)
	if v, found := lazy.Fact(name); found {
		facts.Set(value.String(name), v)
	}
	return facts
}
