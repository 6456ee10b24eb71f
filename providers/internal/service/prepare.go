// Package service provides the service type. A service is one of systemd's units, which is read and driven
// over systemd's bus and watched through its signals. On a machine without systemd, or with the provider base,
// it is scripted: an init script or the manifest's own commands do the work, and its processes are polled.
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
	return &provider{settings, newSystemd(settings), kit.NewWarner(settings.Log)}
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
	switch name := params.Text("provider"); {
	case (name == "" || name == "systemd") && watchers.SeesForeignSystemd():
		// Puppet goes through systemctl, which in a chroot enables units but starts and stops nothing.
		err = kit.Unsupported("a service in a chroot or container that sees another system's systemd")
	case name == "" && !watchers.HasSystemd():
		unit.Resource, err = p.prepareInitScript(declaration, ensure, own)
	case name == "" || name == "systemd":
		unit.Resource, err = p.prepareUnit(declaration, ensure, own)
	case name == "base":
		unit.Resource, err = p.prepareBase(declaration, ensure, own)
	default:
		err = kit.Unsupported("the provider %s", name)
	}
	return unit, err
}

func (p *provider) prepareUnit(declaration *graph.Resource, ensure string, own ownCommands) (resource.Resource, error) {
	name := declaration.Name()
	if !isPlainName(name) {
		return nil, kit.Unsupported("a name that is a pattern or a path")
	}
	p.warner.NoEffect(declaration, "with systemd", "timeout", "flags", "control", "manifest", "logonaccount", "logonpassword")
	enable, err := kit.Choice(declaration.Params, "enable", "", "true", "false", masked)
	s := &service{systemd: p.systemd, yields: p.settings.Daemon, name: UnitName(name), ensure: ensure, enable: enable, own: own}
	s.watch = &unitWatch{systemd: p.systemd, name: s.name}
	s.Watches = kit.Watches{s.watch}
	if enable != "" {
		s.Watches = append(s.Watches, watchLinks(p.settings.Files, s.name))
	}
	if own.status != "" && ensure != "" {
		s.processes = newProcesses(p.settings, declaration)
		s.Watches = append(s.Watches, s.processes.watches("what its status command finds")...)
	}
	return s, err
}

// isPlainName is false for a pattern or a path, which systemctl also takes.
func isPlainName(name string) bool { return !strings.ContainsAny(name, "*?[/") }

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
