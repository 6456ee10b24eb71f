package resource

import "github.com/tautcm/taut/graph"

// A Footprint says what a unit changes on the machine, in terms that do not depend on its title or its
// class. A pause goes by it. Paths are clean and absolute, with their links unresolved.
type Footprint struct {
	Declaration *graph.Resource
	// Name is the real thing, such as "Service[nginx.service]".
	Name string
	// Likeness is shared with what the unit would be under another title, where the Name is only its title.
	Likeness string
	// Purger is the Name of what would remove the thing if nothing declared it.
	Purger string

	// Path is the file that the unit declares, or the folder that it tidies, and Reach how far it goes from there.
	Path  string
	Reach Reach
	// Edits are the files or folders of which the unit changes a part. It follows a link to them.
	Edits []string
	// Accounts are the account files that it changes, all of which it shares with its kind.
	Accounts []string
	// Feeds are the joined files that the unit is a part of. It writes nothing itself.
	Feeds []string
	// MayEditAnything is set while a Deferred value hides which file the unit edits.
	MayEditAnything bool
}

// Reach says what a unit changes at its Path and beneath it.
type Reach uint8

const (
	// Itself is the one file, folder or link.
	Itself Reach = iota
	// Tree is that and all beneath it, but for what other units declare and what lies beneath those.
	Tree
	// Removal is that and all beneath it, with no exception.
	Removal
	// Tidying is whatever no unit declares, at the Path or beneath it.
	Tidying
	// Mounting is what is mounted on the folder. The folder and what is in it are for other units to declare.
	Mounting
)
