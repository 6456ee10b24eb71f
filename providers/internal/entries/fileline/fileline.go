// Package fileline provides the file_line type: one line in a file that something else owns.
package fileline

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/rubyregexp"
	"github.com/tautcm/taut/providers/internal/entries"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/resource"
)

type declared struct {
	file         entries.File
	absent, noop bool
	text         string
	hasText      bool
	// lines is the text as it is written, which may be a block of several.
	lines        []string
	match, after *pattern

	multiple, replace, replaceAll, appendUnmatched, matchForAbsence bool
}

type pattern struct {
	*rubyregexp.Regexp
	attribute string
	// err is why it is no regular expression. As in Puppet, that fails the resource once the pattern is needed.
	err error
}

func (p *pattern) flaw() error {
	if p == nil {
		return nil
	}
	return p.err
}

// New returns the provider.
func New(settings kit.Settings) kit.Provider {
	kind := &entries.Kind[*entries.Lines]{Name: "file_line", Parse: entries.ParseLines, Settings: settings}
	return kit.Each(func(site *kit.Site, declaration *graph.Resource) (resource.Unit, error) {
		d, err := read(declaration.Params, site.Noop)
		if err != nil {
			return resource.Unit{}, err
		}
		if err := kit.RefuseIfCollected(declaration, errors.Join(d.match.flaw(), d.after.flaw())); err != nil {
			return resource.Unit{}, err
		}
		unit := kind.Unit(site, declaration, d.edit, d.file.Path)
		unit.Automatic = site.Requires(declaration, "File", d.file.Path)
		return unit, nil
	})
}

func read(params graph.Params, noop bool) (d *declared, err error) {
	if err := entries.Native(params, "ruby", "line"); err != nil {
		return nil, err
	}
	if !needsNoConversion(params) {
		return nil, kit.Unsupported("the encoding %s", params.Text("encoding"))
	}
	d = &declared{text: entries.Scalar(params, "line"), hasText: params.Has("line") && !kit.IsFalse(params.Get("line"))}
	d.lines = strings.Split(strings.TrimSuffix(d.text, "\n"), "\n")
	flag := func(name string, fallback bool) bool {
		value, flagErr := kit.Flag(params, name, fallback)
		err = errors.Join(err, flagErr)
		return value
	}
	d.multiple, d.replace, d.replaceAll = flag("multiple", false), flag("replace", true), flag("replace_all_matches_not_matching_line", false)
	d.appendUnmatched, d.matchForAbsence, d.noop = flag("append_on_no_match", true), flag("match_for_absence", false), flag("noop", noop)
	d.match, d.after = compile(params, "match"), compile(params, "after")
	ensure, ensureErr := kit.Choice(params, "ensure", entries.Present, entries.Present, entries.Absent)
	path, pathErr := entries.Path(params, "path", "")
	d.absent, d.file = ensure == entries.Absent, entries.File{Path: path, KeepsLabel: true}
	switch err := errors.Join(err, ensureErr, pathErr); {
	case err != nil:
		return nil, err
	case d.replaceAll && (!d.replace || params.Has("multiple") && !d.multiple):
		return nil, errors.New("replace_all_matches_not_matching_line needs both multiple and replace to be true")
	case !d.hasText && (!d.absent || !d.matchForAbsence || d.match == nil):
		return nil, errors.New("line is required, unless match and match_for_absence say what is to be absent")
	}
	return d, nil
}

func compile(params graph.Params, attribute string) *pattern {
	value := params.Get(attribute)
	if value == nil || attribute == "after" && kit.IsFalse(value) {
		return nil
	}
	compiled, err := rubyregexp.Compile(source(value))
	switch {
	case kit.IsFalse(value):
		err = errors.New("it is false")
	case err != nil && graph.HasSensitive(value):
		err = errors.New(graph.Redacted)
	}
	if err != nil {
		err = fmt.Errorf("%s is not a regular expression: %w", attribute, err)
	}
	return &pattern{compiled, attribute, err}
}

var extendsASCII = regexp.MustCompile(`(?i)^(iso-?8859-\d+|windows-125\d|(us-)?ascii(-8bit)?|binary)$`)

// needsNoConversion reports whether the declared text has the same bytes in the file's encoding.
func needsNoConversion(params graph.Params) bool {
	encoding, text := params.Text("encoding"), params.Text("line")+params.Text("match")+params.Text("after")
	isASCII := !strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII })
	return encoding == "" || strings.EqualFold(encoding, "UTF-8") || isASCII && extendsASCII.MatchString(encoding)
}

// source takes a pattern from a string or a Regexp value.
func source(v graph.Value) string {
	if rich, ok := graph.Unwrap(v).(graph.Rich); ok && rich.Type == "Regexp" {
		v = rich.Fields.Get("__pvalue")
	}
	return graph.Text(v)
}
