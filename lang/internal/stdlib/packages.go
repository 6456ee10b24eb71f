package stdlib

import (
	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/value"
)

const (
	present   = value.String("present")
	installed = value.String("installed")
)

var packageNames = value.Variant(value.NonEmptyString, value.ArrayOf(value.NonEmptyString))

// ensurePackages differs between releases in which of "present" and "installed" it writes. Puppet treats
// the two alike, but two declarations of one package that differ in them are duplicates.
func ensurePackages(r release) call.Function {
	switch {
	case r.since("8.6.0"):
		return orRuby(call.Takes(value.Variant(packageNames, value.HashOf(value.NonEmptyString, hash))).Maybe(hash).Runs(ensurePackagesAsDeclared))
	case r.since("8.0.0"):
		return ensurePackagesAs(installed)
	}
	return ensurePackagesAs(present)
}

// ensurePackagesAs puts one word in place of either in the shared attributes, but not in a package's own.
func ensurePackagesAs(word value.String) call.Function {
	return oldOrRuby(call.Takes(value.Variant(packageNames, parametersByTitle)).Maybe(hash), func(c *call.Call) (value.Value, error) {
		shared := withEnsure(c.Hash(1), word)
		return nil, ensureEach(c, "package", packagesByName(c.Args[0]), shared)
	})
}

// ensurePackagesAsDeclared writes "present" for a package that has been declared so, and else "installed".
func ensurePackagesAsDeclared(c *call.Call) (value.Value, error) {
	for name, own := range packagesByName(c.Args[0]).All() {
		word := installed
		if isDeclaredWith(c, graph.NewRef("Package", text(name)), withEnsure(nil, present)) {
			word = present
		}
		overrides, _ := own.(*value.Hash)
		attributes := withEnsure(c.Hash(1).Merge(overrides), word)
		if _, err := c.Invoke("ensure_resource", value.Array{value.String("package"), name, attributes}, nil); err != nil {
			return nil, err
		}
	}
	return nil, nil
}

func packagesByName(packages value.Value) *value.Hash {
	if byName, isHash := packages.(*value.Hash); isHash {
		return byName
	}
	return value.SetOf(value.Flatten(packages))
}

// withEnsure sets ensure to the word, unless it is set to something other than "present" or "installed".
func withEnsure(attributes *value.Hash, word value.String) *value.Hash {
	ensure := value.HashFrom(value.String("ensure"), word)
	merged := ensure.Merge(attributes)
	if given := merged.At("ensure"); given == present || given == installed {
		return merged.Merge(ensure)
	}
	return merged
}
