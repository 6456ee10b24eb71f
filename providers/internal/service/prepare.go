// Package service provides the service type, for systemd's units and for services that bring their own commands.
package service

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/resource"
	"github.com/tautcm/taut/watchers"
)

// New returns the provider.
func New(settings kit.Settings) kit.Provider {
	return &provider{settings, watchers.NewSystemd(), kit.NewWarner(settings.Log)}
}

type provider struct {
	settings kit.Settings
	systemd  *watchers.Systemd
	warner   *kit.Warner
}

func (p *provider) Close() error { return p.systemd.Close() }

func (p *provider) Prepare(ctx context.Context, site *kit.Site, declarations []*graph.Resource) []kit.Prepared {
	return kit.Each(p.prepare).Prepare(ctx, site, declarations)
}

func (p *provider) prepare(_ *kit.Site, declaration *graph.Resource) (resource.Unit, error) {
	params := declaration.Params
	own := ownCommands{
		start: params.Text("start"), stop: params.Text("stop"), restart: params.Text("restart"), status: params.Text("status"),
		sensitive: params.HasSensitive(),
	}
	for _, name := range []string{"hasstatus", "hasrestart"} {
		if _, err := kit.Flag(params, name, true); err != nil {
			return resource.Unit{}, err
		}
	}
	ensure, err := kit.Choice(params, "ensure", "", running, stopped, "true", "false")
	if err != nil {
		return resource.Unit{}, err
	}
	if word, isBoolean := map[string]string{"true": running, "false": stopped}[ensure]; isBoolean {
		ensure = word
	}
	unit := resource.Unit{Traits: resource.Traits{ChecksUpstream: true}}
	switch name := params.Text("provider"); name {
	case "", "systemd":
		unit.Resource, err = p.prepareUnit(declaration, ensure, own)
	case "base":
		unit.Resource, err = prepareScripted(params, ensure, own)
	default:
		err = kit.Unsupported("the provider %s", name)
	}
	return unit, err
}

func (p *provider) prepareUnit(declaration *graph.Resource, ensure string, own ownCommands) (resource.Resource, error) {
	name := declaration.Name()
	if strings.ContainsAny(name, "*?[/") {
		return nil, kit.Unsupported("a name that is a pattern or a path")
	}
	p.warner.NoEffect(declaration, "with systemd", "timeout", "flags", "control", "manifest", "logonaccount", "logonpassword")
	enable, err := kit.Choice(declaration.Params, "enable", "", "true", "false", masked)
	return &service{
		systemd: p.systemd, files: p.settings.Files, yields: p.settings.Daemon,
		name: UnitName(name), ensure: ensure, enable: enable, own: own,
	}, err
}

var unitSuffixes = []string{
	".service", ".socket", ".target", ".device", ".mount", ".automount", ".swap", ".timer", ".path", ".slice", ".scope",
}

// UnitName completes and escapes a name as systemctl does.
func UnitName(name string) string {
	var unit strings.Builder
	for _, c := range []byte(name) {
		if 'a' <= c|0x20 && c|0x20 <= 'z' || strings.IndexByte(`0123456789:-_.\@`, c) >= 0 {
			unit.WriteByte(c)
		} else {
			fmt.Fprintf(&unit, `\x%02x`, c)
		}
	}
	if !slices.Contains(unitSuffixes, path.Ext(name)) {
		unit.WriteString(".service")
	}
	return unit.String()
}
