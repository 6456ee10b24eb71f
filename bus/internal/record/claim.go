package record

// ClaimType stands in the place of a resource type, for a Claim.
const ClaimType Token = "CLAIM"

// A Claim says which daemon holds a node's name. Each write names the one that it replaces, so of two
// daemons that claim a name at once, the broker lets only one succeed.
type Claim struct {
	// Token is random, and is known to its writer as its own.
	Token string `json:"token"`
	// Seat is as in a Status.
	Seat string `json:"seat,omitempty"`
}

// ClaimKey is where a daemon claims a node's name.
func ClaimKey(node Token) Key { return Key{ByNode, Public, ClaimType, node} }

// ProbeSubject is where the processes of one name talk to each other. It is outside the stream, and no
// other name may write to it.
func ProbeSubject(node Token) string { return "taut.probe." + string(node) }

// A Probe is one message on that subject.
type Probe struct {
	Kind ProbeKind `json:"kind"`
	// From is random for each connection, and To repeats it in an answer.
	From string `json:"from"`
	To   string `json:"to,omitempty"`
	// Process describes the sender to an operator.
	Process string `json:"process"`
	OneShot bool   `json:"one_shot,omitempty"`
}

// ProbeKind says what the sender means.
type ProbeKind string

// Only the daemon that holds the name answers.
const (
	Asking    ProbeKind = "asking"    // does anybody hold the name?
	Answering ProbeKind = "answering" // the sender does
	Taking    ProbeKind = "taking"    // the sender is about to publish under it
	Leaving   ProbeKind = "leaving"   // the sender has stopped asking
)
