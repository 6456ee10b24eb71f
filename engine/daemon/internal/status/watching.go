package status

import (
	"strings"

	"github.com/tautcm/taut/engine"
	"github.com/tautcm/taut/engine/api"
	"github.com/tautcm/taut/watchers"
)

var manners = [...]api.Manner{
	watchers.ByEvents:        api.ByEvents,
	watchers.ByPolling:       api.ByPolling,
	watchers.EachRunInterval: api.ByRunInterval,
}

func (r Reading) watchCounts() api.WatchCounts {
	var counts api.WatchCounts
	for _, resource := range r.Snapshot.Resources {
		if !resource.HasManner() {
			continue
		}
		switch resource.Watching.Manner() {
		case watchers.ByEvents:
			counts.Events++
		case watchers.ByPolling:
			counts.Polling++
		case watchers.EachRunInterval:
			counts.RunInterval++
		}
		if resource.Watching.IsPartial() {
			counts.Partly++
		}
	}
	return counts
}

// notices say what is polled because a watcher is blind. That is no fault, since drift is still found and
// repaired, and a fault would take the node out of service.
func (r Reading) notices() []string {
	notices := r.resourceAndFileNotices()
	if blind := r.Revision.FactsBlind; blind != nil {
		notices = append(notices, "some facts are polled every "+watchers.PollIntervalText+": "+blind.Error())
	}
	return notices
}

func (r Reading) resourceAndFileNotices() []string {
	if fallback := r.Snapshot.Fallback(); fallback != "" {
		return []string{fallback}
	}
	if r.FilesBlind != nil && r.Snapshot.Blindness() == "" {
		return []string{"some of the code, data or locks are polled every " + watchers.PollIntervalText + ": " + r.FilesBlind.Error()}
	}
	return []string{}
}

// DescribeWatching adds how a resource is watched.
func DescribeWatching(described *api.ResourceStatus, r engine.Status) {
	if r.HasManner() {
		described.WatchedBy = manners[r.Watching.Manner()]
	}
	var watched []string
	for _, sight := range r.Watching {
		watch := api.Watch{What: sight.What, By: manners[sight.Manner]}
		if sight.Blind != nil {
			watch.Blind = sight.Blind.Error()
		}
		if sight.Manner != watchers.EachRunInterval || sight.Blind != nil {
			watched = append(watched, sight.What)
		}
		described.Watches = append(described.Watches, watch)
	}
	described.Watching = strings.Join(watched, ", ")
	if blind := r.Watching.Blind(); blind != nil {
		described.Unwatched = blind.Error()
	}
}
