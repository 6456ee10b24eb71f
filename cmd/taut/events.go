package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"github.com/tautcm/taut/engine/api"
	"github.com/tautcm/taut/engine/daemon"
	"github.com/tautcm/taut/internal/suggest"
)

// historyPatience is how long a daemon may take to give its history, before that is read from the disk.
const historyPatience = 5 * time.Second

// An eventQuery says which events to print.
type eventQuery struct {
	since    time.Time
	revision string
	last     int
	follow   bool
}

func newEventsCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "events",
		Short: "Follow what the daemon does, or search what it has done",
		Long: `Print the daemon's recent events, then each new one as it happens, until interrupted.

--since and --revision search the whole history instead, and then end unless --follow
is given. The history can be read while no daemon is running.`,
		Example: `  taut events
  taut events --since 2d
  taut events --since '2026-03-02 14:00' --revision 3f2a91c
  taut events --json | jq 'select(.event == "changed")'
  taut events --last 100 --follow=false`,
		Args: cobra.NoArgs,
	}
	var query eventQuery
	flags := cmd.Flags()
	asJSON := flags.Bool("json", false, "print each event as a line of JSON")
	flags.IntVar(&query.last, "last", 10, "how many past events to begin with; a search prints all unless this is given")
	flags.BoolVar(&query.follow, "follow", true, "go on printing events as they happen; a search does only if this is given")
	flags.Var((*pastValue)(&query.since), "since", "search for the events since this time, or in this last while, such as 2026-03-02 or 2d")
	flags.StringVar(&query.revision, "revision", "", "search for the events of the revision whose `id` begins so")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		switch {
		case query.last < 0:
			return errors.New("--last cannot be negative")
		case flags.Changed("revision") && query.revision == "":
			return errors.New("--revision is empty; `taut revisions` lists the ids")
		}
		if query.isSearch() && !flags.Changed("last") {
			query.last = math.MaxInt
		}
		if query.isSearch() && !flags.Changed("follow") {
			query.follow = false
		}
		err := a.showEvents(cmd.Context(), query, func(event api.Event) error { return printEvent(cmd.OutOrStdout(), event, *asJSON) })
		if cmd.Context().Err() != nil {
			return nil // an interrupt is how following ends
		}
		return err
	}
	return cmd
}

func printEvent(out io.Writer, event api.Event, asJSON bool) error {
	if asJSON {
		return json.NewEncoder(out).Encode(event)
	}
	var p page
	p.line(0, "", describeEvent(event))
	_, err := io.WriteString(out, printable(p.String()))
	return err
}

func (q eventQuery) isSearch() bool { return !q.since.IsZero() || q.revision != "" }

func (q eventQuery) matchesRevision(id string) bool {
	return strings.HasPrefix(strings.ToLower(id), strings.ToLower(q.revision))
}

func (q eventQuery) matches(event api.Event) bool {
	return !event.Time.Before(q.since) && q.matchesRevision(event.Revision)
}

func (a *app) showEvents(ctx context.Context, query eventQuery, show func(api.Event) error) error {
	feed, noFeed := a.openFeed(ctx, query)
	if noFeed != nil {
		return a.showStoredEvents(query, noFeed, show)
	}
	defer feed.Close()
	err := a.showPast(feed.Past, query, show)
	for err == nil && query.follow {
		var event api.Event
		if event, err = feed.Next(); err == nil && (query.matches(event) || event.Kind == api.EventMissed) {
			err = show(event)
		}
	}
	return err
}

// openFeed gives up on a daemon that is frozen.
func (a *app) openFeed(ctx context.Context, query eventQuery) (*api.Feed, error) {
	if query.isSearch() {
		query.last = math.MaxInt
	}
	ctx, giveUp := context.WithCancelCause(ctx)
	patience := time.AfterFunc(historyPatience, func() { giveUp(fmt.Errorf("it was given %v", historyPatience)) })
	defer patience.Stop()
	return api.NewClient(a.vardir).Events(ctx, query.last, query.follow)
}

// showStoredEvents reads the history from the vardir, since the daemon could not be asked.
func (a *app) showStoredEvents(query eventQuery, noFeed error, show func(api.Event) error) error {
	past, err := daemon.ReadHistory(a.vardir)
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrPermission):
		return noFeed
	case err != nil:
		a.log.Warn("cannot read all of the history", zap.Error(err))
	}
	if err := a.showPast(past, query, show); err != nil {
		return err
	}
	if query.follow {
		return fmt.Errorf("there is nothing to follow: %w", noFeed)
	}
	if _, isAbsent := errors.AsType[*api.NotRunningError](noFeed); !isAbsent {
		a.log.Warn("these events are from the disk, and the latest may be missing", zap.Error(noFeed))
	}
	return nil
}

func (a *app) showPast(past []api.Event, query eventQuery, show func(api.Event) error) error {
	if err := a.checkRevision(past, query); err != nil {
		return err
	}
	if !query.since.IsZero() && len(past) > 0 && past[0].Time.After(query.since) && daemon.HistoryIsFull(a.vardir) {
		a.log.Warn("the history goes back only to " + past[0].Time.Local().Format(time.DateTime))
	}
	past = slices.DeleteFunc(past, func(event api.Event) bool { return !query.matches(event) })
	for _, event := range past[len(past)-min(len(past), query.last):] {
		if err := show(event); err != nil {
			return err
		}
	}
	return nil
}

// checkRevision makes sure that an empty or mixed answer is not taken for that of one revision.
func (a *app) checkRevision(past []api.Event, query eventQuery) error {
	if query.revision == "" {
		return nil
	}
	var matching, alike []string
	seen := map[string]bool{"": true}
	for _, event := range past {
		id := event.Revision
		if seen[id] {
			continue
		}
		seen[id] = true
		alike = append(alike, id[:min(len(id), len(query.revision))])
		if query.matchesRevision(id) {
			matching = append(matching, api.ShortID(id))
		}
	}
	unknown := "the history has no event of a revision '" + query.revision + "'" + suggest.Hint(query.revision, alike)
	switch {
	case len(matching) > 1:
		a.log.Warn("several revisions begin with '" + query.revision + "':" + listSome(matching))
	case len(matching) == 0 && query.follow:
		a.log.Warn(unknown) // it may be about to arrive
	case len(matching) == 0:
		return errors.New(unknown)
	}
	return nil
}

// A pastValue is a flag's moment, given as a date or as how long ago it was.
type pastValue time.Time

func (p *pastValue) Type() string { return "time" }

func (p *pastValue) String() string {
	if time.Time(*p).IsZero() {
		return ""
	}
	return time.Time(*p).Format(time.RFC3339)
}

func (p *pastValue) Set(text string) error {
	var ago durationValue
	if ago.Set(text) == nil {
		*p = pastValue(time.Now().Add(-time.Duration(ago)))
		return nil
	}
	for _, layout := range []string{time.DateOnly, "2006-01-02 15:04", time.DateTime, "2006-01-02 15:04:05Z07:00"} {
		moment, err := time.ParseInLocation(layout, strings.Replace(text, "T", " ", 1), time.Local)
		if err == nil {
			*p = pastValue(moment)
			return nil
		}
	}
	return errors.New("it must be a duration such as 90m or 2d, or a time such as 2026-03-02 or '2026-03-02 14:10'")
}
