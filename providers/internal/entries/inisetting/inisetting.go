// Package inisetting provides the ini_setting type: one key of an INI file.
package inisetting

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/entries"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/resource"
)

type declared struct {
	syntax
	file                 entries.File
	sectionName, key     string
	value                string
	hasValue, absent     bool
	written, indentChar  string
	indentWidth          int
	addSection, onNotice bool
	// show is "true", "md5" or "false".
	show          string
	emptySections emptySections
}

// emptySections is what becomes of a heading when the last setting under it is removed. It has changed
// twice in the inifile module.
type emptySections int

const (
	removedIfNoLines      emptySections = iota // up to 6.1.0, and without the module
	removedIfOnlyNewlines                      // 6.1.1 to 6.2.0
	kept                                       // since 6.3.0
)

func emptySectionsOf(types graph.Types) emptySections {
	switch {
	case types.AtLeast("Ini_setting", "6.3.0"):
		return kept
	case types.AtLeast("Ini_setting", "6.1.1"):
		return removedIfOnlyNewlines
	}
	return removedIfNoLines
}

// A refreshOnly setting is always in sync, and is written when it is notified.
type refreshOnly struct{ setting resource.Resource }

func (refreshOnly) Check(context.Context, resource.Scope) ([]resource.Change, error) { return nil, nil }

func (refreshOnly) Apply(context.Context, []resource.Change) ([]resource.Change, error) {
	return nil, nil
}

func (r refreshOnly) Refresh(ctx context.Context) ([]resource.Change, error) {
	return r.setting.Apply(ctx, nil)
}

// A relay does nothing when it is notified, but passes the notification on.
type relay struct {
	*entries.Resource[*entries.Lines]
}

func (relay) Refresh(context.Context) ([]resource.Change, error) { return nil, nil }

// New returns the provider.
func New(settings kit.Settings) kit.Provider {
	kind := &entries.Kind[*entries.Lines]{Name: "ini_setting", Parse: entries.ParseLines, Settings: settings}
	return kit.Each(func(site *kit.Site, declaration *graph.Resource) (resource.Unit, error) {
		d, err := read(declaration.Params, settings.ShowDiff)
		if err != nil {
			return resource.Unit{}, err
		}
		d.emptySections = emptySectionsOf(site.Catalog.Types)
		unit := kind.Unit(site, declaration, d.edit, d.file.Path)
		if d.onNotice {
			unit = resource.Unit{Resource: refreshOnly{unit.Resource}}
		} else {
			unit.Resource = relay{unit.Resource.(*entries.Resource[*entries.Lines])}
		}
		unit.Context += strconv.Itoa(int(d.emptySections))
		unit.Automatic = site.Requires(declaration, "File", filepath.Dir(d.file.Path))
		return unit, nil
	})
}

func read(params graph.Params, showDiff bool) (*declared, error) {
	if err := entries.Native(params, "ruby", "value"); err != nil {
		return nil, err
	}
	text := func(name, fallback string) string {
		if params.Has(name) {
			return params.Text(name)
		}
		return fallback
	}
	d := &declared{
		sectionName: params.Text("section"), key: strings.Trim(params.Text("setting"), space),
		value: strings.Trim(entries.Scalar(params, "value"), space), hasValue: params.Has("value"),
		written: text("key_val_separator", " = "), indentChar: text("indent_char", " "), indentWidth: -1,
	}
	d.syntax = syntax{cmp.Or(strings.Trim(d.written, space), " "), text("section_prefix", "["), text("section_suffix", "]")}
	if d.written == "" || d.key == "" && d.hasValue {
		return nil, kit.Unsupported("an empty key_val_separator or setting")
	}
	var problems [6]error
	var ensure string
	ensure, problems[0] = kit.Choice(params, "ensure", entries.Present, entries.Present, entries.Absent)
	d.file.Path, problems[1] = entries.Path(params, "path", "")
	d.addSection, problems[2] = params.Bool("force_new_section_creation", true)
	d.onNotice, problems[3] = params.Bool("refreshonly", false)
	d.show, problems[4] = kit.Choice(params, "show_diff", "true", "true", "false", "md5")
	if params.Has("indent_width") {
		width, err := strconv.ParseUint(params.Text("indent_width"), 10, 16)
		if d.indentWidth = int(width); err != nil {
			problems[5] = fmt.Errorf("indent_width must be a whole number, not %s", graph.Describe(params.Get("indent_width")))
		}
	}
	if !showDiff || graph.HasSensitive(params.Get("value")) {
		d.show = "false"
	}
	d.absent, d.file.NewMode = ensure == entries.Absent, 0o644
	d.file.KeepsLabel = true
	return d, errors.Join(problems[:]...)
}
