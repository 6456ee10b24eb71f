package eval

import (
	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/memory"
	"github.com/tautcm/taut/lang/internal/syntax"
	"github.com/tautcm/taut/lang/internal/value"
)

// A few lines can stand for far more than any machine holds: a value may hold another many times, and
// resources may share attributes, tags and relationships. So whatever multiplies is counted before it is made.

// Limits that only runaway code meets.
const (
	maxRelationships = 10_000_000
	maxAttributes    = 10_000 // of one resource
	maxLogBytes      = 256 << 20
)

// About how much memory things take while compiling.
const (
	itemBytes      = 16
	paramBytes     = 96
	referenceBytes = 64
	messageBytes   = 200
)

// About how much more memory things take once the catalog is a graph that is being enforced.
const (
	enforcedResourceBytes     = 8000
	enforcedRelationshipBytes = 250
	enforcedCopiesOfText      = 2
)

// bounded passes every value that code builds. Whatever reads a value can then recurse through all of it.
func (p *pass) bounded(v value.Value, pos syntax.Pos) value.Value {
	size := p.ruler.Measure(v)
	if err := size.Check(); err != nil {
		p.exceed(pos, "%w", err)
	}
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

// A catalogSize counts what a catalog will hold, with all that is shared written out.
type catalogSize struct{ resources, relationships, bytes int }

// checkSize fails for a catalog that is past a limit, or that would not fit in memory once it is enforced.
func (p *pass) checkSize(size catalogSize, pos syntax.Pos) {
	p.checkLimits(size, pos)
	needed := size.resources*enforcedResourceBytes + size.relationships*enforcedRelationshipBytes + size.bytes*enforcedCopiesOfText
	if err := memory.Reserve(uint64(needed)); err != nil {
		p.exceed(pos, "to enforce the catalog, %w", err)
	}
}

func (p *pass) checkLimits(size catalogSize, pos syntax.Pos) {
	if size.relationships > maxRelationships {
		p.exceed(pos, "this takes the catalog past the limit of %d relationships; order two classes, not all that they hold", maxRelationships)
	}
	if size.bytes > graph.MaxCatalogBytes {
		p.exceed(pos, "this takes the catalog past the limit of 1 GB")
	}
}

// checkCatalogSize comes before anything goes through the attributes, which may all share one large value.
func (p *pass) checkCatalogSize() {
	const leastItemBytes = 4 // in JSON
	total := catalogSize{bytes: p.tagBytes}
	var largest *resource
	largestBytes := -1
	for _, r := range p.resources {
		bytes := len(r.ref.Title)
		for _, given := range r.params {
			size := p.ruler.Measure(given.value)
			bytes += size.Bytes + leastItemBytes*size.Items
			if isRelationship(given.name) {
				total.relationships += max(size.Items, 1)
			}
		}
		if !r.virtual {
			total.resources++
		}
		total.relationships += len(r.members)
		total.bytes += bytes
		p.checkLimits(total, r.pos)
		if bytes > largestBytes && r.pos.File != nil {
			largest, largestBytes = r, bytes
		}
	}
	if largest != nil {
		p.checkSize(total, largest.pos)
	}
}

// countRelationships comes before arrows or contain() add so many.
func (p *pass) countRelationships(count int, pos syntax.Pos) {
	p.addedRelationships += count
	p.checkSize(catalogSize{relationships: p.addedRelationships}, pos)
}

// countTags comes before a resource is given these tags.
func (p *pass) countTags(pos syntax.Pos, tags ...string) {
	const betweenChecks = 1 << 20
	before := p.tagBytes
	for _, tag := range tags {
		p.tagBytes += len(tag) + len(`"",`)
	}
	p.spend(itemBytes*len(tags), pos)
	if p.tagBytes/betweenChecks > before/betweenChecks {
		p.checkSize(catalogSize{bytes: p.tagBytes}, pos)
	}
}

func (p *pass) checkAttributeCount(count int, pos syntax.Pos) {
	if count > maxAttributes {
		p.exceed(pos, "these are more than the limit of %d attributes", maxAttributes)
	}
}
