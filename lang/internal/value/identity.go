package value

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"io"
	"slices"
)

// longestIdentity is the length past which a digest stands in for an identity. Each level of a value
// then costs only its own size, however deep it lies.
const longestIdentity = 128

// appendIdentity appends bytes that two values share exactly when they are the Same.
func appendIdentity(out []byte, v Value) []byte {
	start := len(out)
	out = append(append(out, KindOf(v)...), '(')
	switch v := v.(type) {
	case Array:
		for _, item := range v {
			out = digestIfLong(appendIdentity(out, item), start, 1<<16)
		}
	case *Hash:
		entries := make([][]byte, v.Len())
		for i, entry := range v.Entries() {
			entries[i] = appendIdentity(appendIdentity(nil, entry.Key), entry.Value)
		}
		out = appendUnordered(out, entries)
	case Sensitive:
		out = appendIdentity(out, v.Value)
	case Deferred:
		out = appendIdentity(appendText(out, v.Name), v.Arguments)
	case *Object:
		out = appendIdentity(out, v.identity())
	case ResourceType:
		out = appendText(appendText(out, v.TypeName), v.Title)
	case *Alias:
		out = appendText(append(out, "Alias"...), v.name)
	case ClassType:
		out = appendText(append(out, "Class"...), v.Name)
	case *dataType:
		out = append(out, v.identity()...)
	case *objectType:
		if out = appendText(append(out, "Object"...), v.name); v.name == "" {
			out = appendIdentity(out, v.definition())
		}
	case *narrowedObjectType:
		out = appendIdentity(appendIdentity(out, v.base), v.parameters)
	case *TypeSet:
		out = appendIdentity(append(out, "TypeSet"...), Array{String(v.authority), String(v.name), v.version})
	case SemVerRange:
		out = appendText(out, v.Key())
	case Timespan:
		out = binary.AppendVarint(out, int64(v))
	case Binary:
		out = appendText(out, string(v))
	default:
		out = appendText(out, ToString(v))
	}
	return digestIfLong(append(out, ')'), start, longestIdentity)
}

func appendText(out []byte, text string) []byte {
	out = binary.AppendUvarint(out, uint64(len(text)))
	if len(text) <= longestIdentity {
		return append(out, text...)
	}
	digest := sha256.New()
	for piece := 1 << 16; text != ""; text = text[piece:] {
		piece = min(piece, len(text))
		_, _ = io.WriteString(digest, text[:piece])
	}
	return digest.Sum(out)
}

func appendUnordered(out []byte, identities [][]byte) []byte {
	slices.SortFunc(identities, bytes.Compare)
	return append(out, bytes.Join(identities, nil)...)
}

// digestIfLong replaces what follows start with its digest, if that is longer than limit.
func digestIfLong(out []byte, start, limit int) []byte {
	if len(out)-start <= limit {
		return out
	}
	digest := sha256.Sum256(out[start:])
	return append(append(out[:start], '#'), digest[:]...)
}

// identity tells apart more than String does: a String type of one value is written as plain String.
func (t *dataType) identity() []byte {
	if known := t.knownIdentity.Load(); known != nil {
		return *known
	}
	c := checker{ignoresConversions: true}
	parameters := c.parameters(t)
	if t.family == stringFamily {
		parameters = append(parameters, t.literals...)
	}
	identities := make([][]byte, len(parameters))
	for i, parameter := range parameters {
		identities[i] = appendIdentity(nil, parameter)
	}
	identity := []byte(familyNames[t.family])
	if t.family == variantFamily || t.family == patternFamily {
		identity = appendUnordered(identity, identities)
	} else {
		identity = append(identity, bytes.Join(identities, nil)...)
	}
	identity = bytes.Clone(digestIfLong(identity, 0, longestIdentity))
	t.knownIdentity.Store(&identity)
	return identity
}
