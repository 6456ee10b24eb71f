package watchers

// A Manner is a way in which changes are noticed. A greater one is slower.
type Manner uint8

const (
	// ByEvents notices a change at once.
	ByEvents Manner = iota
	// ByPolling notices it within a PollInterval.
	ByPolling
	// EachRunInterval leaves it to the daemon's periodic check of everything.
	EachRunInterval
)

// A Sight says how changes to one thing are noticed at present.
type Sight struct {
	// What names the thing, as in "the file /etc/motd". It holds nothing Sensitive.
	What   string
	Manner Manner
	// Blind is why the Manner is slower than it should be. It is nil for what is slow by nature.
	Blind error
}
