package upgrade

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tautcm/taut/integration/internal/harness"
	"github.com/tautcm/taut/internal/testenv"
)

func TestTheStoresOfAClusterAreKept(t *testing.T) {
	// In the archive, the third member has missed the last change.
	for name, wiped := range map[string][]string{"whole": nil, "with_only_one_that_is_current": {"bus2"}, "with_one_left": {"bus2", "bus3"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if !testenv.InHost(t, "--no-systemd") {
				return
			}
			f := &harness.Fleet{TB: t, Dir: "/srv/fleet", URL: "127.0.0.1:4223"}
			harness.Must(t, "mkdir", f.Dir)
			harness.Must(t, "tar", "-xf", "testdata/version-1-cluster.tar.gz", "-C", f.Dir)
			for _, member := range wiped {
				harness.Must(t, "rm", "-r", f.Path(member))
			}
			peers := []string{"127.0.0.1:6221", "127.0.0.1:6222", "127.0.0.1:6223"}
			var members []*harness.Process
			for i, peer := range peers {
				member, others := fmt.Sprint("bus", i+1), slices.Delete(slices.Clone(peers), i, i+1)
				members = append(members, f.Spawn(member, nil, "bus", "serve", "--certname", member,
					"--listen", fmt.Sprint("127.0.0.1:", 4221+i), "--peer-listen", peer, "--peers", strings.Join(others, ",")))
			}
			for _, member := range members {
				member.WaitForLog("the bus is ready")
				if len(wiped) < 2 && strings.Contains(member.Log(), "aside") {
					t.Errorf("the stream was not simply carried on:\n%s", member.Log())
				}
			}
			f.Node("lb", "production", harness.Pool(""))
			f.WaitForPool("lb", "web1 v2\nweb2\n")
		})
	}
}
