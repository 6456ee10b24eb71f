// Package resource holds the few interfaces through which the engine drives a provider's resources.
//
// The engine never calls Check, Apply or Refresh of one resource concurrently, so a resource may keep
// what Check learned for the Apply that follows. Every call must return soon after its context ends.
package resource

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/watchers"
)

// A Resource is one real thing on the machine, and how it should be.
type Resource interface {
	// Check reads the machine and returns how it differs. It changes nothing.
	Check(ctx context.Context, scope Scope) ([]Change, error)
	// Apply makes changes that Check just returned. The daemon leaves out the Subjects that have to wait,
	// and those must be left alone. It returns the changes that it made, with an error too.
	Apply(ctx context.Context, changes []Change) ([]Change, error)
}

// Scope says how much a Check must read.
type Scope int

const (
	// Everything trusts no watcher and no cache.
	Everything Scope = iota
	// Noticed lets a resource read only what its watcher has reported since its last Check.
	Noticed
)

// A Change is one difference, or the making of it. No field may hold a Sensitive value.
type Change struct {
	// Subject names the part that differs, such as "File[/srv/tree/leaf]", if that is not the resource itself.
	Subject  string `json:"subject,omitempty"`
	Property string `json:"property"`
	From     string `json:"from,omitempty"`
	To       string `json:"to,omitempty"`
	// Message replaces the "from ... to ..." wording in the log.
	Message string `json:"message,omitempty"`
	// Diff is a unified diff of content, given only when --show_diff and the resource both allow it.
	Diff string `json:"diff,omitempty"`
	// Output is what a command printed, if it is to be logged.
	Output string `json:"output,omitempty"`
	// Displaced describes content that the change overwrote or removed, if it was kept.
	Displaced *Displaced `json:"displaced,omitempty"`
	// Refreshes marks a change that does what a refresh would, such as starting a service.
	Refreshes bool `json:"-"`

	// Kind is what sort of difference Check saw. Apply sets it too.
	Kind Kind `json:"-"`
	// Path is the file that an Extra change would remove, if it removes a file. It is never shown.
	Path string `json:"-"`
	// Open says that the change would replace, edit or remove a file that another process has open for
	// writing. The daemon waits for that, within a limit, so an Apply that is given one goes ahead.
	Open bool `json:"-"`
	// Recurs, if set, says why making the change will not last, such as "cups.socket starts it again".
	// The daemon warns of that, and makes the change only once each run interval.
	Recurs string `json:"-"`
}

// A Kind says what Check saw. From it the daemon decides when to repair.
type Kind uint8

const (
	// Differs is any difference that has no kind of its own, such as an entry in a shared file.
	Differs Kind = iota
	// Wrong is declared content, an owner or a mode that is wrong, or a service that has crashed.
	// It alone is repaired with no grace.
	Wrong
	// Missing is a file, directory or link that has to be made.
	Missing
	// Extra is something that nothing declares, and that a purge or a tidy would remove.
	Extra
	// Stopped is a service that was stopped cleanly.
	Stopped
	// Mislabelled is a file whose SELinux context alone is wrong. restorecon may be about to settle that, and
	// during a package operation the policy may be half installed.
	Mislabelled
	// Unknown comes from a Check that cannot tell, and leaves it to Apply. It is not reported as drift.
	Unknown
)

// Describe gives the "from ... to ..." wording, with a verb such as "changed" or "would change".
func (c Change) Describe(verb string) string {
	switch {
	case c.From == "" && c.To == "":
		return c.Property + " " + verb
	case c.From == "":
		return fmt.Sprintf("%s %s to %s", c.Property, verb, c.To)
	}
	return fmt.Sprintf("%s %s from %s to %s", c.Property, verb, c.From, cmp.Or(c.To, "nothing"))
}

// Displaced names content in the daemon's store of what it overwrote.
type Displaced struct {
	Path string `json:"path"`
	// Old is the key of the content that was displaced, and New of what replaced it, if anything did.
	Old string `json:"old"`
	New string `json:"new,omitempty"`
	// Private content is Sensitive or has show_diff => false: it is never diffed.
	Private bool `json:"private,omitempty"`
}

// A Refresher reacts to a change in what it subscribes to.
type Refresher interface {
	// Refresh returns what it did, which is nothing if a guard or a stopped service made it needless.
	Refresh(ctx context.Context) ([]Change, error)
}

// A Rerunner is a command that can be run whatever its guards say, as it must be after it was cut short.
type Rerunner interface {
	// Rerun runs what Apply would have run or, for a refresh, what Refresh would have.
	Rerun(ctx context.Context, refresh bool) ([]Change, error)
}

