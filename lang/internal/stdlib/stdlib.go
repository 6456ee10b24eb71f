// Package stdlib stands in for the most used functions of the puppetlabs-stdlib module, so that code
// which calls only those needs no Ruby.
package stdlib

import (
	"encoding/json"
	"errors"
	"path/filepath"
	"strings"

	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/source"
	"github.com/tautcm/taut/lang/internal/value"
	"github.com/tautcm/taut/lang/internal/value/semver"
)

// errDeclined is returned, before any effect, for arguments whose result only the module's own code knows.
var errDeclined = errors.New("these arguments are left to Ruby")

// The releases that a stand-in is used for. Functions that the module has changed over time are held to
// the releases around the one that the tests compare with.
const (
	steadyReleases  = ">=6.0.0 <10.0.0"
	catalogReleases = ">=8.5.0 <10.0.0"
	testedReleases  = ">=8.5.0 <9.0.0"
)

var byReleases = map[string]call.Registry{
	steadyReleases:  call.Join(arrays, hashes, texts, booleans, paths, lookups),
	catalogReleases: resources,
	testedReleases:  call.Join(changing, encodings, predicates, validators, random),
}

// Prefer returns the stand-in for a function that was found in rubyFile, if there is one and the file
// belongs to a release of stdlib that it matches. Otherwise it returns inRuby, which the stand-in also
// turns to for arguments that it does not cover.
func Prefer(ctx call.Context, name, rubyFile string, inRuby call.Function) call.Function {
	for releases, functions := range byReleases {
		if native := functions[name]; native != nil && isRelease(ctx, rubyFile, releases) {
			return func(c *call.Call) (value.Value, error) {
				result, err := native(c)
				if errors.Is(err, errDeclined) {
					return inRuby(c)
				}
				return result, err
			}
		}
	}
	return inRuby
}

// isRelease is false for a version with a suffix, which is how a patched copy keeps its own code in use.
func isRelease(ctx call.Context, rubyFile, releases string) bool {
	dir, found := ctx.ModuleDir("stdlib")
	if !found || !strings.HasPrefix(rubyFile, filepath.Join(dir, "lib")+"/") {
		return false
	}
	var metadata struct{ Name, Version string }
	content, err := ctx.ReadFile(filepath.Join(dir, "metadata.json"))
	if err != nil || json.Unmarshal(source.TrimBOM(content), &metadata) != nil {
		return false
	}
	version, err := semver.Parse(metadata.Version)
	allowed, _ := semver.ParseRange(releases)
	return err == nil && version.Build == "" && allowed.Includes(version) &&
		strings.Replace(metadata.Name, "/", "-", 1) == "puppetlabs-stdlib"
}

// Short names for the types in signatures.
var (
	anything = value.Any
	str      = value.StringType
	integer  = value.IntegerType
	numeric  = value.NumericType
	boolean  = value.BooleanType
	array    = value.ArrayType
	hash     = value.HashType
)

// old makes a function of Puppet's older API, to which an undef argument is an empty string.
func old(signature call.Signature, run call.Function) call.Function {
	return call.Legacy(signature.Does(run))
}

// oldOrRuby is old for a function that Ruby's loose typing lets take more than the signature says.
func oldOrRuby(signature call.Signature, run call.Function) call.Function {
	return call.Legacy(orRuby(signature.Runs(run)))
}

func orRuby(signatures ...call.Signature) call.Function {
	decline := func(*call.Call) (value.Value, error) { return nil, errDeclined }
	return call.Overloads(append(signatures, call.Takes().Rest(anything).MaybeBlock(0, call.Unlimited).Runs(decline))...)
}

// text is Ruby's to_s for an argument of an old function, to which a reference has no quotes.
func text(v value.Value) string {
	if ref, ok := value.AsRef(v); ok {
		return ref.String()
	}
	return value.RubyString(v)
}

func warnOnce(c *call.Call, key, message string) {
	if c.Once("stdlib deprecation " + key) {
		c.Log(call.Warning, message)
	}
}
