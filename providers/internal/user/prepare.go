// Package user provides the user type, through useradd and its kin.
package user

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tautcm/taut/engine/resource"
	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/accounts"
	"github.com/tautcm/taut/providers/internal/entries/authorizedkey"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/internal/shadowtools"
	"github.com/tautcm/taut/watchers"
)

// New returns the provider.
func New(settings kit.Settings) kit.Provider { return provider{settings, kit.NewWarner(settings.Log)} }

type provider struct {
	settings kit.Settings
	warner   *kit.Warner
}

func (p provider) Prepare(ctx context.Context, site *kit.Site, declarations []*graph.Resource) []kit.Prepared {
	purger := sync.OnceValue(func() *authorizedkey.Purger { return authorizedkey.NewPurger(p.settings, site) })
	return kit.Each(func(site *kit.Site, declaration *graph.Resource) (resource.Unit, error) {
		return p.prepare(site, declaration, purger)
	}).Prepare(ctx, site, declarations)
}

func (p provider) prepare(site *kit.Site, declaration *graph.Resource, purger func() *authorizedkey.Purger) (resource.Unit, error) {
	if err := shadowtools.Native(p.warner, declaration, "useradd", "forcelocal"); err != nil {
		return resource.Unit{}, err
	}
	u := &user{
		PathWatcher: kit.WatchPaths(p.settings.Files, watchers.Itself, "/etc/passwd", "/etc/shadow", "/etc/group"),
		name:        declaration.Name(), wanted: map[string][]string{}, hidden: map[string]bool{"password": true},
	}
	if err := u.read(declaration.Params); err != nil {
		return resource.Unit{}, err
	}
	unit := resource.Unit{Resource: u, Traits: resource.Traits{Passive: true}, Automatic: u.requiredGroups(site, declaration)}
	files, err := readKeyFiles(declaration.Params)
	if len(files) > 0 && u.ensure != "absent" {
		keys := purger().Purge(u.name, func(ctx context.Context) []string { return u.locate(ctx, files) })
		unit.Resource, unit.Context, unit.Traits.Aggregates = purgingUser{u, keys}, purger().Context, true
	}
	return unit, err
}

func (u *user) read(params graph.Params) error {
	for _, p := range properties {
		if !params.Has(p.name) {
			continue
		}
		values := params.Texts(p.name)
		for i := range values {
			var err error
			if values[i], err = normalize(p.name, values[i]); err != nil {
				return err
			}
		}
		if len(values) > 0 || p.name == "groups" {
			u.wanted[p.name] = values
		}
		u.hidden[p.name] = u.hidden[p.name] || graph.HasSensitive(params.Get(p.name))
	}
	// A declaration that says nothing of the account leaves it as it is, even missing.
	implied := ""
	if len(u.wanted) > 0 {
		implied = "present"
	}
	var problems [5]error
	var membership string
	u.ensure, problems[0] = kit.Choice(params, "ensure", implied, "present", "absent")
	membership, problems[1] = kit.Choice(params, "membership", "minimum", "minimum", "inclusive")
	u.system, problems[2] = params.Bool("system", false)
	u.allowDupe, problems[3] = params.Bool("allowdupe", false)
	u.manageHome, problems[4] = params.Bool("managehome", false)
	u.inclusive = membership == "inclusive"
	return errors.Join(append(problems[:], shadowtools.ValidField("the name", u.name))...)
}

// normalize spells a value as it will be read back.
func normalize(attribute, text string) (string, error) {
	_, isNumber := accounts.Number(text)
	switch attribute {
	case "uid", "password_min_age", "password_max_age", "password_warn_days":
		number, err := strconv.Atoi(text)
		if err != nil {
			return "", fmt.Errorf("%s must be a whole number", attribute)
		}
		return strconv.Itoa(number), nil
	case "expiry":
		if _, err := time.Parse(time.DateOnly, text); err != nil && text != "absent" {
			return "", errors.New("expiry must be a date such as '2040-01-31', or absent")
		}
	case "groups":
		if isNumber || text == "" || strings.Contains(text, ",") {
			return "", errors.New("groups must be a list with one group's name in each entry, and no numbers")
		}
	}
	return text, shadowtools.ValidField(attribute, text)
}

func (u *user) requiredGroups(site *kit.Site, declaration *graph.Resource) []graph.Dependency {
	names := slices.Clone(u.wanted["groups"])
	for _, gid := range u.wanted["gid"] {
		if _, isNumber := accounts.Number(gid); !isNumber {
			names = append(names, gid)
			continue
		}
		groups := site.OfType("Group")
		if i := slices.IndexFunc(groups, func(g *graph.Resource) bool { return g.Params.Text("gid") == gid }); i >= 0 {
			names = append(names, groups[i].Ref.Title)
		}
	}
	return site.Requires(declaration, "Group", names...)
}
