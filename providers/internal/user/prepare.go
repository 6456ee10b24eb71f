// Package user provides the user type, through useradd and its kin.
package user

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/accounts"
	"github.com/tautcm/taut/providers/internal/entries/authorizedkey"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/internal/shadowtools"
	"github.com/tautcm/taut/providers/resource"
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
		Watches: kit.Watches{accounts.Watch(p.settings.Files, accounts.UserKind, declaration.Name())},
		name:    declaration.Name(), wanted: map[string][]string{}, hidden: map[string]bool{"password": true},
	}
	if err := u.read(declaration.Params); err != nil {
		return resource.Unit{}, err
	}
	if err := kit.RefuseIfCollected(declaration, u.fieldFlaw()); err != nil {
		return resource.Unit{}, err
	}
	unit := resource.Unit{Resource: u, Traits: resource.Traits{Passive: true}, Automatic: u.requiredGroups(site, declaration)}
	files, err := readKeyFiles(declaration.Params)
	if len(files) > 0 && u.ensure != "absent" {
		unit.Edits = func(ctx context.Context) []string { return u.locate(ctx, files) }
		keys := purger().Purge(u.name, unit.Edits)
		unit.Resource = &purgingUser{Watches: kit.Watches{u.Watches, keys}, account: u, keys: keys}
		unit.Context, unit.Traits.Aggregates = purger().Context, true
	}
	return unit, err
}

func (u *user) read(params graph.Params) error {
	if slices.Contains(kit.Elements(params.Get("groups")), nil) {
		return errors.New("groups must be a list of names, with no undef")
	}
	for _, p := range properties {
		if !params.Has(p.name) {
			continue
		}
		var values []string
		for _, value := range graph.Flatten(graph.Unwrap(params.Get(p.name))) {
			text, err := normalize(p.name, value)
			if err != nil {
				return err
			}
			values = append(values, text)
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
	u.system, problems[2] = kit.YesOrNo(params, "system", false)
	u.allowDupe, problems[3] = kit.YesOrNo(params, "allowdupe", false)
	u.manageHome, problems[4] = kit.YesOrNo(params, "managehome", false)
	u.inclusive = membership == "inclusive"
	return errors.Join(problems[:]...)
}

// fieldFlaw finds values that no account file can hold.
func (u *user) fieldFlaw() error {
	flaws := []error{shadowtools.ValidField("the name", u.name)}
	for _, p := range properties {
		flaws = append(flaws, shadowtools.ValidField(p.name, strings.Join(u.wanted[p.name], "")))
	}
	for _, uid := range u.wanted["uid"] {
		if _, isNumber := accounts.Number(uid); !isNumber {
			flaws = append(flaws, errors.New("uid must be a whole number"))
		}
	}
	return errors.Join(flaws...)
}

var date = regexp.MustCompile(`\A(\d{4})-(\d\d)-(\d\d)\z`)

// normalize spells a value as it will be read back. It refuses only what Puppet refuses in a catalog:
// any other bad value fails when it is set.
func normalize(attribute string, value graph.Value) (string, error) {
	text := graph.Text(value)
	switch attribute {
	case "uid", "gid":
		number, _, err := shadowtools.Integer(attribute, text)
		return number, err
	case "password_min_age", "password_max_age", "password_warn_days":
		number, isNumber, _ := shadowtools.Integer(attribute, text)
		if !isNumber {
			return "", fmt.Errorf("%s must be a whole number", attribute)
		}
		return number, nil
	case "password":
		if strings.Contains(text, ":") {
			return "", errors.New("password cannot hold a colon")
		}
	case "expiry":
		return normalizeDate(text)
	case "groups":
		if _, isNumber := accounts.Number(text); isNumber || text == "" || strings.Contains(text, ",") {
			return "", errors.New("groups must be a list with one group's name in each entry, and no numbers")
		}
	}
	return text, nil
}

// normalizeDate carries a day or a month that is out of range over, as usermod does.
func normalizeDate(text string) (string, error) {
	parts := date.FindStringSubmatch(kit.Line(text))
	switch {
	case text == "absent":
		return text, nil
	case parts == nil:
		return "", errors.New("expiry must be a date such as '2040-01-31', or absent")
	}
	year, _ := strconv.Atoi(parts[1])
	month, _ := strconv.Atoi(parts[2])
	day, _ := strconv.Atoi(parts[3])
	return time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC).Format(time.DateOnly), nil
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
