package faults

import (
	"flag"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tautcm/taut/internal/testenv"

	"github.com/tautcm/taut/integration/internal/harness"
)

// shortRun is the fewest faults that are sure to have every kind among them.
const shortRun = 32

var (
	faultCount = flag.Int("faults", shortRun, "how many faults to inject")
	faultSeed  = flag.Uint64("fault-seed", 13, "the seed of the schedule of faults")
	faultLogs  = flag.String("fault-logs", "", "an existing `folder`, by its absolute path, in which to keep each machine's whole log")
)

func TestPoolsStayWholeAndAgreeUnderRandomFaults(t *testing.T) {
	testenv.Programs(t, "nft", "rsync")
	options := []string{"--no-systemd"}
	if *faultLogs != "" {
		options = append(options, "--bind", *faultLogs)
	}
	if !testenv.InHost(t, options...) {
		return
	}
	rounds := newSchedule(*faultSeed, *faultCount)
	f := newFleet(t, *faultLogs)
	defer f.explainFailure()
	f.start()

	var longest time.Duration
	for i, steps := range rounds {
		before := f.poolsChecked()
		f.play(steps)
		amidFaults := f.poolsChecked() - before
		took := f.calmDown()
		longest = max(longest, took)
		t.Logf("round %d: %d pools written amid faults; all agreed %v after the last", i+1, amidFaults, took.Round(time.Millisecond))
	}

	counts := countKinds(rounds)
	for _, kind := range slices.Sorted(maps.Keys(counts)) {
		t.Logf("%4d × %s", counts[kind], kind)
	}
	t.Logf("seed %d: %d faults, %d pools checked, %v at most to agree", *faultSeed, *faultCount, f.poolsChecked(), longest.Round(time.Millisecond))
}

// start brings the fleet to its first calm point. On the way it takes backup 0, and then retires the retiree.
func (f *fleet) start() {
	// Nothing tells a new collector of an exporter that has yet to publish, so the collectors start last.
	f.inForce = []*fault{{effect: killed, targets: collectors}}
	f.await("the retiree to publish", time.Minute, tick, func() []string {
		return failureOf(harness.Run(f.t, harness.Taut, append([]string{"apply", "--detailed-exitcodes"}, f.nodeArgs(retiree)...)...))
	})
	f.await("the exporters to publish", time.Minute, tick, func() []string { return f.missingFrom(brokers[0]) })
	f.inForce = nil
	f.await("the first pools", time.Minute, tick, f.laggingCollectors)
	f.noteAgreement()
	f.backUp(0)

	f.advance(retiree)
	f.awaitHealth()
	f.await("the retiree to leave the pools", harness.Patience, tick, f.laggingCollectors)
	f.noteAgreement()
}

func (f *fleet) explainFailure() {
	if !f.t.Failed() {
		return
	}
	f.t.Logf("the schedule of -faults %d -fault-seed %d, as far as it came:\n%s", *faultCount, *faultSeed, strings.Join(f.timeline, "\n"))
	for _, name := range machines {
		f.t.Logf("the log of %s ends:\n%s", name, f.machines[name].logTail(25))
	}
}
