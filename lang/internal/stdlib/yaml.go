package stdlib

import (
	"strings"

	"github.com/tautcm/taut/internal/rubydata"
	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/datafile"
	"github.com/tautcm/taut/lang/internal/value"
)

var toYAML = orRuby(call.Takes(collection).Runs(func(c *call.Call) (value.Value, error) {
	data := c.Args[0]
	if !isData(data) {
		return nil, errDeclined
	}
	written := value.String(rubydata.FormatYAML(datafile.ToRuby(data)))
	if mayRepeatCollection(data) || contains(data, variesByRelease) {
		return unsure(written, nil)
	}
	return written, nil
}))

// mayRepeatCollection reports whether one array or hash may occur twice in v. Ruby writes an alias for the second.
func mayRepeatCollection(v value.Value) bool {
	seen := map[call.Identity]bool{}
	return contains(v, func(part value.Value) bool {
		if !collection.IsInstance(part) {
			return false
		}
		// The empty arrays that have no identity share the zero one, as any two of them may be one.
		identity, _ := call.IdentityOf(part)
		wasSeen := seen[identity]
		seen[identity] = true
		return wasSeen
	})
}

// variesByRelease is true of what the releases of Ruby's emitter write differently: the words y and n,
// text other than printable ASCII, a block that ends in empty lines, and a key that is undef.
func variesByRelease(v value.Value) bool {
	switch v := v.(type) {
	case value.String:
		isUnusual := func(r rune) bool { return r != '\n' && (r < ' ' || r > '~') }
		return v == "y" || v == "n" || strings.ContainsFunc(string(v), isUnusual) || strings.HasSuffix(string(v), "\n\n")
	case *value.Hash:
		return v.Has(nil)
	}
	return false
}
