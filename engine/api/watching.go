package api

// A Manner is a way in which drift is noticed.
type Manner string

// The manners, from the quickest.
const (
	ByEvents Manner = "events"
	// ByPolling is a look every 30 s.
	ByPolling Manner = "polling"
	// ByRunInterval is the check of everything each run interval.
	ByRunInterval Manner = "run_interval"
)

// A Watch says how one part of a resource's state is watched.
type Watch struct {
	What string `json:"what"`
	By   Manner `json:"by"`
	// Blind is why that is slower than it should be.
	Blind string `json:"blind,omitempty"`
}

// WatchCounts gives the number of resources that are watched in each Manner.
type WatchCounts struct {
	Events      int `json:"events"`
	Polling     int `json:"polling"`
	RunInterval int `json:"run_interval"`
	// Partly counts those among Events and Polling that leave some of their state to the run interval.
	Partly int `json:"partly"`
}
