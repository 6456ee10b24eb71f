package integration

import (
	"fmt"
	"testing"
)

func TestClusterOneBadExportHarmsOnlyItself(t *testing.T) {
	f := newFleet(t)
	f.broker()
	shared := f.path("lb", "shared")
	export := func(attributes string) string { return fmt.Sprintf("@@file { '%s': %s }\n", shared, attributes) }
	f.node("good", "production", member("0"))
	f.node("web1", "production", export("content => 'kept'"))
	f.node("web2", "test", export("content => 'kept'"))
	collector := f.node("lb", "production", pool("")+"File <<| |>>")
	waitForContent(t, shared, "kept")
	f.waitForPool("lb", "0\n")
	collector.wait()

	turn := 0
	wantHeld := func(texts ...string) {
		t.Helper()
		collector.waitUntilFault(texts...)
		turn++
		f.write("good", member(fmt.Sprint(turn)))
		f.waitForPool("lb", fmt.Sprintln(turn))
		wantContent(t, shared, "kept")
	}
	f.write("web2", export("content => 'other'"))
	wantHeld("clashes", "web2 (environment test)", "web1")
	f.write("web2", "")
	collector.waitUntilHealthy()

	f.write("web1", export("content => Deferred('upcase', ['evaluated'])"))
	wantHeld("Deferred", "web1 (environment production)")
	f.write("web1", export("content => 'new', mode => 'purple'"))
	wantHeld("purple", "web1 (environment production)")
	f.write("web1", export("content => 'new', before => Concat_file['pool'], require => Concat_file['pool']"))
	wantHeld("cycle", "web1 (environment production)")

	f.write("web2", fmt.Sprintf("@@file { '%s': content => 'usurped' }", f.path("lb", "pool")))
	wantHeld("manages the same thing as Concat_file[pool]", "web2 (environment test)")
	f.write("web2", "")

	// The last good value outlives the daemon, and is still enforced.
	collector.kill()
	writeFile(t, shared, "drifted")
	collector = f.restart("lb", "production")
	wantHeld("cycle")

	f.write("web1", export("content => 'mended'"))
	waitForContent(t, shared, "mended")
	collector.waitUntilHealthy()
}

func TestClusterAFragmentWithNoSourceHereHarmsOnlyItself(t *testing.T) {
	f := newFleet(t)
	f.broker()
	sourced := func(source string) string {
		return fmt.Sprintf("@@concat_fragment { 'web': target => 'pool', source => '%s' }", source)
	}
	f.node("good", "production", member("1"))
	f.node("web", "test", member("web"))
	collector := f.node("lb", "production", pool(""))
	f.waitForPool("lb", "1\nweb\n")
	collector.wait()

	f.write("web", sourced("puppet:///modules/extra/line"))
	collector.waitUntilFault("no source exists", "web (environment test)")
	f.write("good", member("2"))
	f.waitForPool("lb", "2\nweb\n")
	writeFile(t, f.path("lb", "code", "modules", "extra", "files", "line"), "deployed\n")
	f.waitForPool("lb", "2\ndeployed\n")
	collector.waitUntilHealthy()

	// A source that the export itself makes, or another export that comes with it, need not be there yet.
	const maker = `define maker() {
		exec { "/bin/echo own >${dir}/own": creates => "${dir}/own", provider => shell, before => Concat_file['pool'] }
		concat_fragment { 'x': target => 'pool', source => "${dir}/own" } }
		`
	f.write("lb", pool("")+maker+"Maker <<| |>> File <<| |>>")
	collector.wait()
	f.write("web", maker+sourced(f.path("lb", "made"))+
		fmt.Sprintf(`@@maker { 'm': } @@file { '%s': content => "made\n", before => Concat_file['pool'] }`, f.path("lb", "made")))
	f.waitForPool("lb", "2\nmade\nown\n")
	collector.waitUntilHealthy()
}

func TestClusterASourceThatGoesMissingHoldsUpOnlyItsOwnFile(t *testing.T) {
	f := newFleet(t)
	f.broker()
	source := f.path("source")
	writeFile(t, source, "text")
	sourced := fmt.Sprintf("@@concat_fragment { 'sourced': target => 'other', source => '%s' }\n", source)
	f.node("web", "test", sourced+member("1"))
	collector := f.node("lb", "production", pool("")+`concat_file { 'other': path => "${dir}/other" }`)
	waitForContent(t, f.path("lb", "other"), "text")
	collector.wait()
	must(t, "rm", source)
	collector.waitUntilFault(`"sourced" from web (environment test)`)
	f.write("web", sourced+member("2"))
	f.waitForPool("lb", "2\n")
	wantContent(t, f.path("lb", "other"), "text")
}

// A node that comes from Puppet has its pools, but no last good values.
func TestClusterAFirstRunThatCanUseNoExportKeepsItsPool(t *testing.T) {
	f := newFleet(t)
	f.broker()
	for _, name := range []string{"web1", "web2"} {
		f.node(name, "production", member(name)).wait()
	}
	for i, test := range []struct{ code, fault string }{
		{"Concat_fragment <<| |>> { require => Package['typo'] }", "none of the exports"},
		{"Concat_fragment <<| |>> { order => 'a/b' }", "none of the exports"},
		{"Concat_fragment <<| |>> { order => 1 } Concat_fragment <<| |>> { order => 2 }", "two collectors disagree"},
		{"Concat_fragment <<| |>> { content => undef, source => '/no/such/file' }", "no source exists"},
	} {
		name := fmt.Sprint("lb", i)
		writeFile(t, f.path(name, "pool"), "web1\nweb2\n")
		f.guardPool(name, `web1\nweb2\n`)
		collector := f.node(name, "production", pool("")+test.code)
		collector.waitUntilFault(test.fault)
		f.write(name, pool(""))
		collector.waitUntilHealthy()
		collector.stop()
	}
}

func TestClusterAFragmentThatCannotBeMergedHarmsOnlyItself(t *testing.T) {
	f := newFleet(t)
	f.broker()
	collector := f.node("lb", "production", pool("")+"Concat_file <| |> { format => json }")
	publisher := func(name string) func(string) {
		client := f.simulate(name)
		return func(data string) { client.Publish(memberCatalog(name, "production", data)) }
	}
	bad, good := publisher("bad"), publisher("good")
	good(`{"good": 1}`)
	f.waitForPool("lb", `{"good":1}`)
	collector.wait()

	for turn, data := range []string{`{"good": 0}`, "not JSON"} {
		bad(data)
		collector.waitUntilFault([]string{"another value", "not JSON"}[turn], "exported by bad")
		good(fmt.Sprintf(`{"good": 1, "turn": %d}`, turn))
		f.waitForPool("lb", fmt.Sprintf(`{"good":1,"turn":%d}`, turn))
	}
}
