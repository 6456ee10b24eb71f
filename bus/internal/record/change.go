package record

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"slices"
)

// A Change is a random mark on a set of exports, which then counts only together with a Home that lists
// the same mark. That makes one step of a change to several sets. Zero is no mark.
//
// It follows the compressed body as a skippable zstd frame, so that a writer can compare bodies without
// unpacking them, and a reader that knows nothing of changes passes over it.
type Change uint32

// changeFrame is the header of that frame: zstd's magic number for one, its length, and a signature.
var changeFrame = []byte("\x50\x2a\x4d\x18" + "\x08\x00\x00\x00" + "taut")

// ChangeSize is what a mark adds to a message.
const ChangeSize = 16

// NewChange returns a mark that is not zero.
func NewChange() Change { return Change(rand.Uint32() | 1) }

// Mark gives the message that holds a payload and this mark.
func (c Change) Mark(payload []byte) []byte {
	if c == 0 {
		return payload
	}
	return binary.LittleEndian.AppendUint32(slices.Concat(payload, changeFrame), uint32(c))
}

// SplitChange undoes Mark.
func SplitChange(message []byte) (payload []byte, change Change) {
	end := len(message) - ChangeSize
	if end <= 0 || !bytes.HasPrefix(message[end:], changeFrame) {
		return message, 0
	}
	return message[:end], Change(binary.LittleEndian.Uint32(message[end+len(changeFrame):]))
}
