package admit

import (
	"testing"

	"github.com/tautcm/taut/engine/api"
	"github.com/tautcm/taut/providers/resource"
)

func TestMirroringTheSamePauseIsNoNews(t *testing.T) {
	var machine Machine
	pauses := []Pause{{Pause: api.Pause{Source: api.PausedByBus, Reason: "incident"}}}
	machine.Mirror(api.PausedByBus, pauses)
	earlier := machine.Verdict()
	machine.Mirror(api.PausedByBus, pauses)
	if started, ended := machine.Verdict().PausesSince(earlier); len(started)+len(ended) > 0 {
		t.Errorf("started %v, ended %v", started, ended)
	}
}

func TestOnlyAPackageOperationSparesAnything(t *testing.T) {
	var machine Machine
	machine.Lock("dpkg", true)
	if verdict := machine.Verdict(); !verdict.IsPackageWork {
		t.Errorf("under dpkg: %+v", verdict)
	}
	machine.Lock("Puppet", false)
	if verdict := machine.Verdict(); verdict.IsPackageWork || verdict.Hold != "Puppet" {
		t.Errorf("once Puppet runs too: %+v", verdict)
	}
	for path, want := range map[string]bool{"/srv/app": true, "/home/a/.profile": true, "/tmp/f": true, "/srvx/f": false, "/etc/f": false, "": false} {
		if got := BeyondPackages(resource.Traits{Path: path}); got != want {
			t.Errorf("%q is spared: %v", path, got)
		}
	}
}
