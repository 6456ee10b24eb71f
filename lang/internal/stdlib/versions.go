package stdlib

import (
	"maps"
	"strings"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/lang/internal/call"
)

// A release is the version of stdlib that a stand-in has to behave as, and the Puppet that it runs in.
type release struct {
	version string
	puppet  int
}

func (r release) since(version string) bool { return graph.CompareReleases(r.version, version) >= 0 }

// steady holds the functions that have behaved in one way in all of releases 6 to 9 that have them.
var steady = call.Join(arrays, hashes, texts, booleans, paths, lookups, predicates, validators)

// standIns returns the functions that taut has for a release, from the module's sources. Whether each
// agrees with that release is for the comparison to show.
func (r release) standIns() call.Registry {
	functions := maps.Clone(steady)
	addSince := func(version, name string, function call.Function) {
		if r.since(version) {
			functions[name] = function
		}
	}
	functions["deprecation"] = deprecation(r)
	functions["validate_legacy"] = validateLegacy(r)
	addSince("6.1.0", "range", numberRange)
	addSince("6.4.0", "defined_with_params", definedWithParams)
	addSince("6.4.0", "ensure_resource", ensureResource)
	addSince("6.4.0", "ensure_resources", ensureResources)
	addSince("6.6.0", "stdlib::start_with", hasAffix(strings.HasPrefix))
	addSince("6.6.0", "stdlib::end_with", hasAffix(strings.HasSuffix))
	addSince("9.1.0", "stdlib::nested_values", nestedValues)
	// Ruby 3 has no URI.escape, and release 9 refuses to run the function in Puppet 8.
	if r.since("8.1.0") && (r.puppet < 8 || !r.since("9.0.0")) {
		functions["uriescape"] = eachString(uriEscape)
	}
	// Earlier releases need PSON or File.exists?, which Puppet 8 and its Ruby lack.
	if r.puppet < 8 || r.since("9.0.0") {
		maps.Copy(functions, loaders)
	}
	if r.since("8.5.0") {
		functions["parsejson"] = parseJSON
	} else if r.puppet < 8 {
		functions["parsejson"] = parsePSON
	}
	functions["parseyaml"] = parseYAML
	if r.since("9.0.0") {
		r.addNamespaced(functions)
	} else {
		r.addUnqualified(functions)
	}
	return functions
}

// movedIn9 holds the functions that release 9 moved under stdlib:: and left as they were.
var movedIn9 = call.Registry{
	"merge":          merge,
	"to_json":        toJSON,
	"to_json_pretty": toPrettyJSON,
	"to_yaml":        toYAML,
	"type_of":        typeOf,
	"shell_escape":   shellEscapeOne,
}

func (r release) addUnqualified(functions call.Registry) {
	maps.Copy(functions, movedIn9)
	functions["fqdn_rotate"] = legacyFQDNRotate
	functions["fqdn_rand_string"] = legacy(fqdnRandString(str))
	if r.since("6.4.0") {
		functions["ensure_packages"] = ensurePackages(r)
	}
	if r.since("6.6.0") {
		functions["seeded_rand"] = legacy(seededRand)
	}
}

// addNamespaced adds release 9's functions, and the deprecated shims under their old names.
func (r release) addNamespaced(functions call.Registry) {
	moved := maps.Clone(movedIn9)
	moved["ensure_packages"] = ensurePackages(r)
	moved["seeded_rand"] = seededRand
	moved["fqdn_rand_string"] = fqdnRandString(str)
	if r.since("9.1.0") {
		moved["fqdn_rand_string"] = fqdnRandString(optionalString)
	}
	if r.since("9.4.0") {
		moved["fqdn_rotate"] = fqdnRotate
	}
	for name, function := range moved {
		functions["stdlib::"+name] = function
		functions[name] = shim(r, name)
	}
	// Until 9.2.0 this shim lost its caller's scope, and declared its packages in the main class.
	if !r.since("9.2.0") {
		delete(functions, "ensure_packages")
	}
}
