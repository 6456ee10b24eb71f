package record

// A node that may not read everything is confined. Homes and nudges would tell it who else is on the bus, so
// taut's own broker deals with those for it, on these subjects.

// HomesSubject takes a HomesRequest.
const HomesSubject = "TAUT.HOMES.ask"

// NudgeRequestSubject has the broker nudge a node. The sender cannot tell whether there is one of that name.
func NudgeRequestSubject(node Token) string { return "TAUT.NUDGE." + string(node) }

// A HomesRequest asks for the homes and the list of imports, as far as the asker may know them.
type HomesRequest struct {
	// After is the Position of the last answer on this connection, or zero to start.
	After uint64 `json:"after,omitempty"`
	// Wait lets the broker hold the answer for some seconds, while it has nothing to tell.
	Wait bool `json:"wait,omitempty"`
	// Held are nodes of which the asker holds records. A wiped broker may not know that they were ever there.
	Held []Token `json:"held,omitempty"`
}

// A HomesAnswer has the records that have changed since the request's position.
type HomesAnswer struct {
	// Error says why there is no answer.
	Error string `json:"error,omitempty"`
	// Unconfined tells the asker to read the stream for itself.
	Unconfined bool          `json:"unconfined,omitempty"`
	Records    []ShownRecord `json:"records,omitempty"`
	Position   uint64        `json:"position,omitempty"`
	// More says that the rest did not fit.
	More bool `json:"more,omitempty"`
}

// A ShownRecord is a stored one, with only as much of its body as the asker may know.
type ShownRecord struct {
	Key      Key    `json:"subject"`
	Payload  []byte `json:"message"`
	Sequence uint64 `json:"sequence"`
	// Stored and Stamp are the values of StoredHeader and StampHeader.
	Stored int64 `json:"stored"`
	Stamp  Stamp `json:"stamp"`
	// OnRequest says that it is shown only for as long as requests list its node as held.
	OnRequest bool `json:"on_request,omitempty"`
}
