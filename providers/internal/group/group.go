// Package group provides the group type, through groupadd and its kin.
package group

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/accounts"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/internal/shadowtools"
	"github.com/tautcm/taut/providers/resource"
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
	kit.Watches
	name string
	// Any of the gids will do, and the first is the one that is set.
	gids                       []string
	present, system, allowDupe bool
}

func (p provider) prepare(_ *kit.Site, declaration *graph.Resource) (resource.Unit, error) {
	if err := shadowtools.Native(p.warner, declaration, "groupadd", "forcelocal", "members"); err != nil {
		return resource.Unit{}, err
	}
	params := declaration.Params
	g := &group{name: declaration.Name()}
	g.Watches = kit.Watches{accounts.Watch(p.files, accounts.GroupKind, g.name)}
	var gidErr error
	g.gids, gidErr = readGIDs(params)
	ensure, ensureErr := kit.Choice(params, "ensure", "present", "present", "absent")
	system, systemErr := kit.YesOrNo(params, "system", false)
	allowDupe, allowDupeErr := kit.YesOrNo(params, "allowdupe", false)
	g.present, g.system, g.allowDupe = ensure == "present", system, allowDupe
	nameErr := kit.RefuseIfCollected(declaration, shadowtools.ValidField("the name", g.name))
	return resource.Unit{Resource: g, Traits: resource.Traits{Passive: true}}, errors.Join(nameErr, gidErr, ensureErr, systemErr, allowDupeErr)
}

// readGIDs leaves a number that is out of range for groupadd to refuse.
func readGIDs(params graph.Params) (gids []string, err error) {
	for _, value := range graph.Flatten(graph.Unwrap(params.Get("gid"))) {
		gid, isNumber, err := shadowtools.Integer("gid", graph.Text(value))
		if err != nil {
			return nil, err
		}
		if !isNumber && kit.IsString(value) {
			return nil, fmt.Errorf("gid must be a number, not %s", graph.Describe(params.Get("gid")))
		}
		gids = append(gids, gid)
	}
	return gids, nil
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
	case g.present && g.gids != nil && !slices.Contains(g.gids, gid):
		return []resource.Change{{Property: "gid", From: gid, To: g.gids[0]}}, nil
	}
	return nil, nil
}

func (g *group) Apply(ctx context.Context, changes []resource.Change) ([]resource.Change, error) {
	var number []string
	if g.gids != nil {
		if number = []string{"--gid", g.gids[0]}; g.allowDupe {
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
