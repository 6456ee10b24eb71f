package guards

import (
	"strings"
	"testing"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/watchers"
)

func TestOnlyAWholeKnownGuardIsWatched(t *testing.T) {
	const unknown = "what its unless command finds"
	const parameter = `/usr/bin/test "$(/sbin/sysctl -n vm.swappiness)" = `
	files := watchers.NewFiles()
	defer files.Close()
	watched := func(guard graph.Value) string {
		var parts []string
		for _, sight := range Watch(files, graph.Params{{Name: "unless", Value: guard}}).Watching() {
			parts = append(parts, sight.What)
		}
		return strings.Join(parts, "; ")
	}
	for guard, want := range map[string]string{
		parameter + `10`:                      "the kernel parameter vm.swappiness",
		parameter + `"1 2"`:                   "the kernel parameter vm.swappiness",
		parameter + `"$(cat /etc/wanted)"`:    unknown,
		parameter + `10 -a -e /etc/done`:      unknown,
		`egrep -q '^bonding ' /proc/modules`:  "whether the kernel module bonding is loaded",
		`grep -qE '^bond.* ' /proc/modules`:   unknown,
		`nft list ruleset | grep -q anything`: unknown,
	} {
		if got := watched(graph.String(guard)); got != want {
			t.Errorf("for %s it watches %q, want %q", guard, got, want)
		}
	}
	if got := watched(graph.Sensitive{Value: graph.String(parameter + "10")}); got != unknown {
		t.Errorf("for a Sensitive guard it watches %q", got)
	}
}
