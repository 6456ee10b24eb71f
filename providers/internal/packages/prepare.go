// Package packages provides the package type, for apt and dpkg.
package packages

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/command"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/resource"
)

const (
	present, latest, absent, purged = "present", "latest", "absent", "purged"
	hold, none                      = "hold", "none"
)

// New returns the provider.
func New(settings kit.Settings) kit.Provider {
	return &provider{settings: settings, warner: kit.NewWarner(settings.Log), turn: semaphore.NewWeighted(1)}
}

type provider struct {
	settings kit.Settings
	warner   *kit.Warner
	// turn allows one operation at a time, and no reading of the database halfway through one.
	turn *semaphore.Weighted

	// watched maps each watching *pkg to its wake function.
	watched   sync.Map
	reviewDue atomic.Bool
}

func (p *provider) Prepare(ctx context.Context, site *kit.Site, declarations []*graph.Resource) []kit.Prepared {
	return kit.Each(p.prepare).Prepare(ctx, site, declarations)
}

// onDebian reports whether apt is the machine's own package manager, and not merely installed.
func onDebian() bool {
	_, err := os.Stat("/etc/debian_version")
	return err == nil && command.Installed("apt-get")
}

var (
	plainName    = regexp.MustCompile(`\A[A-Za-z0-9][\w+.:-]*\z`)
	plainVersion = regexp.MustCompile(`\A[0-9][\w+.:~*-]*\z`)
)

func (p *provider) prepare(site *kit.Site, declaration *graph.Resource) (resource.Unit, error) {
	params := declaration.Params
	manager := params.Text("provider")
	switch {
	case manager == "" && !onDebian():
		return resource.Unit{}, kit.Unsupported("this machine's package manager")
	case manager != "" && manager != "apt" && manager != "dpkg":
		return resource.Unit{}, kit.Unsupported("the provider %s", manager)
	}
	k := &pkg{
		provider: p, name: declaration.Name(), viaDpkg: manager == "dpkg", sensitive: params.HasSensitive(),
		source: params.Text("source"), responseFile: params.Text("responsefile"),
	}
	if strings.ContainsAny(k.name, "\n\x00") && params.Text("ensure") != absent {
		return resource.Unit{}, kit.FailAlone(errors.New("a package's name cannot hold a line break"))
	}
	if !plainName.MatchString(k.name) {
		return resource.Unit{}, kit.Unsupported("a name that is not a plain package name")
	}
	if err := errors.Join(k.readEnsure(params), k.readOptions(params)); err != nil {
		return resource.Unit{}, err
	}
	p.warner.NoEffect(declaration, "with apt and dpkg", "uninstall_options", "reinstall_on_refresh", "install_only", "enable_only", "adminfile")
	if k.viaDpkg {
		p.warner.NoEffect(declaration, "with dpkg", "install_options", "responsefile")
	}
	// An install may bring in what a later removal is to take out, so the two never share a batch.
	traits := resource.Traits{Group: "package installs", Lengthy: true}
	if k.removes() {
		traits.Group = "package removals"
	}
	files := site.Requires(declaration, "File", k.responseFile, params.Text("adminfile"), k.source)
	return resource.Unit{Resource: k, Traits: traits, Automatic: files}, nil
}

func (k *pkg) readEnsure(params graph.Params) (err error) {
	if len(params.Texts("ensure")) > 1 {
		return kit.Unsupported("a list in ensure")
	}
	if slices.Contains(params.Texts("ensure"), "") {
		return errors.New("ensure must be present, latest, absent, purged or a version, not empty")
	}
	switch k.ensure = strings.Join(params.Texts("ensure"), ""); k.ensure {
	case "", "installed":
		k.ensure = present
	case present, latest, absent, purged:
	default:
		if k.viaDpkg {
			return errors.New("the provider dpkg cannot choose a version; use ensure => latest to install the one in source")
		}
		if !plainVersion.MatchString(k.ensure) {
			return kit.Unsupported("ensure => %s", graph.Describe(params.Get("ensure")))
		}
	}
	if k.mark, err = kit.Choice(params, "mark", "", hold, none); k.mark != "" && k.removes() {
		return fmt.Errorf("mark cannot go with ensure => %s", k.ensure)
	}
	return err
}

func (k *pkg) readOptions(params graph.Params) (err error) {
	if k.allowVirtual, err = kit.YesOrNo(params, "allow_virtual", false); err != nil {
		return err
	}
	if k.allowCdrom, err = kit.Flag(params, "allowcdrom", false); err != nil {
		return err
	}
	if _, err = kit.Flag(params, "reinstall_on_refresh", false); err != nil {
		return err
	}
	if slices.Contains(kit.Elements(params.Get("install_options")), nil) {
		return errors.New("install_options must be a list of strings and hashes, with no undef")
	}
	configFiles, err := kit.Choice(params, "configfiles", "keep", "keep", "replace")
	if err != nil {
		return err
	}
	k.conffiles = map[string]string{"keep": "--force-confold", "replace": "--force-confnew"}[configFiles]
	for _, option := range graph.Flatten(graph.Unwrap(params.Get("install_options"))) {
		switch option := graph.Unwrap(option).(type) {
		case graph.String:
			k.options = append(k.options, string(option))
		case graph.Hash:
			var pairs []string
			for _, entry := range option {
				pairs = append(pairs, graph.Text(entry.Key)+"="+graph.Text(entry.Value))
			}
			slices.Sort(pairs)
			k.options = append(k.options, pairs...)
		default:
			return errors.New("install_options must be a list of strings and hashes")
		}
	}
	return nil
}
