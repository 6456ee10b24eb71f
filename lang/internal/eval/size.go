package eval

import (
	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/memory"
	"github.com/tautcm/taut/lang/internal/syntax"
	"github.com/tautcm/taut/lang/internal/value"
)

// bounded passes every value that code builds. Whatever reads a value can then recurse through all of it.
func (p *pass) bounded(v value.Value, pos syntax.Pos) value.Value {
	size := p.ruler.Measure(v)
	if err := size.Check(); err != nil {
		p.exceed(pos, "%w", err)
	}
	const itemBytes = 16
	p.spend(size.Bytes+itemBytes*size.Items, pos)
	return v
}

// spend counts bytes that may have been allocated, and looks at the memory in use every so often.
func (p *pass) spend(bytes int, pos syntax.Pos) {
	const betweenChecks = 1 << 20
	if p.spent += bytes; p.spent < betweenChecks {
		return
	}
	p.spent = 0
	if err := memory.Check(); err != nil {
		p.exceed(pos, "%w", err)
	}
}

// checkCatalogSize comes before anything goes through the attributes, which may all share one large value.
func (p *pass) checkCatalogSize() {
	const itemBytes = 4 // about the least that one takes in JSON
	total := 0
	for _, r := range p.resources {
		for _, given := range r.params {
			size := p.ruler.Measure(given.value)
			if total += size.Bytes + itemBytes*size.Items; total > graph.MaxCatalogBytes {
				p.exceed(r.pos, "the attribute '%s' of %s takes the catalog past the limit of 1 GB", given.name, r.ref)
			}
		}
	}
}
