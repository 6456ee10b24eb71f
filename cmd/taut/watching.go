package main

import (
	"fmt"
	"strings"

	"github.com/tautcm/taut/engine/api"
	"github.com/tautcm/taut/internal/plural"
	"github.com/tautcm/taut/watchers"
)

// watchCounts adds a line for each way of watching that is slower than events.
func (p *page) watchCounts(status api.Status) {
	if count := status.Watched.Polling; count > 0 {
		p.line(0, "polling", plural.Count(count, "resource")+", every "+watchers.PollIntervalText)
	}
	if count := status.Watched.Partly; count > 0 {
		p.line(0, "partly watched", plural.Count(count, "resource")+", the rest of whose state is checked each run interval")
	}
	if status.Polled > 0 {
		p.line(0, "polled", plural.Count(status.Polled, "resource")+", checked only each run interval")
	}
}

// watches adds how a resource is watched, with a line for each manner.
func (p *page) watches(r api.ResourceStatus) {
	parts := map[api.Manner][]string{}
	for _, watch := range r.Watches {
		parts[watch.By] = append(parts[watch.By], watch.What)
	}
	p.line(1, "watches", strings.Join(parts[api.ByEvents], ", "))
	if polled := parts[api.ByPolling]; polled != nil {
		p.line(1, "polls", fmt.Sprintf("%s, every %s", strings.Join(polled, ", "), watchers.PollIntervalText))
	}
	if rest := parts[api.ByRunInterval]; rest != nil {
		p.line(1, "checks", strings.Join(rest, ", ")+", only each run interval")
	} else if r.WatchedBy == api.ByRunInterval {
		p.line(1, "checks", "its state only each run interval, since nothing watches it")
	}
}

// blindness adds why a resource's watcher does not work, if it does not.
func (p *page) blindness(r api.ResourceStatus) {
	if r.WatchedBy == api.ByPolling {
		p.line(1, "no events", r.Unwatched)
	} else {
		p.line(1, "unwatched", r.Unwatched)
	}
}

// isOnlyPolled reports whether all that there is to say of a resource is that it is polled in place of its
// watcher. One notice says that of all such resources.
func isOnlyPolled(r api.ResourceStatus) bool {
	return r.WatchedBy == api.ByPolling && r.State == "in_sync" && r.Reason == "" && !r.RefreshOwed
}
