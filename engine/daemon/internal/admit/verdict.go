package admit

import (
	"slices"
	"strings"

	"github.com/tautcm/taut/engine/api"
	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/resource"
)

// A Verdict says what may be changed.
type Verdict struct {
	Pauses []api.Pause
	// Hold is why no work may start, if none may.
	Hold string
	// IsPackageWork says that the hold is for a package operation, and spares what is BeyondPackages.
	IsPackageWork bool
	// Overdue is set while another program's lock is no longer waited for.
	Overdue bool

	// holds has what each of the Pauses holds.
	holds []Selection
}

// BeyondPackages reports whether a resource lies where packages put nothing.
func BeyondPackages(traits resource.Traits) bool {
	return slices.ContainsFunc([]string{"/home/", "/srv/", "/tmp/"}, func(folder string) bool {
		return strings.HasPrefix(traits.Path, folder)
	})
}

// YieldsToAnyPackageWork reports whether changes could undo what a package operation is in the middle of:
// it leaves files about, stops services, and rebuilds the SELinux policy. A purge waits even for a lock that is overdue.
func (v Verdict) YieldsToAnyPackageWork(changes []resource.Change) bool {
	return slices.ContainsFunc(changes, func(change resource.Change) bool {
		switch change.Kind {
		case resource.Extra:
			return true
		case resource.Stopped, resource.Mislabelled:
			return !v.Overdue
		default:
			return false
		}
	})
}

// WhyPaused says why a declaration may only report its drift, or is empty.
func (v Verdict) WhyPaused(_ *graph.Index, declaration *graph.Resource) string {
	for i, pause := range v.Pauses {
		switch {
		case pause.Target != "" && !v.holds[i][declaration]:
		case pause.Reason == "":
			return "paused"
		default:
			return "paused: " + pause.Reason
		}
	}
	return ""
}

// MayHold reports whether a pause holds the resource of that name in the plan in force. With no plan, any pause may.
func (v Verdict) MayHold(ref graph.Ref) bool {
	for i, pause := range v.Pauses {
		if pause.Target == "" || v.holds[i] == nil {
			return true
		}
		for declaration := range v.holds[i] {
			if declaration.Ref == ref {
				return true
			}
		}
	}
	return false
}

// NodePaused reports whether a pause holds the whole node.
func (v Verdict) NodePaused() bool {
	return slices.ContainsFunc(v.Pauses, func(pause api.Pause) bool { return pause.Target == "" })
}

// PausesSince compares the pauses with those of an earlier verdict. One that was extended counts only as started.
func (v Verdict) PausesSince(earlier Verdict) (started, ended []api.Pause) {
	return without(v.Pauses, earlier.Pauses, same), without(earlier.Pauses, v.Pauses, isOnePause)
}

func without(all, others []api.Pause, matches func(a, b api.Pause) bool) []api.Pause {
	return slices.DeleteFunc(slices.Clone(all), func(pause api.Pause) bool {
		return slices.ContainsFunc(others, func(other api.Pause) bool { return matches(pause, other) })
	})
}

func isOnePause(a, b api.Pause) bool {
	return a.ID == b.ID && a.Source == b.Source && a.Scope == b.Scope && a.Target == b.Target
}

func same(a, b api.Pause) bool {
	return isOnePause(a, b) && a.Reason == b.Reason && a.Until.Equal(b.Until)
}
