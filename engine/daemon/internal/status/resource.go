package status

import (
	"github.com/tautcm/taut/engine"
	"github.com/tautcm/taut/engine/api"
	"github.com/tautcm/taut/engine/internal/sched"
	"github.com/tautcm/taut/internal/plural"
	"github.com/tautcm/taut/providers/resource"
)

// Urgency lists the states of resources, from the one most in need of attention.
var Urgency = []string{
	string(sched.StateFailed),
	string(sched.StateFighting),
	string(sched.StateBlocked),
	string(sched.StatePaused),
	string(sched.StateWaiting),
	string(sched.StateConverging),
	string(sched.StateDrifted),
	string(sched.StateInSync),
	string(sched.StateSkipped),
}

func isFault(r engine.Status) bool  { return r.Fault }
func isPaused(r engine.Status) bool { return r.State == sched.StatePaused }

// isPending reports whether the daemon has something to do for a resource, and will do it soon.
func isPending(r engine.Status) bool {
	return r.State == sched.StateConverging || r.State == sched.StateWaiting
}

// isUndone reports whether noop, a pause, a schedule or a long wait leaves something to be done.
func isUndone(r engine.Status) bool {
	isOwed := r.RefreshOwed && !isPending(r)
	waitsForPause := r.State == sched.StateBlocked && !r.Fault
	return r.State == sched.StateDrifted || isPaused(r) && len(r.Drift) > 0 || isOwed || waitsForPause
}

func needsAttention(r engine.Status, nodePaused bool) bool {
	if r.Watching.Blind() != nil || isUndone(r) {
		return true
	}
	if isPaused(r) && nodePaused {
		return false
	}
	switch r.State {
	case sched.StateInSync:
		return r.Reason != ""
	case sched.StateConverging:
		return len(r.Drift) > 0 && r.Reason != ""
	default:
		return r.State != sched.StateSkipped
	}
}

// Describe says how one resource stands.
func Describe(r engine.Status) api.ResourceStatus {
	described := api.ResourceStatus{
		Ref:         r.Declaration.Ref.String(),
		State:       string(r.State),
		Reason:      r.Reason,
		RetryAt:     r.RetryAt,
		RefreshOwed: r.RefreshOwed,
	}
	const mostDrift = 20
	for _, change := range r.Drift[:min(len(r.Drift), mostDrift)] {
		described.Drift = append(described.Drift, describeDrift(change))
	}
	if more := len(r.Drift) - mostDrift; more > 0 {
		described.Drift = append(described.Drift, "and "+plural.Count(more, "more change"))
	}
	DescribeWatching(&described, r)
	return described
}

// DescribeWork says what is being done to a resource.
func DescribeWork(work sched.Work) api.Work {
	return api.Work{Ref: work.Declaration.Ref.String(), Doing: work.Phase.Doing(), Since: work.Since}
}

func describeDrift(change resource.Change) string {
	if change.Subject != "" {
		return change.Subject + ": " + change.Describe("would change")
	}
	return change.Describe("would change")
}
