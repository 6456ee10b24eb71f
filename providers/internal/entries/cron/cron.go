// Package cron provides the cron type: jobs in users' crontabs.
package cron

import (
	"context"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/entries"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/resource"
	"github.com/tautcm/taut/watchers"
)

type provider struct {
	kind   *entries.Kind[*crontab]
	warner *kit.Warner
}

// New returns the provider.
func New(settings kit.Settings) kit.Provider {
	return provider{&entries.Kind[*crontab]{Name: "cron", Parse: parse, Settings: settings, CountsAttempts: true}, kit.NewWarner(settings.Log)}
}

func (p provider) Prepare(ctx context.Context, site *kit.Site, declarations []*graph.Resource) []kit.Prepared {
	return kit.Each(func(site *kit.Site, declaration *graph.Resource) (resource.Unit, error) {
		d, err := read(ctx, declaration)
		if err != nil {
			return resource.Unit{}, err
		}
		unit := resource.Unit{
			Resource: watchedJob{
				Resource: p.kind.ResourceIn(d.edit).Declared(site, declaration),
				spool:    &spoolWatch{files: p.kind.Settings.Files, user: string(d.user)},
			},
			Traits: resource.Traits{Group: p.kind.Name, Path: d.user.String()},
		}
		unit.Automatic = site.Requires(declaration, "User", entries.Scalar(declaration.Params, "user"))
		return unit, nil
	}).Prepare(ctx, site, declarations)
}

// A watchedJob is an entry that is watched through the spool, and not through a path of its own.
type watchedJob struct {
	*entries.Resource[*crontab]
	spool *spoolWatch
}

func (j watchedJob) Watch(wake func())          { j.spool.Watch(wake) }
func (j watchedJob) Mark()                      { j.spool.Mark() }
func (j watchedJob) Unwatch()                   { j.spool.Unwatch() }
func (j watchedJob) Watching() []watchers.Sight { return j.spool.Watching() }
