package stdlib

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/datafile"
	"github.com/tautcm/taut/lang/internal/value"
)

var (
	parseJSON = oldOrRuby(call.Takes(str).Maybe(anything), jsonFormat.parseArgument)
	parsePSON = oldOrRuby(call.Takes(str).Maybe(anything), psonFormat.parseArgument)
	parseYAML = oldOrRuby(call.Takes(str).Maybe(anything), yamlFormat.parseArgument)

	loaders = call.Registry{
		"loadjson":             oldOrRuby(call.Takes(str).Maybe(anything), psonFormat.loadArgument),
		"loadyaml":             oldOrRuby(call.Takes(str).Maybe(anything), yamlFormat.loadArgument),
		"load_module_metadata": oldOrRuby(call.Takes(str).Maybe(anything), loadModuleMetadata),
	}
)

// A format is read here with Hiera's parser. The module uses other parsers, and not the same in every
// release, so only text that all of them read alike is covered.
type format struct {
	parse     func(name string, data []byte) (value.Value, error)
	isUnusual func(text string) bool
}

var (
	jsonFormat = format{datafile.ParseJSON, isUnusualJSON}
	// PSON is Puppet 7's own parser for JSON.
	psonFormat = format{datafile.ParseJSON, isUnusualPSON}
	yamlFormat = format{datafile.ParseYAML, isUnusualYAML}
)

var (
	// A bare scalar, a surrogate, a number too large for 64 bits, or a key that names a Ruby class.
	unusualJSON = regexp.MustCompile(`\A\s*[^\s\[{]|\\u[dD]|[\[:,]\s*-?\d{19}|\d[eE][-+]?\d{3}|"[jp]son_class"`)
	// An escape for a character outside ASCII, which PSON fails on.
	unusualPSON = regexp.MustCompile(`\\u(?:[^0]|0[^0]|00[^0-7])`)
	// An alias, symbol, tag or directive, a number too large for 64 bits, or a byte order mark.
	unusualYAML = regexp.MustCompile(`(?m)(?:^|[\s\[{,])(?:[*:!]\S|[-+]?[\d_,]{19}|[-+]?0x[\da-fA-F_,]{16})|^%|\x{FEFF}`)
)

func isUnusualJSON(text string) bool {
	return !json.Valid([]byte(text)) || unusualJSON.MatchString(text)
}
func isUnusualPSON(text string) bool { return isUnusualJSON(text) || unusualPSON.MatchString(text) }
func isUnusualYAML(text string) bool { return unusualYAML.MatchString(text) }

// deepestParsed is the least nesting at which one of the module's parsers gives up.
const deepestParsed = 19

// read gives the fallback, if it is truthy, for text that is invalid or means undef or false.
func (f format) read(name, text string, fallback value.Value) (value.Value, error) {
	parsed, err := f.parse(name, []byte(text))
	switch {
	case err != nil && value.Truthy(fallback):
		return unsure(fallback, nil)
	case err != nil:
		return unsure(nil, err)
	case !utf8.ValidString(text), f.isUnusual(text), new(value.Ruler).Measure(parsed).Depth >= deepestParsed:
		return nil, errDeclined
	case !value.Truthy(parsed):
		return fallback, nil
	}
	return parsed, nil
}

func (f format) parseArgument(c *call.Call) (value.Value, error) {
	return f.read("the text", c.Text(0), c.Arg(1))
}

// loadArgument declines a URL or a relative path.
func (f format) loadArgument(c *call.Call) (value.Value, error) {
	path := c.Text(0)
	if !filepath.IsAbs(path) || strings.Contains(path, "\x00") {
		return nil, errDeclined
	}
	if !c.Exists(path) {
		c.Log(call.Warning, "there is no file to load at "+path)
		return c.Arg(1), nil
	}
	content, err := c.ReadFile(path)
	switch {
	case err != nil && value.Truthy(c.Arg(1)):
		return unsure(c.Args[1], nil) // Ruby has no limit on a file's size.
	case err != nil:
		return nil, err
	}
	return f.read(path, string(content), c.Arg(1))
}

func loadModuleMetadata(c *call.Call) (value.Value, error) {
	dir, err := moduleDir(c, c.Text(0))
	if err != nil {
		return nil, err
	}
	path := filepath.Join(dir, "metadata.json")
	if !c.Exists(path) {
		if value.Truthy(c.Arg(1)) {
			return value.NewHash(0), nil
		}
		return nil, fmt.Errorf("the module %s has no metadata.json", c.Text(0))
	}
	content, err := c.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return psonFormat.read(path, string(content), nil)
}
