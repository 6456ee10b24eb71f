// Package sshkey provides the sshkey type: hosts' public keys in a known_hosts file.
package sshkey

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/entries"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/resource"
)

var defaultFile = entries.File{Path: "/etc/ssh/ssh_known_hosts", NewMode: 0o644}

// Lines with a marker, such as @revoked, have no key type as their second word, and so are not records.
var layout = &entries.Layout{
	Columns:  []string{"name", "host_aliases", "type", "key"},
	Required: []string{"name", "type", "key"},
	Parse: func(line string) (string, []string) {
		words := strings.Fields(line)
		if len(words) < 3 || words[0][0] == '#' || words[0][0] == ',' || !IsType(words[1]) {
			return "", nil
		}
		name, aliases, _ := strings.Cut(words[0], ",")
		return name + "@" + words[1], []string{name, aliases, words[1], strings.Join(words[2:], " ")}
	},
	Render: func(fields []string) string {
		return strings.TrimSuffix(fields[0]+","+fields[1], ",") + " " + fields[2] + " " + fields[3]
	},
}

type provider struct{ kind *entries.Kind[*entries.Table] }

// New returns the provider.
func New(settings kit.Settings) kit.Provider {
	return provider{&entries.Kind[*entries.Table]{Name: "sshkey", Parse: layout.ParseTable, Settings: settings, CountsAttempts: true}}
}

func (p provider) Prepare(ctx context.Context, site *kit.Site, declarations []*graph.Resource) []kit.Prepared {
	targets := entries.Targets(declarations, defaultFile)
	shared := fmt.Sprint(targets)
	return kit.Each(func(site *kit.Site, declaration *graph.Resource) (resource.Unit, error) {
		if key := entries.Scalar(declaration.Params, "key"); key != strings.TrimSpace(key) && site.Catalog.Types.AtLeast("Sshkey", "2.5.1") {
			return resource.Unit{}, errors.New("the key may not start or end with white space")
		}
		record, path, err := read(declaration)
		if err != nil {
			return resource.Unit{}, err
		}
		record.Elsewhere = targets
		unit := p.kind.Unit(site, declaration, record.Edit, path)
		unit.Identity, unit.Context = "Sshkey["+record.Key+"]", shared
		return unit, nil
	}).Prepare(ctx, site, declarations)
}

func (p provider) Purge(site *kit.Site) resource.Unit {
	spared := map[string]bool{}
	for _, declaration := range site.OfType("Sshkey") {
		if name, keyType, err := identify(declaration); err == nil {
			spared[name+"@"+keyType] = true
		}
	}
	return entries.PurgeUnit(p.kind, defaultFile, "Sshkey", spared)
}

const separators = ", \t\r\n\f\v"

func identify(declaration *graph.Resource) (name, keyType string, err error) {
	schema, _ := graph.Builtin("sshkey")
	key, err := schema.Key(declaration.Ref.Title, declaration.Params)
	if err != nil {
		return "", "", err
	}
	if name = key[0]; name == "" || strings.ContainsAny(name, separators) {
		return "", "", errors.New("the name must be one host, with no comma or white space; put others in host_aliases")
	}
	if key[1] != "" {
		keyType, err = Type(key[1])
	}
	return name, keyType, err
}

func read(declaration *graph.Resource) (record *entries.Record, path string, err error) {
	params := declaration.Params
	if err := entries.Native(params, "parsed", "key", "target"); err != nil {
		return nil, "", err
	}
	name, keyType, err := identify(declaration)
	if err != nil {
		return nil, "", err
	}
	record = &entries.Record{Key: name + "@" + keyType, Params: params, Want: map[string]string{"name": name, "type": keyType}}
	if record.Ensure, err = entries.Ensure(params, "key", "host_aliases", "target"); err != nil {
		return nil, "", err
	}
	if params.Has("key") {
		record.Want["key"] = strings.TrimSpace(entries.Scalar(params, "key"))
		if err := kit.RefuseIfCollected(declaration, errors.New("key is empty")); err != nil && record.Want["key"] == "" {
			return nil, "", err
		}
	}
	if params.Has("host_aliases") {
		aliases := params.Texts("host_aliases")
		if strings.ContainsAny(strings.Join(aliases, ""), separators) {
			return nil, "", errors.New("host_aliases takes a list of names, none with a comma or white space in it")
		}
		record.Want["host_aliases"] = strings.TrimRight(strings.Join(aliases, ","), ",")
	}
	path, err = entries.Target(params, defaultFile.Path)
	record.Target = entries.File{Path: path, NewMode: defaultFile.NewMode}
	return record, path, err
}
