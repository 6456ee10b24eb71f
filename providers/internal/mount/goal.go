package mount

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/entries"
	"github.com/tautcm/taut/providers/internal/kit"
)

// The states of a mount. All but ghost are values of ensure too, as is defined: mounted or unmounted.
const (
	absent    = "absent"
	unmounted = "unmounted"
	ghost     = "ghost"
	mounted   = "mounted"
	defined   = "defined"
)

// properties are the attributes that make Puppet manage the entry, and so give dump and pass their defaults.
var properties = []string{"ensure", "device", "blockdevice", "fstype", "options", "pass", "atboot", "dump", "target"}

// A goal is one declaration, validated.
type goal struct {
	name string
	// ensure is empty if it is not declared. An entry is then corrected, and a ghost is given one.
	ensure string
	target string
	record entries.Record
	// isManaged is false for a mount that has only a name, and is there to be refreshed or referred to.
	isManaged bool
	// canRemount is false if a refresh has to unmount the file system and mount it again.
	canRemount bool
	isSwap     bool
}

// Point gives the directory that a mount's declaration names, or "" for a name such as a swap area's "none".
func Point(declaration *graph.Resource) string { return pointOf(canonicalName(declaration.Name())) }

func pointOf(name string) string {
	if !filepath.IsAbs(name) {
		return ""
	}
	return filepath.Clean(name)
}

func readGoal(declaration *graph.Resource) (*goal, error) {
	params := declaration.Params
	if err := entries.Native(params, "parsed", properties...); err != nil {
		return nil, err
	}
	if err := validate(params); err != nil {
		return nil, err
	}
	g := &goal{name: canonicalName(declaration.Name()), isSwap: entries.Scalar(params, "fstype") == "swap"}
	var err error
	if g.ensure, err = kit.Choice(params, "ensure", "", "present", defined, unmounted, absent, mounted); err != nil {
		return nil, err
	}
	if g.ensure == "present" {
		g.ensure = defined
	}
	if g.canRemount, err = kit.Flag(params, "remounts", true); err != nil {
		return nil, err
	}
	if g.target, err = entries.Target(params, defaultFile.Path); err != nil {
		return nil, err
	}
	g.isManaged = slices.ContainsFunc(properties, func(name string) bool { return isSet(params, name) })
	g.record = entries.Record{
		Key:    g.name,
		Want:   wantedFields(g.name, params),
		Params: params,
		Target: entries.File{Path: g.target, NewMode: defaultFile.NewMode},
	}
	if device, isDeclared := g.record.Want["device"]; isDeclared && device == "" && g.ensure != absent {
		return nil, kit.FailAlone(errors.New("device is empty, and no entry can be written without it; use 'none'"))
	}
	return g, nil
}

// isSet reports whether Puppet would enforce a property, which it does not for false or an empty list.
func isSet(params graph.Params, name string) bool {
	values := graph.Flatten(params.Get(name))
	return len(values) > 0 && (name == "atboot" || !kit.IsFalse(values[0]))
}

func wantedFields(name string, params graph.Params) map[string]string {
	want := map[string]string{"name": name}
	for _, column := range []string{"device", "fstype", "options", "dump", "pass"} {
		switch {
		case isSet(params, column):
			want[column] = entries.Scalar(params, column)
		case !params.Has(column) && (column == "dump" || column == "pass"):
			want[column] = "0"
		}
	}
	if device, isDeclared := want["device"]; isDeclared {
		want["device"] = unescaper.Replace(device)
	}
	return want
}

// validate refuses what Puppet does. It quotes neither options nor the device, which may hold a password.
func validate(params graph.Params) error {
	for _, name := range []string{"fstype", "options"} {
		for _, value := range graph.Flatten(params.Get(name)) {
			if text := graph.Text(value); !kit.IsString(value) || text == "" || strings.ContainsAny(text, whiteSpace) {
				return fmt.Errorf("%s must be a string that is not empty and has no white space in it", name)
			}
		}
	}
	if strings.ContainsAny(entries.Scalar(params, "blockdevice"), whiteSpace) {
		return errors.New("blockdevice must have no white space in it")
	}
	// Puppet looks for either digit anywhere in the value.
	for _, dump := range params.Texts("dump") {
		if !strings.ContainsAny(dump, "01") {
			return fmt.Errorf("dump must be 0 or 1, not %s", graph.Describe(params.Get("dump")))
		}
	}
	for _, atboot := range params.Texts("atboot") {
		if !slices.Contains([]string{"true", "false", "yes", "no"}, strings.ToLower(atboot)) {
			return fmt.Errorf("atboot must be true or false, not %s", graph.Describe(params.Get("atboot")))
		}
	}
	return nil
}

// isMetBy reports whether a state is one that ensure allows.
func (g *goal) isMetBy(state string) bool {
	switch g.ensure {
	case "":
		return true
	case defined:
		return state == mounted || state == unmounted
	}
	return state == g.ensure
}

func stateOf(isListed, isMounted bool) string {
	switch {
	case isListed && isMounted:
		return mounted
	case isListed:
		return unmounted
	case isMounted:
		return ghost
	}
	return absent
}
