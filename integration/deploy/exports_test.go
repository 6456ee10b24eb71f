package deploy

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tautcm/taut/integration/internal/harness"
	"github.com/tautcm/taut/internal/testenv"
)

// headedPool collects the pool below a line that comes from data.
var headedPool = harness.Pool("") + `concat_fragment { 'head': target => 'pool', order => '0', content => lookup('head') }` + "\n"

func setHead(f *harness.Fleet, head string) {
	harness.WriteFile(f, f.Path("lb", "code", "hiera.yaml"), "version: 5\n")
	harness.WriteFile(f, f.Path("lb", "code", "data", "common.yaml"), fmt.Sprintf("head: \"%s\\n\"\n", head))
}

func TestANodeOnAnOlderRevisionGoesOnCollecting(t *testing.T) {
	for name, holdBack := range map[string]func(f *harness.Fleet, lb *harness.Process){
		"reverted": func(f *harness.Fleet, lb *harness.Process) {
			setHead(f, "new")
			f.WaitForPool("lb", "new\nweb 1\n")
			lb.Must("revert")
		},
		"behind a broken commit": func(f *harness.Fleet, lb *harness.Process) {
			f.Write("lb", "broken {")
			setHead(f, "new")
			lb.WaitForFault("site.pp")
		},
		"with its code gone": func(f *harness.Fleet, _ *harness.Process) {
			harness.Must(f, "mv", f.Path("lb", "code"), f.Path("lb", "gone"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := harness.NewFleet(t)
			f.Broker()
			f.Node("web", "production", harness.Member("web 1"))
			setHead(f, "old")
			lb := f.Node("lb", "production", headedPool)
			f.WaitForPool("lb", "old\nweb 1\n")
			lb.Wait()

			holdBack(f, lb)
			f.Write("web", harness.Member("web 2"))
			f.WaitForPool("lb", "old\nweb 2\n")
			lb.Kill()
			f.Restart("lb", "production")
			f.Write("web", harness.Member("web 3"))
			f.WaitForPool("lb", "old\nweb 3\n")
		})
	}
}

func TestAnExportThatNeedsCodeWhichTheRevisionNeverReadIsAFault(t *testing.T) {
	f := harness.NewFleet(t)
	f.Broker()
	late := f.Path("lb", "code", "modules", "late", "manifests", "init.pp")
	harness.WriteFile(t, late, `class late { file { "${dir}/late": content => 'old' } }`)
	code := harness.Pool("") + "if 'web' in taut::nodes() { include late }\n"
	lb := f.Node("lb", "production", code)
	lb.Wait()

	f.Write("lb", code+"fail('a broken release')")
	harness.WriteFile(t, late, `class late { file { "${dir}/late": content => 'new' } }`)
	lb.WaitForFault("a broken release")
	f.Node("web", "production", harness.Member("web"))
	lb.WaitUntilFault("late")
	harness.WantContent(t, f.Path("lb", "late"), "")

	f.Write("lb", code)
	harness.WaitForContent(t, f.Path("lb", "late"), "new")
	lb.WaitUntilHealthy()
}

// Exports of two types are two records on the bus.
const lineType = `define line($text) { concat_fragment { $title: target => 'pool', content => "${text}\n" } }` + "\n"

func twoExports(version int) string {
	return lineType + harness.Member(fmt.Sprint(version)) + fmt.Sprintf("@@line { 'z': text => '%d' }\n", version)
}

// exportingFleet has a node, web, whose two exports are in the pool of lb.
func exportingFleet(t *testing.T) (*harness.Fleet, *harness.Process) {
	f := harness.NewFleet(t)
	f.Broker()
	web := f.Node("web", "production", twoExports(1))
	f.Node("lb", "production", lineType+harness.Pool("")+"Line <<| |>>")
	f.WaitForPool("lb", "1\n1\n")
	web.Wait()
	return f, web
}

// published reports whether the broker holds that version of web's exports.
func published(f *harness.Fleet, version int) bool {
	return strings.Contains(f.Admin("exports", "--node", "web", "--json"), fmt.Sprintf(`"%d\n"`, version))
}

func TestExportsChangeInOneStepAndWaitReturnsAfterPublishing(t *testing.T) {
	f, web := exportingFleet(t)
	f.GuardPool("lb", `1\n1\n|2\n2\n|3\n3\n|4\n4\n|5\n5\n`)
	for version := 2; version <= 5; version++ {
		f.Write("web", twoExports(version))
		web.Wait()
		if !published(f, version) {
			t.Fatalf("wait returned before version %d was published", version)
		}
		f.WaitForPool("lb", fmt.Sprintf("%d\n%[1]d\n", version))
	}
	web.Must("revert")
	f.WaitForPool("lb", "4\n4\n")
}

// publishAnyway is how long a node holds back its exports for a first apply that does not end.
const publishAnyway = 10 * time.Second

func TestExportsWaitForTheFirstApplyToEnd(t *testing.T) {
	f, web := exportingFleet(t)
	apply, began := newGate(t), time.Now()
	f.Write("web", twoExports(2)+"exec { '"+apply.program+"; exit 1': provider => shell }")
	apply.waitUntilReached()
	web.Ask("wait", "--timeout", "1s")
	if published(f, 2) && time.Since(began) < publishAnyway {
		t.Error("the exports were published during the first apply")
	}
	// It ends in failure, which counts.
	apply.open()
	web.WaitForFault("Exec[")
	f.WaitForPool("lb", "2\n2\n")

	f.Write("web", twoExports(3)+"exec { '"+newGate(t).program+"': }")
	f.WaitForPool("lb", "3\n3\n")
}

func TestAWithdrawalDoesNotWaitForTheFirstApply(t *testing.T) {
	f, _ := exportingFleet(t)
	apply := newGate(t)
	f.Write("web", harness.Member("1")+"exec { '"+apply.program+"': }")
	apply.waitUntilReached()
	began := time.Now()
	f.WaitForPool("lb", "1\n")
	if took := time.Since(began); took > publishAnyway-time.Second {
		t.Errorf("the withdrawal took %v", took)
	}
}

func TestAPausedNodePublishesNoChange(t *testing.T) {
	f, web := exportingFleet(t)
	web.Must("pause")
	for _, code := range []string{"", twoExports(2)} {
		f.Write("web", code)
		for range 2 {
			web.Ask("wait")
			if !published(f, 1) {
				t.Fatalf("a paused node changed its exports for the code %q", code)
			}
			web.Stop()
			web = f.Restart("web", "production")
		}
	}
	harness.WantContent(t, f.Path("lb", "pool"), "1\n1\n")
	web.Ask("wait")
	web.Must("resume")
	f.WaitForPool("lb", "2\n2\n")
}

func TestAFleetPauseTakesEffectDuringALongCompile(t *testing.T) {
	f := harness.NewFleet(t)
	f.Broker()
	conf := f.Path("web", "conf")
	web := f.Node("web", "production", `file { "${dir}/conf": content => 'first' }`)
	web.Wait()
	// The compile lasts for as long as the test keeps the gate shut.
	compile := newGate(t)
	f.Write("web", `file { "${dir}/conf": content => 'second' } notice(generate('`+compile.program+`'))`)
	compile.waitUntilReached()

	f.Admin("pause", "--fleet", "--reason", "incident")
	testenv.Eventually(t, "the pause to be in force", func() bool { return len(web.Status().Pauses) == 1 })
	harness.WriteFile(t, conf, "a hotfix")
	web.WaitForLog("content would change")
	harness.WantContent(t, conf, "a hotfix")

	compile.open()
	web.Wait()
	harness.WantContent(t, conf, "a hotfix")
	f.Admin("resume", "--fleet")
	harness.WaitForContent(t, conf, "second")
}

func TestACommandsOutputStaysOffTheBus(t *testing.T) {
	f := harness.NewFleet(t)
	f.Broker()
	f.Node("web", "production", `exec { 'migrate': command => 'printf "private %s" output; false', provider => shell }`)
	testenv.Eventually(t, "the fault to be listed", func() bool { return strings.Contains(f.Admin("nodes", "--json"), "Exec[migrate]") })
	if nodes := f.Admin("nodes", "--json"); strings.Contains(nodes, "private output") {
		t.Errorf("the bus has the command's output:\n%s", nodes)
	}
}

func TestExportsArriveWhileADeployHangs(t *testing.T) {
	f := harness.NewFleet(t)
	f.Broker()
	f.Node("web", "production", harness.Member("web 1"))
	lb := f.Node("lb", "production", harness.Pool(""))
	f.WaitForPool("lb", "web 1\n")
	lb.Wait()
	hang := newGate(t)
	f.Write("lb", harness.Pool("")+"notice(generate('"+hang.program+"'))")
	hang.waitUntilReached()

	f.Write("web", harness.Member("web 2"))
	f.WaitForPool("lb", "web 2\n")
	waitForDeferral(t, lb, "still running")
	hang.open()
	lb.Wait()
}
