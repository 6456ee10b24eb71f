package cluster

import (
	"strings"
	"testing"

	"github.com/tautcm/taut/integration/internal/harness"
)

const (
	missingExports = "other nodes' exports are missing"
	goesNowhere    = "no other node gets its exports"
	useCatalogEnv  = "use 'catalog_environment'"
)

func wantTimes(t *testing.T, log, text string, want int) {
	t.Helper()
	if got := strings.Count(log, text); got != want {
		t.Errorf("%q is said %d times, want %d:\n%s", text, got, want, log)
	}
}

func TestClusterAPreviewWarnsOfWhatItLacksWithoutABus(t *testing.T) {
	f := harness.NewFleet(t)
	f.Write("lb", harness.Pool(""))
	f.Write("web", harness.Member("web"))
	for _, preview := range [][]string{{"compile"}, {"graph"}, {"apply", "--noop"}} {
		collecting := f.Once(preview[0], "lb", "production", preview[1:]...)
		harness.WantMatch(t, collecting.String(), `^exit 0`)
		wantTimes(t, collecting.Stderr, missingExports, 1)
		wantTimes(t, collecting.Stderr, goesNowhere, 0)
		exporting := f.Once(preview[0], "web", "production", preview[1:]...)
		wantTimes(t, exporting.Stderr, missingExports, 0)
		wantTimes(t, exporting.Stderr, goesNowhere, 1)
	}
	wantTimes(t, f.Once("apply", "web", "production").Stderr, goesNowhere, 1)

	f.Write("alone", harness.Pool("")+harness.Member("alone"))
	for _, command := range []string{"compile", "apply"} {
		wantTimes(t, f.Once(command, "alone", "production", "--bus", "none").Stderr, "no bus", 0)
	}
}

func TestClusterADaemonWarnsOnlyOnce(t *testing.T) {
	f := harness.NewFleet(t)
	code := harness.Member("web") + `define keyed($environment) {}
		Host <<| tag == 'a' and (environment == 'production' or ip == '192.0.2.1') |>>
		Exec <<| environment == 'A=b' |>> Keyed <<| environment == 'production' |>> Host <| environment == 'production' |>
		`
	f.Write("web", code)
	daemon := f.Spawn("web", nil, append([]string{"run", "--noop", "--settle", "20ms"}, f.Input("web", "production")...)...)
	daemon.WaitForLog("managing")
	f.Write("web", code+"notify { 'edited': }")
	daemon.WaitForLog("reloaded")
	for _, warning := range []string{missingExports, goesNowhere, useCatalogEnv} {
		wantTimes(t, daemon.Log(), warning, 1)
	}
}
