package lang

import (
	"context"

	"github.com/tautcm/taut/lang/internal/factreads"
	"github.com/tautcm/taut/lang/internal/facts"
)

// A FactChange is how the live facts that were read differ now.
type FactChange = facts.Change

// FactReads collect which of the machine's facts some compiles read, even ones that failed. The zero value
// and nil have none. They must not be used while such a compile is running.
type FactReads struct {
	record factreads.Record
	// baseline is nil unless facts were gathered.
	baseline *facts.Baseline
}

// Any reports whether any fact was read.
func (r *FactReads) Any() bool { return r != nil && r.baseline != nil && !r.record.IsEmpty() }

// AnyLive reports whether any was about addresses, routes, the host name, mounts or the time zone.
func (r *FactReads) AnyLive() bool { return r.Any() && r.baseline.Covers(&r.record) }

// Compare finds those of the live facts that no longer have the value that was read.
func (r *FactReads) Compare(ctx context.Context) FactChange {
	if !r.Any() {
		return FactChange{}
	}
	return r.baseline.Compare(ctx, &r.record)
}

// RenewFacts has the next compile gather facts again, because a live one has changed. Unlike
// Request.GatherFacts, it keeps measurements such as free memory, and the answers from PuppetDB.
func (c *Compiler) RenewFacts() { c.renewalDue.Store(true) }
