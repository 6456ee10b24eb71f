package faults

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tautcm/taut/integration/internal/harness"
)

// agreementLimit is how long after the last fault the collectors may take to agree.
const agreementLimit = 30 * time.Second

// calmDown is called as the last fault of a round ends. It returns how long the collectors took to agree.
func (f *fleet) calmDown() time.Duration {
	began := time.Now()
	// A pool that happens to be the newest already would say nothing of the collector's link.
	f.advance("web3")
	f.await("the collectors to agree", agreementLimit, tick, f.laggingCollectors)
	took := time.Since(began)
	f.note(fmt.Sprint("all agree after ", took.Round(time.Millisecond)))
	for _, c := range f.collectors {
		f.await("the recorded pool to be the real one", time.Second, tick, c.unrecorded)
	}
	f.awaitHealth()
	f.noteAgreement()
	return took
}

func (f *fleet) noteAgreement() {
	f.agreed = f.newest
	for _, c := range f.collectors {
		c.known = f.agreed
	}
}

// awaitHealth retires the retiree through each broker. That shows that it takes a write, and is what an
// operator has to do again after a wipe or a restore.
func (f *fleet) awaitHealth() {
	const pace = 250 * time.Millisecond
	for _, name := range brokers {
		f.await(name+" to take a write", harness.Patience, pace, func() []string {
			return failureOf(f.askBroker(name, "nodes", "retire", "--force", retiree))
		})
		f.await(name+" to hold the newest exports", harness.Patience, pace, func() []string { return f.missingFrom(name) })
	}
	for _, name := range nodes {
		f.await(name+" to have no fault", harness.Patience, pace, func() []string { return f.faultsOf(name) })
	}
	f.note("all are healthy")
}

// await looks after the fleet until there are no complaints.
func (f *fleet) await(what string, limit, pace time.Duration, complaints func() []string) {
	for deadline := time.Now().Add(limit); ; time.Sleep(pace) {
		f.tend()
		left := complaints()
		if len(left) == 0 {
			return
		}
		if time.Now().After(deadline) {
			f.t.Fatalf("waited %v for %s:\n%s", limit, what, strings.Join(left, "\n"))
		}
	}
}

func (f *fleet) laggingCollectors() []string {
	var complaints []string
	for _, c := range f.collectors {
		for _, complaint := range behind(lastPool(c.writes), f.newest) {
			complaints = append(complaints, c.name+" has "+complaint)
		}
	}
	return complaints
}

func (c *collector) unrecorded() []string {
	if pool := harness.ContentOf(c.recorder.poolPath()); pool != lastPool(c.writes) {
		return []string{fmt.Sprintf("%s has %q", c.name, pool)}
	}
	return nil
}

func (f *fleet) askBroker(name string, args ...string) harness.Result {
	return harness.Run(f.t, harness.Taut, slices.Concat(args, []string{"--bus", busURL(name)}, f.identity(admin))...)
}

// missingFrom asks a broker itself, since the collectors' own views would hide what it has lost.
func (f *fleet) missingFrom(broker string) []string {
	result := f.askBroker(broker, "exports", "--json", "--environment", pooledEnvironment)
	if result.Status != 0 {
		return failureOf(result)
	}
	var exports []struct{ Parameters struct{ Content string } }
	must(f.t, json.Unmarshal([]byte(result.Stdout), &exports))
	var pool strings.Builder
	for _, e := range exports {
		pool.WriteString(e.Parameters.Content)
	}
	return behind(pool.String(), f.newest)
}

func (f *fleet) faultsOf(node string) []string {
	result := harness.Run(f.t, harness.Taut, "status", "--json", "--vardir", f.machines[node].vardir())
	var status struct {
		State  string
		Faults []string
		Bus    struct{ State string }
	}
	err := json.Unmarshal([]byte(result.Stdout), &status)
	if err != nil || status.State != "converged" || status.Bus.State != "ok" || len(status.Faults) > 0 {
		return []string{result.String()}
	}
	return nil
}

func failureOf(result harness.Result) []string {
	if result.Status != 0 {
		return []string{result.String()}
	}
	return nil
}
