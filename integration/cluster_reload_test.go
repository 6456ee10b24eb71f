package integration

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tautcm/taut/graph"
)

// lockedCollector starts a collector and takes git's lock on its code. With a third node on the bus, it
// needs a module that it has not read.
func (f *fleet) lockedCollector(args ...string) (collector *process, publish func(line string), lock string) {
	f.broker()
	web := f.simulate("web")
	publish = func(line string) { web.Publish(memberCatalog("web", "production", line)) }
	publish("first")
	writeFile(f, f.path("lb", "code", "modules", "late", "manifests", "init.pp"),
		`define late() { concat_fragment { 'zz': target => 'pool', content => "late\n" } }`)
	collector = f.node("lb", "production", pool("")+`notice('compiling now') if 'third' in taut::nodes() { late { 'x': } }`, args...)
	f.waitForPool("lb", "first\n")
	collector.wait()
	lock = f.path("lb", "code", ".git", "index.lock")
	writeFile(f, lock, "")
	return collector, publish, lock
}

func TestClusterGitsLockHoldsBackOnlyCodeThatIsNotInForce(t *testing.T) {
	f := newFleet(t)
	collector, publish, lock := f.lockedCollector("--runinterval", "2s")
	compiles := func() int { return strings.Count(collector.log(), "compiling now") }
	before := compiles()
	eventually(t, "a periodic compile", func() bool { return compiles() > before })
	publish("second")
	f.waitForPool("lb", "second\n")

	f.simulate("third").Publish(&graph.Catalog{Environment: "production"})
	collector.waitForLog("not compiling while git holds")
	wantContent(t, f.path("lb", "pool"), "second\n")
	must(t, "rm", lock)
	f.waitForPool("lb", "second\nlate\n")
}

func TestClusterACompileThatWasThrownAwayIsStillOwed(t *testing.T) {
	f := newFleet(t)
	collector, _, lock := f.lockedCollector("--reload", "signal")
	f.simulate("third").Publish(&graph.Catalog{Environment: "production"})
	collector.waitForLog("not compiling while git holds")

	manifest := f.path("lb", "code", "site.pp")
	code := contentOf(manifest)
	writeFile(t, manifest, code+"# edited")
	collector.waitForLog("SIGHUP reloads it")
	must(t, "rm", lock)
	writeFile(t, manifest, code)
	f.waitForPool("lb", "first\nlate\n")
}

func TestClusterARetryOutlastsAnEditThatIsUndone(t *testing.T) {
	f := newFleet(t)
	f.broker()
	collector := f.node("lb", "production", pool(""), "--reload", "signal")
	collector.wait()
	f.node("web", "test", `@@concat_fragment { 'web': target => 'pool', source => "${dir}/source" }`)
	collector.waitUntilFault("no source exists")

	f.write("lb", pool("")+"# edited")
	time.Sleep(6 * time.Second) // the first retry falls due, and is put off
	f.write("lb", pool(""))
	writeFile(t, f.path("web", "source"), "found\n")
	f.waitForPool("lb", "found\n")
}

func TestClusterTheSearchForABadExportEnforcesNoEditedCode(t *testing.T) {
	f := newFleet(t)
	f.broker()
	code := f.path("lb", "code")
	// The command runs at the end of each compile. Once armed, it edits the code as the first trial ends.
	writeFile(t, code+"/environment.conf", "config_version = version\n")
	writeFile(t, code+"/version", fmt.Sprintf(`#!/bin/sh
		cd %s; echo 1
		if [ -e second ]; then rm second; sed -i s/whole/half/ site.pp; elif [ -e first ]; then mv first second; fi`, code))
	must(t, "chmod", "+x", code+"/version")
	collector := f.node("lb", "production", `file { "${dir}/out": content => 'whole' } File <<| |>>`, "--reload", "signal")
	collector.wait()

	writeFile(t, code+"/first", "")
	f.node("web", "production", `@@file { "${dir}/bad": mode => 'purple' }`)
	collector.waitUntilFault("SIGHUP reloads it")
	wantContent(t, f.path("lb", "out"), "whole")
}
