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
	collector := f.node("lb", "production", pool("")+`file { "${dir}/made": content => "made\n", before => Concat_file['pool'] }`)
	f.waitForPool("lb", "1\nweb\n")
	collector.wait()

	f.write("web", sourced("puppet:///modules/extra/line"))
	collector.waitUntilFault("no source exists", "web (environment test)")
	f.write("good", member("2"))
	f.waitForPool("lb", "2\nweb\n")
	writeFile(t, f.path("lb", "code", "modules", "extra", "files", "line"), "deployed\n")
	f.waitForPool("lb", "2\ndeployed\n")
	collector.waitUntilHealthy()

	// A source that the catalog itself makes need not be there yet.
	f.write("web", sourced(f.path("new", "made")))
	collector.waitUntilFault("no source exists")
	f.node("new", "production", pool("")+`file { "${dir}/made": content => "made\n", before => Concat_file['pool'] }`).wait()
	wantContent(t, f.path("new", "pool"), "2\nmade\n")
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
