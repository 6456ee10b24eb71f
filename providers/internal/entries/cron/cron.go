// Package cron provides the cron type: jobs in users' crontabs.
package cron

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/safefile"
	"github.com/tautcm/taut/providers/internal/entries"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/resource"
	"github.com/tautcm/taut/watchers"
)

type provider struct{ kind *entries.Kind[*crontab] }

// New returns the provider.
func New(settings kit.Settings) kit.Provider {
	return provider{&entries.Kind[*crontab]{Name: "cron", Parse: parse, Settings: settings, CountsAttempts: true}}
}

func (p provider) Prepare(ctx context.Context, site *kit.Site, declarations []*graph.Resource) []kit.Prepared {
	return kit.Each(func(site *kit.Site, declaration *graph.Resource) (resource.Unit, error) {
		d, err := read(ctx, declaration)
		if err != nil {
			return resource.Unit{}, err
		}
		unit := p.kind.Unit(site, declaration, d.edit, d.user.String())
		unit.Traits.Passive = false
		unit.Automatic = site.Requires(declaration, "User", entries.Scalar(declaration.Params, "user"))
		return unit, nil
	}).Prepare(ctx, site, declarations)
}

// A purge watches the whole spool.
type purge struct {
	resource.Resource
	*kit.PathWatcher
}

func (p provider) Purge(site *kit.Site) resource.Unit {
	names, described := entries.Names(site, "Cron"), map[string]bool{}
	var jobs []*declared
	for _, declaration := range site.OfType("Cron") {
		if d, err := read(context.Background(), declaration); err == nil {
			jobs, names[d.want.name] = append(jobs, d), true
			described[fmt.Sprint(d.user, d.want, d.trailer)] = true
		}
	}
	entry := func(ctx context.Context, session *entries.Session[*crontab]) ([]resource.Change, error) {
		tabs, err := openAll(ctx, session)
		var changes []resource.Change
		for user, tab := range tabs {
			changes = append(changes, purgeTab(user, tab, names, jobs)...)
		}
		slices.SortStableFunc(changes, func(a, b resource.Change) int { return strings.Compare(a.Subject, b.Subject) })
		return changes, err
	}
	return resource.Unit{
		Resource: purge{p.kind.ResourceIn(entry), kit.WatchPaths(p.kind.Settings.Files, watchers.Entries, spool())},
		Context:  entries.Digest(names) + entries.Digest(described),
		Edits:    func(context.Context) []string { return []string{spool()} },
	}
}

func openAll(ctx context.Context, session *entries.Session[*crontab]) (map[userTab]*entries.Opened[*crontab], error) {
	files, err := os.ReadDir(spool())
	if err != nil && !safefile.IsMissing(err) {
		return nil, err
	}
	tabs := map[userTab]*entries.Opened[*crontab]{}
	for _, file := range files {
		if user := userTab(file.Name()); file.Type().IsRegular() {
			if tabs[user], err = session.Open(ctx, user); err != nil {
				return nil, err
			}
		}
	}
	return tabs, nil
}

func purgeTab(user userTab, tab *entries.Opened[*crontab], names map[string]bool, jobs []*declared) (changes []resource.Change) {
	adopted := map[*job]bool{}
	for _, d := range jobs {
		if d.user != user {
			continue
		}
		if found := d.find(tab.Document); found != nil {
			trailer, _ := d.trailerIn(tab.Document, found)
			for _, j := range append(trailer, found) {
				adopted[j] = true
			}
		}
	}
	for _, j := range slices.Clone(tab.Document.items) {
		if j.command != "" && !adopted[j] && !names[j.name] {
			tab.Edit().remove(j)
			// A nameless job is not shown by its command, which may hold a password.
			changes = append(changes, entries.Purged("Cron", cmp.Or(j.name, "unnamed job of "+string(user))))
		}
	}
	return changes
}
