// Package host provides the host type: entries in /etc/hosts and files like it.
package host

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/entries"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/resource"
)

var defaultFile = entries.File{Path: "/etc/hosts", NewMode: 0o600}

var layout = &entries.Layout{
	Columns:  []string{"ip", "name", "host_aliases", "comment"},
	Required: []string{"ip", "name"},
	Parse: func(line string) (string, []string) {
		record, comment, _ := strings.Cut(line, "#")
		words := strings.Fields(record)
		if len(words) < 2 || !strings.ContainsAny(line[:1], "0123456789abcdef:") && !isAddress(line[:strings.IndexAny(line+" ", " \t")]) {
			return "", nil
		}
		return words[1], []string{words[0], words[1], strings.Join(words[2:], " "), strings.TrimSpace(comment)}
	},
	Render: func(fields []string) string {
		line := fields[0] + "\t" + fields[1]
		if fields[2] != "" {
			line += "\t" + fields[2]
		}
		if fields[3] != "" {
			line += "\t# " + fields[3]
		}
		return line
	},
}

type provider struct{ kind *entries.Kind[*entries.Table] }

// New returns the provider.
func New(settings kit.Settings) kit.Provider {
	return provider{&entries.Kind[*entries.Table]{Name: "host", Parse: layout.ParseTable, Settings: settings, CountsAttempts: true}}
}

func (p provider) Prepare(ctx context.Context, site *kit.Site, declarations []*graph.Resource) []kit.Prepared {
	targets := entries.Targets(declarations, defaultFile)
	shared := fmt.Sprint(targets)
	return kit.Each(func(site *kit.Site, declaration *graph.Resource) (resource.Unit, error) {
		record, path, err := read(declaration)
		if err != nil {
			return resource.Unit{}, err
		}
		record.Elsewhere = targets
		unit := p.kind.Unit(site, declaration, record.Edit, path)
		unit.Context = shared
		return unit, nil
	}).Prepare(ctx, site, declarations)
}

func (p provider) Purge(site *kit.Site) resource.Unit {
	return entries.PurgeUnit(p.kind, defaultFile, "Host", entries.Names(site, "Host"))
}

var hostName = regexp.MustCompile(`^\w([\w-]*\w)?(\.\w([\w-]*\w)?)*\.*$`)

func read(declaration *graph.Resource) (record *entries.Record, path string, err error) {
	params, name := declaration.Params, declaration.Name()
	if err := entries.Native(params, "parsed", "ip", "comment", "target"); err != nil {
		return nil, "", err
	}
	if !hostName.MatchString(name) {
		return nil, "", fmt.Errorf("%q is not a host name: between its dots may stand only letters, digits, _ and an inner -", name)
	}
	record = &entries.Record{Key: name, Params: params, Want: map[string]string{"name": name}}
	if record.Ensure, err = entries.Ensure(params, "ip", "host_aliases", "comment", "target"); err != nil {
		return nil, "", err
	}
	if err := readFields(params, record.Want); err != nil {
		return nil, "", err
	}
	if strings.Contains(record.Want["host_aliases"], "#") {
		if err := kit.RefuseIfCollected(declaration, errors.New("a # in host_aliases would start a comment")); err != nil {
			return nil, "", err
		}
	}
	path, err = entries.Target(params, defaultFile.Path)
	record.Target = entries.File{Path: path, NewMode: defaultFile.NewMode}
	return record, path, err
}

func readFields(params graph.Params, want map[string]string) error {
	if params.Has("ip") {
		want["ip"] = entries.Scalar(params, "ip")
		if strings.Contains(want["ip"], ":") { // Puppet allows spaces around an IPv6 address only.
			want["ip"] = strings.Trim(want["ip"], " \t")
		}
		if !isAddress(want["ip"]) {
			return fmt.Errorf("ip must be an IPv4 or IPv6 address, not %s", graph.Describe(params.Get("ip")))
		}
	}
	if params.Has("host_aliases") {
		aliases := params.Texts("host_aliases")
		for _, alias := range aliases {
			if alias == "" || strings.ContainsAny(alias, " \t\r\n\f\v") {
				return errors.New("host_aliases takes a list of names, none empty or with white space in it; [] removes them all")
			}
		}
		want["host_aliases"] = strings.Join(aliases, " ")
	}
	if params.Has("comment") {
		if comment := graph.Flatten(params.Get("comment")); len(comment) > 0 && !kit.IsString(comment[0]) {
			return fmt.Errorf("comment must be a string, not %s", graph.Describe(comment[0]))
		}
		want["comment"] = strings.TrimSpace(entries.Scalar(params, "comment"))
	}
	return entries.OneLine("comment", entries.Scalar(params, "comment"))
}

// isAddress allows leading zeros in an IPv4 address, as Puppet does.
func isAddress(text string) bool {
	if strings.Contains(text, ":") {
		_, err := netip.ParseAddr(text)
		return err == nil && !strings.ContainsAny(text, " \t\r\n#")
	}
	parts := strings.Split(text, ".")
	for _, part := range parts {
		if _, err := strconv.ParseUint(part, 10, 8); err != nil || len(part) > 3 {
			return false
		}
	}
	return len(parts) == 4
}
