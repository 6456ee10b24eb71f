package user

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/accounts"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/internal/shadowtools"
	"github.com/tautcm/taut/providers/resource"
)

// A property is one attribute of an account, and the tool and flag that set it.
type property struct {
	name, tool, flag string
	// shadowField is its place in a shadow entry, if it is kept there.
	shadowField int
}

// properties are in the order in which they are set.
var properties = []property{
	{"home", "usermod", "--home", 0},
	{"uid", "usermod", "--uid", 0},
	{"gid", "usermod", "--gid", 0},
	{"comment", "usermod", "--comment", 0},
	{"shell", "usermod", "--shell", 0},
	{"password", "chpasswd", "--encrypted", 1},
	{"password_min_age", "chage", "--mindays", 3},
	{"password_max_age", "chage", "--maxdays", 4},
	{"password_warn_days", "chage", "--warndays", 5},
	{"groups", "usermod", "--groups", 0},
	{"expiry", "usermod", "--expiredate", 7},
}

type user struct {
	kit.Watches
	name, ensure string
	// wanted has the values of the properties that are set. Any one of them will do, except in groups.
	wanted map[string][]string
	hidden map[string]bool

	inclusive, system, allowDupe, manageHome bool

	// pending has the value that each differing property is to get, which a Change may not show.
	pending map[string]string
}

func (u *user) Check(ctx context.Context, _ resource.Scope) ([]resource.Change, error) {
	shadowtools.Settle(ctx)
	account, err := accounts.UserNamed(ctx, u.name)
	switch exists := err == nil; {
	case !exists && !errors.Is(err, accounts.ErrUnknown):
		return nil, err
	case !exists && u.ensure == "present":
		return []resource.Change{shadowtools.Created}, nil
	case exists && u.ensure == "absent":
		return []resource.Change{shadowtools.Removed}, nil
	case !exists:
		return nil, nil
	}
	var changes []resource.Change
	u.pending = map[string]string{}
	for _, p := range properties {
		if _, managed := u.wanted[p.name]; !managed {
			continue
		}
		current, err := p.read(ctx, account)
		if err != nil {
			return nil, err
		}
		target := u.target(ctx, p, current)
		if target == current {
			continue
		}
		if u.pending[p.name] = target; u.hidden[p.name] {
			current, target = graph.Redacted, graph.Redacted
		}
		changes = append(changes, resource.Change{Property: p.name, From: current, To: target})
	}
	return changes, nil
}

// target is the value that a property should have, which is the current one if that will do.
func (u *user) target(ctx context.Context, p property, current string) string {
	wanted := u.wanted[p.name]
	switch p.name {
	case "groups":
		if !u.inclusive && current != "" {
			wanted = slices.Concat(wanted, strings.Split(current, ","))
		}
		return joinSorted(wanted)
	case "gid":
		var gids []string
		for _, key := range wanted {
			if gid, err := accounts.GID(ctx, key); err == nil {
				gids = append(gids, strconv.Itoa(gid))
			}
		}
		if len(gids) > 0 { // Otherwise usermod gets the name, and says what is wrong with it.
			wanted = gids
		}
	}
	if slices.Contains(wanted, current) {
		return current
	}
	return wanted[0]
}

func (p property) read(ctx context.Context, account accounts.User) (string, error) {
	switch p.name {
	case "home":
		return account.Home, nil
	case "uid":
		return strconv.Itoa(account.UID), nil
	case "gid":
		return strconv.Itoa(account.GID), nil
	case "comment":
		return account.Comment, nil
	case "shell":
		return account.Shell, nil
	case "groups":
		groups, err := accounts.Memberships(ctx, account.Name)
		names := make([]string, len(groups))
		for i, group := range groups {
			names[i] = group.Name
		}
		return joinSorted(names), err
	}
	return p.readShadow(ctx, account)
}

func (p property) readShadow(ctx context.Context, account accounts.User) (string, error) {
	fields, err := accounts.Shadow(ctx, account.Name)
	if errors.Is(err, accounts.ErrUnknown) {
		fields = []string{1: account.Password, 8: ""}
	} else if err != nil {
		return "", err
	}
	text := fields[p.shadowField]
	switch p.name {
	case "password":
		return text, nil
	case "expiry":
		if days, err := strconv.Atoi(text); err == nil && days >= 0 {
			return time.Unix(0, 0).UTC().AddDate(0, 0, days).Format(time.DateOnly), nil
		}
		return "absent", nil
	}
	return cmp.Or(text, "-1"), nil
}

func joinSorted(names []string) string {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), ",")
}
