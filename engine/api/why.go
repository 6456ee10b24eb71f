package api

import "github.com/tautcm/taut/graph"

// An Explanation tells where a resource came from, how it stands, and what has happened to it.
type Explanation struct {
	// For a container, State is the one most in need of attention among what it holds.
	ResourceStatus
	// Managed is false for what no resource declares by itself, such as one file of a tree.
	Managed    bool           `json:"managed"`
	DeclaredAt graph.Position `json:"declared_at,omitzero"`
	ExportedBy *graph.Origin  `json:"exported_by,omitempty"`
	// WrittenBy lists every resource that would write or purge a path. If none declares the file itself, the
	// first of them gives the place in the catalog, and State is the one most in need of attention.
	WrittenBy []string `json:"written_by,omitempty"`
	// Containers are what holds it, nearest first.
	Containers []string `json:"containers"`
	// WaitsFor and Precedes are its own relationships and those of its containers.
	WaitsFor []Relation `json:"waits_for"`
	Precedes []Relation `json:"precedes"`
	History  []Event    `json:"history"`
}

// A Relation is the far end of an edge.
type Relation struct {
	Ref     string `json:"ref"`
	Refresh bool   `json:"refresh,omitempty"`
	// Through is the container that the edge belongs to, if it is not the resource's own.
	Through string `json:"through,omitempty"`
}
