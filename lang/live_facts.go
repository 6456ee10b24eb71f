package lang

import (
	"context"

	"github.com/tautcm/taut/lang/internal/factreads"
	"github.com/tautcm/taut/lang/internal/facts"
)

// A FactChange is how the live facts that were read differ now.
type FactChange = facts.Change

// FactSubjects are a set of the things whose facts are live.
type FactSubjects = facts.Subjects

// These are the host name, addresses and routes, the mount table and the time zone.
const (
	FactsOfNames   = facts.OfNames
	FactsOfNetwork = facts.OfNetwork
	FactsOfMounts  = facts.OfMounts
	FactsOfZone    = facts.OfZone
)

// FactReads collect which of the machine's facts some compiles read, even ones that failed. The zero value
// and nil have none. They must not be used while such a compile is running.
type FactReads struct {
	record factreads.Record
	// baseline is nil unless facts were gathered.
	baseline *facts.Baseline
	// subjects were worked out from the baseline when the record had this size.
	subjects FactSubjects
	size     int
	version  int

	hasCompiled bool
}

// finish ends a compile. One that read the same as the last, as most do for another node's export, costs little.
func (r *FactReads) finish(baseline *facts.Baseline) {
	r.hasCompiled = true
	size := r.record.Size()
	if size == r.size && baseline == r.baseline {
		return
	}
	r.baseline, r.size, r.subjects = baseline, size, 0
	if baseline != nil {
		r.subjects = baseline.SubjectsOf(&r.record)
	}
	if r.subjects != 0 {
		r.version++
	}
}

// Any reports whether any fact was read.
func (r *FactReads) Any() bool { return r != nil && r.baseline != nil && !r.record.IsEmpty() }

// Subjects are those of the live facts that were read.
func (r *FactReads) Subjects() FactSubjects {
	if r == nil {
		return 0
	}
	return r.subjects
}

// Version changes with each compile that may have read other live facts than those before it.
func (r *FactReads) Version() int {
	if r == nil {
		return 0
	}
	return r.version
}

// Compare finds those of the live facts that no longer have the value that was read.
func (r *FactReads) Compare(ctx context.Context) FactChange {
	if r.Subjects() == 0 {
		return FactChange{}
	}
	return r.baseline.Compare(ctx, &r.record)
}

// RenewFacts has the next compile gather facts again, because a live one has changed. Unlike
// Request.GatherFacts, it keeps measurements such as free memory, and the answers from PuppetDB.
func (c *Compiler) RenewFacts() { c.renewalDue.Store(true) }

// RenewFactsIfOutdated has the next compile do as after RenewFacts, if any live fact has changed by then.
func (c *Compiler) RenewFactsIfOutdated() { c.checkDue.Store(true) }
