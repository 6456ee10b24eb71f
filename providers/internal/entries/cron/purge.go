package cron

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/command"
	"github.com/tautcm/taut/providers/internal/entries"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/resource"
	"github.com/tautcm/taut/watchers"
)

// A purge watches the whole spool, and the files that decide whose tables can be read.
type purge struct {
	resource.Resource
	kit.Watches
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
		tabs, err := p.openAll(ctx, session)
		var changes []resource.Change
		for user, tab := range tabs {
			changes = append(changes, purgeTab(user, tab, names, jobs)...)
		}
		slices.SortStableFunc(changes, func(a, b resource.Change) int { return strings.Compare(a.Subject, b.Subject) })
		return changes, err
	}
	files := p.kind.Settings.Files
	watches := kit.Watches{WatchSpool(files), kit.WatchPaths(files, watchers.Itself, "/etc/cron.allow", "/etc/cron.deny", "/etc/passwd")}
	return resource.Unit{
		Resource: purge{p.kind.ResourceIn(entry), watches},
		Context:  entries.Digest(names) + entries.Digest(described),
		Edits:    func(context.Context) []string { return []string{spool()} },
	}
}

// openAll leaves out a table that crontab will not list, as Puppet does, so that the others are still purged.
func (p provider) openAll(ctx context.Context, session *entries.Session[*crontab]) (map[userTab]*entries.Opened[*crontab], error) {
	if !command.Installed("crontab") {
		return nil, nil
	}
	users, err := purgeable(ctx)
	if err != nil {
		return nil, err
	}
	tabs := map[userTab]*entries.Opened[*crontab]{}
	for _, user := range users {
		tab, err := session.Open(ctx, user)
		_, isRefused := errors.AsType[*listingError](err)
		switch {
		case isRefused:
			p.warnUnpurged(user, err.Error())
		case err != nil:
			return nil, err
		case tab.Missing && exists(user.String()):
			p.warnUnpurged(user, "/etc/cron.allow or /etc/cron.deny keeps crontab from listing it")
		default:
			tabs[user] = tab
		}
	}
	return tabs, nil
}

func (p provider) warnUnpurged(user userTab, reason string) {
	p.warner.Warn(graph.NewRef("Resources", "cron"), "the crontab of "+string(user)+" is not purged: "+reason)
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
