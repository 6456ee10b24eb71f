// Package group provides the group type, through groupadd and its kin.
package group

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/tautcm/taut/engine/resource"
	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/accounts"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/internal/shadowtools"
	"github.com/tautcm/taut/watchers"
)

// New returns the provider.
func New(settings kit.Settings) kit.Provider {
	return provider{settings.Files, kit.NewWarner(settings.Log)}
}

type provider struct {
	files  *watchers.Files
	warner *kit.Warner
}

func (p provider) Prepare(ctx context.Context, site *kit.Site, declarations []*graph.Resource) []kit.Prepared {
	return kit.Each(p.prepare).Prepare(ctx, site, declarations)
}

type group struct {
	*kit.PathWatcher
	name, gid                  string
	present, system, allowDupe bool
}

func (p provider) prepare(_ *kit.Site, declaration *graph.Resource) (resource.Unit, error) {
	if err := shadowtools.Native(p.warner, declaration, "groupadd", "forcelocal", "members"); err != nil {
		return resource.Unit{}, err
	}
	params := declaration.Params
	g := &group{PathWatcher: kit.WatchPaths(p.files, watchers.Itself, "/etc/group"), name: declaration.Name()}
	if params.Has("gid") {
		gid, ok := accounts.Number(params.Text("gid"))
		if !ok {
			return resource.Unit{}, fmt.Errorf("gid must be a number, not %s", graph.Describe(params.Get("gid")))
		}
		g.gid = strconv.Itoa(gid)
	}
	ensure, ensureErr := kit.Choice(params, "ensure", "present", "present", "absent")
	system, systemErr := params.Bool("system", false)
	allowDupe, allowDupeErr := params.Bool("allowdupe", false)
	g.present, g.system, g.allowDupe = ensure == "present", system, allowDupe
	return resource.Unit{Resource: g, Traits: resource.Traits{Passive: true}},
		errors.Join(shadowtools.ValidField("the name", g.name), ensureErr, systemErr, allowDupeErr)
}

func (g *group) Check(ctx context.Context, _ resource.Scope) ([]resource.Change, error) {
	shadowtools.Settle(ctx)
	found, err := accounts.GroupNamed(ctx, g.name)
	exists := err == nil
	switch gid := strconv.Itoa(found.GID); {
	case !exists && !errors.Is(err, accounts.ErrUnknown):
		return nil, err
	case g.present && !exists:
		return []resource.Change{shadowtools.Created}, nil
	case !g.present && exists:
		return []resource.Change{shadowtools.Removed}, nil
	case g.present && g.gid != "" && g.gid != gid:
		return []resource.Change{{Property: "gid", From: gid, To: g.gid}}, nil
	}
	return nil, nil
}

func (g *group) Apply(ctx context.Context, changes []resource.Change) ([]resource.Change, error) {
	var number []string
	if g.gid != "" {
		if number = []string{"--gid", g.gid}; g.allowDupe {
			number = append(number, "--non-unique")
		}
	}
	var argv []string
	switch changes[0] {
	case shadowtools.Removed:
		argv = []string{"groupdel"}
	case shadowtools.Created:
		if argv = append([]string{"groupadd"}, number...); g.system {
			argv = append(argv, "--system")
		}
	default:
		argv = append([]string{"groupmod"}, number...)
	}
	if err := shadowtools.Run(ctx, nil, append(argv, "--", g.name)...); err != nil {
		return nil, err
	}
	return changes, nil
}
