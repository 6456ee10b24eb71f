// Package record defines what is stored on the bus: the subjects, and the formats of their messages.
package record

import (
	"fmt"
	"net/url"
	"strings"
)

// Stream is the JetStream stream that holds every record, one message for each subject.
const Stream = "TAUT"

// API is the prefix under which the nodes' account reaches JetStream in the stream's account.
const API = "TAUT.API."

// Pull is the same for pulling on a consumer. It is apart because it alone gets many replies, and the
// server keeps the way back for such a request for minutes, at a cost to every disconnect.
const Pull = "TAUT.PULL."

// AllSubjects matches the subject of every record.
const AllSubjects = "taut.*.*.*.*"

// A Token is one part of a subject. Names that users choose become tokens through Name, which gives
// no bare capitals, so they cannot be mistaken for the constants below.
type Token string

// Any matches every token, in a Key that is used as a filter.
const Any Token = "*"

// Who writes a record.
const (
	ByNode  Token = "node"
	ByAdmin Token = "admin"
)

// What may stand in the place of an environment.
const (
	Public  Token = "PUBLIC"  // every node may read it
	Unknown Token = "UNKNOWN" // imported with no environment
)

// What may stand in the place of a resource type.
const (
	HomeType   Token = "HOME"
	StatusType Token = "STATUS"
	PauseType  Token = "PAUSE"
)

// Fleet stands in the place of a node, for a record that is about all of them.
const Fleet Token = "FLEET"

// A Key is a subject: taut.WRITER.ENVIRONMENT.TYPE.NODE.
type Key struct{ Writer, Environment, Type, Node Token }

// The filters for public records, and the one record that lists every import.
var (
	Homes      = Key{Any, Public, HomeType, Any}
	Pauses     = Key{ByAdmin, Public, PauseType, Any}
	ImportsKey = Key{ByAdmin, Public, HomeType, Fleet}
)

// HomeKey is where a node says which of its records count.
func HomeKey(node Token) Key { return Key{ByNode, Public, HomeType, node} }

// OwnKeys matches everything that a node writes.
func OwnKeys(node Token) Key { return Key{ByNode, Any, Any, node} }

// NudgeSubject asks a node for a heartbeat. It is outside the stream.
func NudgeSubject(node Token) string { return "taut.nudge." + string(node) }

// NoticeSubject tells all nodes to read the pauses again. It is outside the stream too.
const NoticeSubject = "taut.notice"

// InboxPrefix starts every subject on which a client receives replies.
func InboxPrefix(client Token) string { return "_INBOX." + string(client) }

func (k Key) String() string {
	return "taut." + string(k.Writer+"."+k.Environment+"."+k.Type+"."+k.Node)
}

// ParseKey reads a subject, and reports whether it is that of a record.
func ParseKey(subject string) (Key, bool) {
	parts := strings.Split(subject, ".")
	if len(parts) != 5 || parts[0] != "taut" {
		return Key{}, false
	}
	return Key{Token(parts[1]), Token(parts[2]), Token(parts[3]), Token(parts[4])}, true
}

// MarshalText makes a Key one string in JSON.
func (k Key) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// UnmarshalText reads what MarshalText wrote.
func (k *Key) UnmarshalText(text []byte) error {
	key, ok := ParseKey(string(text))
	if !ok {
		return fmt.Errorf("%q is not the subject of a record", text)
	}
	*k = key
	return nil
}

// Matches reports whether t is other, or Any.
func (t Token) Matches(other Token) bool { return t == Any || t == other }

// Covers reports whether a filter matches a record, or every record that another filter matches.
func (k Key) Covers(other Key) bool {
	return k.Writer.Matches(other.Writer) && k.Environment.Matches(other.Environment) && k.Type.Matches(other.Type) && k.Node.Matches(other.Node)
}

// Name percent-encodes the bytes outside [a-z0-9_:-].
func Name(name string) Token {
	var token []byte
	for _, c := range []byte(name) {
		if 'a' <= c && c <= 'z' || '0' <= c && c <= '9' || c == '_' || c == ':' || c == '-' {
			token = append(token, c)
		} else {
			token = fmt.Appendf(token, "%%%02X", c)
		}
	}
	return Token(token)
}

// Type is the token of a resource type, however it is capitalised.
func Type(name string) Token { return Name(strings.ToLower(strings.TrimPrefix(name, "::"))) }

// Environment is the token of an environment. Case is dropped, as it is in tags and by ==.
func Environment(name string) Token {
	if name == "" {
		return Unknown
	}
	return Name(strings.ToLower(name))
}

// Text undoes Name.
func (t Token) Text() string {
	text, err := url.PathUnescape(string(t))
	if err != nil {
		return string(t)
	}
	return text
}

// Folded is what the spellings of one certname have in common. A subject keeps the spelling of the node's
// certificate, by which the broker knows it.
func (t Token) Folded() Token { return Name(strings.ToLower(t.Text())) }

// IsName reports whether Name could have given t. Each name has just one such spelling.
func (t Token) IsName() bool { return t != "" && Name(t.Text()) == t }

// UnknownName is how users list the Unknown environment, in --collect-from and in a policy.
const UnknownName = "unknown"