// A Watcher tells the daemon when its real state may have changed. A one-off apply never watches.
type Watcher interface {
	// Watch is called once, before the first Check. Any goroutine may call wake, which never blocks.
	Watch(wake func())
	// Unwatch is called once, when no other call is under way.
	Unwatch()
	// Watching says how each part of the real state is watched at present. With no part, the resource is left
	// to the check of each run interval. It is cheap and may be called at any time, from any goroutine.
	Watching() []watchers.Sight
}

// A Marker is a Watcher that polls, and so compares the real state with what it was at some earlier moment.
// The daemon makes that the moment of the last Check, and checks what is polled once more after each change,
// unless it is a command.
type Marker interface {
	// Mark is called before each Check, and after each attempt to change anything. It may call wake.
	Mark()
}

// A PollReporter is a Watcher that can say whether any part of it is polled, without the cost of describing each.
type PollReporter interface {
	IsPolled() bool
}

// A Batcher can be checked and applied together with others of its Traits.Group. The members are in
// manifest order and include the receiver; the results are in the same order.
type Batcher interface {
	// CheckBatch checks each member as if the earlier ones had been applied.
	CheckBatch(ctx context.Context, members []Resource, scope Scope) []Result
	// ApplyBatch applies the members for which CheckBatch found changes.
	ApplyBatch(ctx context.Context, members []Resource, changes [][]Change) []Result
}

// A Result is what Check or Apply would have returned for one member of a batch.
type Result struct {
	Changes []Change
	Err     error
}

// Traits tell the scheduler what it must know of a resource, without its knowing the type.
type Traits struct {
	// Group lets first applies overlap. Neighbours in manifest order with the same group and no edge
	// between them run at once, or as one batch if they are Batchers. With no group a resource is a barrier.
	Group string
	// Once marks a command whose Check always asks to run. The daemon runs it once a boot, when it
	// changes, and each run interval.
	Once bool
	// Passive resources, such as files, are cheap to check and run no program to do so.
	Passive bool
	// ChecksUpstream has the Passive resources upstream checked before this one is repaired.
	ChecksUpstream bool
	// Lengthy marks a package. Repairs downstream wait for its work however long it takes, and nothing is
	// purged meanwhile.
	Lengthy bool
	// Command marks a command of the catalog's own, guarded or not.
	Command bool
	// RefreshOnly marks what has no state to check, and acts only when it is notified.
	RefreshOnly bool
	// Mount and Directory mark what others lie in. They are checked before a repair downstream creates or
	// runs anything, and a Mount that cannot be put right blocks that repair.
	Mount, Directory bool
	// OnMount marks a resource whose Path is at or beneath a Mount's directory. Even its content, owner or mode
	// waits for the look upstream, since they seem wrong in the bare directory when the volume is gone.
	OnMount bool
	// KeepsOrder marks a part of a firewall, where a repair out of turn can lock everyone out. Such resources are
	// repaired in Puppet's order among themselves, and not while one that they depend on has failed.
	KeepsOrder bool
	// DropsPackets marks such a part that shuts out whatever the parts before it have not let in.
	DropsPackets bool
	// ReloadsFirewall marks a resource whose every repair may remove other programs' rules, as a purge does.
	ReloadsFirewall bool
	// Aggregates marks what could lose collected content if applied from an incomplete view of the cluster.
	Aggregates bool
	// Path is the one file or tree that the resource writes, clean and absolute, if that is known beforehand.
	Path string
}

// A Schedule limits when a resource is applied.
type Schedule interface {
	// Next returns the earliest time, not before now, at which a resource that was last applied at
	// last may be applied again. Last is zero if it never was; the result is zero if it never may be.
	Next(now, last time.Time) time.Time
}

// A Unit is a declaration made ready to run.
type Unit struct {
	Declaration *graph.Resource
	Resource    Resource
	Traits      Traits
	// Identity is the real thing that is managed, such as "File[/etc/motd]" whatever the title.
	// It is unique in a catalog, and pairs units across a reload.
	Identity string
	// Context is all that shapes the resource besides its own parameters, such as the fragments that it
	// joins or the paths that its purge spares. A reload replaces the unit if this changes.
	Context string
	// Automatic lists the relationships that the type adds. One that an explicit edge opposes is dropped.
	Automatic []graph.Dependency
	// Edits lists the files in which the resource changes something, where Traits.Path does not say it all.
	// It is asked only while something is paused, from any goroutine, and may look up a user's home.
	Edits func(ctx context.Context) []string
	// Schedule is nil for a resource that may be applied at any time.
	Schedule Schedule
	// Complete is set if the unit is only an outline, since some of its values are to be computed when it
	// is applied. It returns the unit to run in its place, of which the Resource, Traits and Context count.
	// The outline's own Resource is never called, and only shows whether that will be a Refresher.
	Complete func(ctx context.Context) (Unit, error)
}
