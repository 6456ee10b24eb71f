package graph

import (
	"encoding/base64"
	"maps"
	"runtime"
	"slices"
	"sync"
	"unsafe"
	"weak"
)

// Some Ruby functions, such as pw_hash, give a string in the encoding ASCII-8BIT. To code and to providers
// that is a string like any other, but Puppet's catalog JSON has it as a Binary. A Go string has no room for
// an encoding, so such a one is known by its address. Like Ruby's encoding, that follows the string wherever
// it is passed whole, and is not found on an equal string from elsewhere.
var binaryStrings = struct {
	sync.RWMutex
	byAddress map[uintptr]binaryMark
}{byAddress: map[uintptr]binaryMark{}}

// A binaryMark holds its string weakly, and so tells it from a later one at the same address.
type binaryMark struct {
	first  weak.Pointer[byte]
	length int
}

// BinaryString returns a copy of a text, in the encoding ASCII-8BIT.
func BinaryString(text string) string {
	if text == "" {
		return ""
	}
	first := &[]byte(text)[0]
	address, mark := uintptr(unsafe.Pointer(first)), binaryMark{weak.Make(first), len(text)}
	binaryStrings.Lock()
	defer binaryStrings.Unlock()
	binaryStrings.byAddress[address] = mark
	runtime.AddCleanup(first, func(address uintptr) {
		binaryStrings.Lock()
		defer binaryStrings.Unlock()
		if binaryStrings.byAddress[address] == mark {
			delete(binaryStrings.byAddress, address)
		}
	}, address)
	return unsafe.String(first, len(text))
}

// IsBinaryString reports whether a text is the whole of one that BinaryString returned.
func IsBinaryString(text string) bool {
	first := unsafe.StringData(text)
	binaryStrings.RLock()
	defer binaryStrings.RUnlock()
	mark, isMarked := binaryStrings.byAddress[uintptr(unsafe.Pointer(first))]
	return isMarked && mark.length == len(text) && mark.first.Value() == first
}

// binaryStringsKey lists, in a catalog's JSON, the Binary values that stand for such strings. Puppet would
// hand a provider the base64 of a password hash; with the list, taut reads back the string that it wrote.
const binaryStringsKey = "binary_strings"

// writtenStrings collects the base64 of those strings as a catalog is written.
type writtenStrings map[string]bool

// appendResource is AppendResource with each such string as a Binary.
func (w writtenStrings) appendResource(out []byte, r *Resource) []byte {
	isBinary := func(v Value) bool {
		text, isString := v.(String)
		return isString && IsBinaryString(string(text))
	}
	return AppendResource(out, replaceInParams(r, isBinary, func(v Value) Value {
		data := Binary(v.(String))
		w[base64.StdEncoding.EncodeToString(data)] = true
		return data
	}))
}

func (w writtenStrings) sorted() []string { return slices.Sorted(maps.Keys(w)) }

// restoreBinaryStrings undoes appendResource in a list of resources that has just been read.
func restoreBinaryStrings(resources []*Resource, sorted []string) {
	if len(sorted) == 0 {
		return
	}
	isListed := func(v Value) bool {
		data, isBinary := v.(Binary)
		_, found := slices.BinarySearch(sorted, base64.StdEncoding.EncodeToString(data))
		return isBinary && found
	}
	for i, r := range resources {
		resources[i] = replaceInParams(r, isListed, func(v Value) Value { return String(BinaryString(string(v.(Binary)))) })
	}
}

// replaceInParams returns the resource itself if no value in it matches, and otherwise a changed copy.
func replaceInParams(r *Resource, matches func(Value) bool, with func(Value) Value) *Resource {
	if !slices.ContainsFunc(r.Params, func(param Param) bool { return Contains(param.Value, matches) }) {
		return r
	}
	changed := *r
	changed.Params = make(Params, len(r.Params))
	for i, param := range r.Params {
		changed.Params[i] = Param{Name: param.Name, Value: replaceIn(param.Value, matches, with)}
	}
	return &changed
}

// replaceIn leaves the keys of hashes alone.
func replaceIn(v Value, matches func(Value) bool, with func(Value) Value) Value {
	if matches(v) {
		return with(v)
	}
	switch v := v.(type) {
	case Array:
		items := make(Array, len(v))
		for i, item := range v {
			items[i] = replaceIn(item, matches, with)
		}
		return items
	case Hash:
		entries := make(Hash, len(v))
		for i, entry := range v {
			entries[i] = Entry{entry.Key, replaceIn(entry.Value, matches, with)}
		}
		return entries
	case Sensitive:
		return Sensitive{replaceIn(v.Value, matches, with)}
	case Deferred:
		return Deferred{v.Name, replaceIn(v.Arguments, matches, with).(Array)}
	}
	return v
}
