package cluster

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tautcm/taut/graph"

	"github.com/tautcm/taut/integration/internal/harness"
	"github.com/tautcm/taut/internal/testenv"
)

// lockedCollector starts a collector and takes git's lock on its code. With a third node on the bus, it
// needs a module that it has not read.
func lockedCollector(f *harness.Fleet, args ...string) (collector *harness.Process, publish func(line string), lock string) {
	f.Broker()
	web := simulate(f, "web")
	publish = func(line string) { web.Publish(memberCatalog("web", "production", line)) }
	publish("first")
	harness.WriteFile(f, f.Path("lb", "code", "modules", "late", "manifests", "init.pp"),
		`define late() { concat_fragment { 'zz': target => 'pool', content => "late\n" } }`)
	collector = f.Node("lb", "production", harness.Pool("")+`notice('compiling now') if 'third' in taut::nodes() { late { 'x': } }`, args...)
	f.WaitForPool("lb", "first\n")
	collector.Wait()
	lock = f.Path("lb", "code", ".git", "index.lock")
	harness.WriteFile(f, lock, "")
	return collector, publish, lock
}

func TestClusterGitsLockHoldsBackOnlyCodeThatIsNotInForce(t *testing.T) {
	f := harness.NewFleet(t)
	collector, publish, lock := lockedCollector(f, "--runinterval", "2s")
	compiles := func() int { return strings.Count(collector.Log(), "compiling now") }
	before := compiles()
	testenv.Eventually(t, "a periodic compile", func() bool { return compiles() > before })
	publish("second")
	f.WaitForPool("lb", "second\n")

	simulate(f, "third").Publish(&graph.Catalog{Environment: "production"})
	collector.WaitForLog("not compiling while git holds")
	harness.WantContent(t, f.Path("lb", "pool"), "second\n")
	harness.Must(t, "rm", lock)
	f.WaitForPool("lb", "second\nlate\n")
}

func TestClusterACompileThatWasThrownAwayIsStillOwed(t *testing.T) {
	f := harness.NewFleet(t)
	collector, _, lock := lockedCollector(f, "--reload", "signal")
	simulate(f, "third").Publish(&graph.Catalog{Environment: "production"})
	collector.WaitForLog("not compiling while git holds")

	manifest := f.Path("lb", "code", "site.pp")
	code := harness.ContentOf(manifest)
	harness.WriteFile(t, manifest, code+"# edited")
	collector.WaitForLog("SIGHUP reloads it")
	harness.Must(t, "rm", lock)
	harness.WriteFile(t, manifest, code)
	f.WaitForPool("lb", "first\nlate\n")
}

func TestClusterABadExportIsRetriedWhileAnEditAwaitsItsSignal(t *testing.T) {
	f := harness.NewFleet(t)
	f.Broker()
	collector := f.Node("lb", "production", harness.Pool(""), "--reload", "signal")
	collector.Wait()
	f.Node("web", "test", `@@concat_fragment { 'web': target => 'pool', source => "${dir}/source" }`)
	collector.WaitUntilFault("no source exists")

	f.Write("lb", harness.Pool("")+"# edited")
	collector.WaitForLog("SIGHUP reloads it")
	harness.WriteFile(t, f.Path("web", "source"), "found\n")
	f.WaitForPool("lb", "found\n")
}

func TestClusterTheSearchForABadExportEnforcesNoEditedCode(t *testing.T) {
	f := harness.NewFleet(t)
	f.Broker()
	code := f.Path("lb", "code")
	// The command runs at the end of each compile. Once armed, it edits the code as the first trial ends.
	harness.WriteFile(t, code+"/environment.conf", "config_version = version\n")
	harness.WriteFile(t, code+"/version", fmt.Sprintf(`#!/bin/sh
		cd %s; echo 1
		if [ -e second ]; then rm second; sed -i s/whole/half/ site.pp; elif [ -e first ]; then mv first second; fi`, code))
	harness.Must(t, "chmod", "+x", code+"/version")
	collector := f.Node("lb", "production", `file { "${dir}/out": content => 'whole' } File <<| |>>`, "--reload", "signal")
	collector.Wait()

	harness.WriteFile(t, code+"/first", "")
	f.Node("web", "production", `@@file { "${dir}/bad": mode => 'purple' }`)
	collector.WaitUntilFault("SIGHUP reloads it")
	harness.WantContent(t, f.Path("lb", "out"), "whole")
}
