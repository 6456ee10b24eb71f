package cluster

import (
	"os"
	"strings"
	"testing"

	"github.com/tautcm/taut/integration/internal/harness"
	"github.com/tautcm/taut/internal/testenv"
)

// validatedPool gives a pool whose validate_cmd refuses typos, and a file that the command makes when it runs.
func validatedPool(f *harness.Fleet) (code, witness string) {
	checker, witness := f.Path("checker"), f.Path("checked")
	harness.WriteFile(f, checker, `touch `+witness+`; ! grep typo "$1"`)
	return harness.Pool("") + "Concat_file <| |> { validate_cmd => '/bin/sh " + checker + " %' }", witness
}

func wantNoValidation(t *testing.T, witness string) {
	t.Helper()
	if _, err := os.Stat(witness); err == nil {
		t.Fatal("validate_cmd has run under a pause")
	}
}

func TestClusterAPausedFilesFragmentsAreTriedOnlyOnceItIsResumed(t *testing.T) {
	for name, pause := range map[string][]string{"node": {"pause"}, "file": {"pause", "Concat_file[pool]"}} {
		t.Run(name, func(t *testing.T) {
			f := harness.NewFleet(t)
			f.Broker()
			code, witness := validatedPool(f)
			f.Node("good", "production", harness.Member("1"))
			f.Node("web", "production", harness.Member("web"))
			collector := f.Node("lb", "production", code)
			f.WaitForPool("lb", "1\nweb\n")
			collector.Wait()

			if paused := collector.Ask(pause...); paused.Status != 0 {
				t.Fatal(paused)
			}
			harness.Must(t, "rm", witness)
			f.Write("good", harness.Member("2"))
			f.Write("web", harness.Member("typo"))
			f.Node("www", "production", harness.Member("www"))
			testenv.Eventually(t, "the new exports", func() bool { return strings.Contains(collector.Ask("status").Stdout, "collects 3") })
			wantNoValidation(t, witness)

			collector.Ask("resume")
			f.WaitForPool("lb", "2\nweb\nwww\n")
			collector.WaitUntilFault("validate_cmd refused", "web (environment production)")
		})
	}
}

func TestClusterAPausedApplyTriesNoFragmentAndTakesNoneForGood(t *testing.T) {
	f := harness.NewFleet(t)
	f.Broker()
	apply := func(node, code string) {
		f.Write(node, code)
		t.Log(f.Once("apply", node, "production", "--bus", f.URL))
	}
	code, witness := validatedPool(f)
	apply("good", harness.Member("1"))
	apply("web", harness.Member("web"))
	apply("lb", code)
	f.WaitForPool("lb", "1\nweb\n")
	apply("good", harness.Member("2"))
	apply("web", harness.Member("typo"))

	f.Admin("pause", "--node", "lb")
	harness.Must(t, "rm", witness)
	apply("lb", code)
	wantNoValidation(t, witness)

	f.Admin("resume", "--node", "lb")
	apply("lb", code)
	f.WaitForPool("lb", "2\nweb\n")
}
