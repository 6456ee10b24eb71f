package cron

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/entries"
	"github.com/tautcm/taut/providers/resource"
)

// find returns the job with the declared name, or else a nameless one that is just as declared.
func (d *declared) find(tab *crontab) *job {
	for _, j := range slices.Backward(tab.items) {
		if j.name == d.want.name && j.command != "" {
			return j
		}
	}
	for _, j := range tab.items {
		if j.name == "" && j.command != "" && j.command == d.want.command {
			trial := *j
			if !slices.ContainsFunc(d.merge(&trial), func(c resource.Change) bool { return c.Property != "environment" }) {
				return j
			}
		}
	}
	return nil
}

func (d *declared) edit(ctx context.Context, session *entries.Session[*crontab]) ([]resource.Change, error) {
	tab, err := session.Open(ctx, d.user)
	if err != nil {
		return nil, err
	}
	found, next := d.find(tab.Document), job{}
	switch {
	case found == nil && d.ensure != entries.Present:
		return nil, nil
	case d.ensure == entries.Absent:
		tab.Edit().remove(found)
		return entries.Removed(), nil
	case found != nil:
		next = *found
	case d.want.command == "":
		return nil, errors.New("command is required to add the job")
	}
	changes := d.merge(&next)
	if changes == nil && found != nil {
		if _, whole := d.trailerIn(tab.Document, found); !whole {
			changes = []resource.Change{{Property: "command", Message: "lacked its further lines"}}
		}
	}
	if changes == nil {
		return nil, nil
	}
	next.name = d.want.name
	if err := d.writable(); err != nil {
		return nil, err
	}
	edited := tab.Edit()
	if found == nil {
		found, changes = &job{}, entries.Created()
		edited.items = append(edited.items, found)
	} else if !slices.Equal(next.environment, found.environment) {
		d.dropOldPreamble(edited, found)
	}
	*found = next
	d.writeTrailer(edited, found)
	return changes, nil
}

func (d *declared) merge(j *job) (changes []resource.Change) {
	differs := func(property, from, to string) bool {
		if from != to {
			secret := graph.HasSensitive(d.params.Get(property))
			changes = append(changes, resource.Change{Property: property, From: entries.Shown(from, secret), To: entries.Shown(to, secret)})
		}
		return from != to
	}
	if d.want.command != "" && differs("command", j.command, d.want.command) {
		j.command = d.want.command
	}
	if special := strings.TrimSuffix(d.want.special, entries.Absent); d.want.special != "" && differs("special", j.special, special) {
		j.special = special
	}
	for i, field := range timeFields {
		if d.want.times[i] != "" && differs(field.name, j.time(i), d.want.times[i]) {
			j.times[i] = d.want.times[i]
		}
	}
	sorted := func(settings []string) string { return strings.Join(slices.Sorted(slices.Values(settings)), ", ") }
	managed := d.params.Has("environment") || len(d.want.environment) > 0
	if managed && differs("environment", sorted(settingsIn(j.environment)), sorted(d.want.environment)) {
		j.environment = d.preamble
	}
	return changes
}
