package cluster

import (
	"fmt"
	"testing"

	"github.com/tautcm/taut/integration/internal/harness"
)

func TestClusterOneBadExportHarmsOnlyItself(t *testing.T) {
	f := harness.NewFleet(t)
	f.Broker()
	shared := f.Path("lb", "shared")
	export := func(attributes string) string { return fmt.Sprintf("@@file { '%s': %s }\n", shared, attributes) }
	f.Node("good", "production", harness.Member("0"))
	f.Node("web1", "production", export("content => 'kept'"))
	f.Node("web2", "test", export("content => 'kept'"))
	collector := f.Node("lb", "production", harness.Pool("")+"File <<| |>>")
	harness.WaitForContent(t, shared, "kept")
	f.WaitForPool("lb", "0\n")
	collector.Wait()

	turn := 0
	wantHeld := func(texts ...string) {
		t.Helper()
		collector.WaitUntilFault(texts...)
		turn++
		f.Write("good", harness.Member(fmt.Sprint(turn)))
		f.WaitForPool("lb", fmt.Sprintln(turn))
		harness.WantContent(t, shared, "kept")
	}
	f.Write("web2", export("content => 'other'"))
	wantHeld("clashes", "web2 (environment test)", "web1")
	f.Write("web2", "")
	collector.WaitUntilHealthy()

	f.Write("web1", export("content => Deferred('upcase', ['evaluated'])"))
	wantHeld("Deferred", "web1 (environment production)")
	f.Write("web1", export("content => 'new', mode => 'purple'"))
	wantHeld("purple", "web1 (environment production)")
	f.Write("web1", export("content => 'new', before => Concat_file['pool'], require => Concat_file['pool']"))
	wantHeld("cycle", "web1 (environment production)")

	f.Write("web2", fmt.Sprintf("@@file { '%s': content => 'usurped' }", f.Path("lb", "pool")))
	wantHeld("manages the same thing as Concat_file[pool]", "web2 (environment test)")
	f.Write("web2", "")

	// The last good value outlives the daemon, and is still enforced.
	collector.Kill()
	harness.WriteFile(t, shared, "drifted")
	collector = f.Restart("lb", "production")
	wantHeld("cycle")

	f.Write("web1", export("content => 'mended'"))
	harness.WaitForContent(t, shared, "mended")
	collector.WaitUntilHealthy()
}

func TestClusterAFragmentWithNoSourceHereHarmsOnlyItself(t *testing.T) {
	f := harness.NewFleet(t)
	f.Broker()
	sourced := func(source string) string {
		return fmt.Sprintf("@@concat_fragment { 'web': target => 'pool', source => '%s' }", source)
	}
	f.Node("good", "production", harness.Member("1"))
	f.Node("web", "test", harness.Member("web"))
	collector := f.Node("lb", "production", harness.Pool(""))
	f.WaitForPool("lb", "1\nweb\n")
	collector.Wait()

	f.Write("web", sourced("puppet:///modules/extra/line"))
	collector.WaitUntilFault("no source exists", "web (environment test)")
	f.Write("good", harness.Member("2"))
	f.WaitForPool("lb", "2\nweb\n")
	harness.WriteFile(t, f.Path("lb", "code", "modules", "extra", "files", "line"), "deployed\n")
	f.WaitForPool("lb", "2\ndeployed\n")
	collector.WaitUntilHealthy()

	// A source that the export itself makes, or another export that comes with it, need not be there yet.
	const maker = `define maker() {
		exec { "/bin/echo own >${dir}/own": creates => "${dir}/own", provider => shell, before => Concat_file['pool'] }
		concat_fragment { 'x': target => 'pool', source => "${dir}/own" } }
		`
	f.Write("lb", harness.Pool("")+maker+"Maker <<| |>> File <<| |>>")
	collector.Wait()
	f.Write("web", maker+sourced(f.Path("lb", "made"))+
		fmt.Sprintf(`@@maker { 'm': } @@file { '%s': content => "made\n", before => Concat_file['pool'] }`, f.Path("lb", "made")))
	f.WaitForPool("lb", "2\nmade\nown\n")
	collector.WaitUntilHealthy()
}

func TestClusterASourceThatGoesMissingHoldsUpOnlyItsOwnFile(t *testing.T) {
	f := harness.NewFleet(t)
	f.Broker()
	source := f.Path("source")
	harness.WriteFile(t, source, "text")
	sourced := fmt.Sprintf("@@concat_fragment { 'sourced': target => 'other', source => '%s' }\n", source)
	f.Node("web", "test", sourced+harness.Member("1"))
	collector := f.Node("lb", "production", harness.Pool("")+`concat_file { 'other': path => "${dir}/other" }`)
	harness.WaitForContent(t, f.Path("lb", "other"), "text")
	collector.Wait()
	harness.Must(t, "rm", source)
	collector.WaitUntilFault(`"sourced" from web (environment test)`)
	f.Write("web", sourced+harness.Member("2"))
	f.WaitForPool("lb", "2\n")
	harness.WantContent(t, f.Path("lb", "other"), "text")
}

// A node that comes from Puppet has its pools, but no last good values.
func TestClusterAFirstRunThatCanUseNoExportKeepsItsPool(t *testing.T) {
	f := harness.NewFleet(t)
	f.Broker()
	for _, name := range []string{"web1", "web2"} {
		f.Node(name, "production", harness.Member(name)).Wait()
	}
	for i, test := range []struct{ code, fault string }{
		{"Concat_fragment <<| |>> { require => Package['typo'] }", "none of the exports"},
		{"Concat_fragment <<| |>> { order => 'a/b' }", "none of the exports"},
		{"Concat_fragment <<| |>> { order => 1 } Concat_fragment <<| |>> { order => 2 }", "two collectors disagree"},
		{"Concat_fragment <<| |>> { content => undef, source => '/no/such/file' }", "no source exists"},
	} {
		name := fmt.Sprint("lb", i)
		harness.WriteFile(t, f.Path(name, "pool"), "web1\nweb2\n")
		f.GuardPool(name, `web1\nweb2\n`)
		collector := f.Node(name, "production", harness.Pool("")+test.code)
		collector.WaitUntilFault(test.fault)
		f.Write(name, harness.Pool(""))
		collector.WaitUntilHealthy()
		collector.Stop()
	}
}

func TestClusterAFragmentThatCannotBeMergedHarmsOnlyItself(t *testing.T) {
	f := harness.NewFleet(t)
	f.Broker()
	collector := f.Node("lb", "production", harness.Pool("")+"Concat_file <| |> { format => json }")
	publisher := func(name string) func(string) {
		client := simulate(f, name)
		return func(data string) { client.Publish(memberCatalog(name, "production", data)) }
	}
	bad, good := publisher("bad"), publisher("good")
	good(`{"good": 1}`)
	f.WaitForPool("lb", `{"good":1}`)
	collector.Wait()

	for turn, data := range []string{`{"good": 0}`, "not JSON"} {
		bad(data)
		collector.WaitUntilFault([]string{"another value", "not valid JSON"}[turn], "exported by bad")
		good(fmt.Sprintf(`{"good": 1, "turn": %d}`, turn))
		f.WaitForPool("lb", fmt.Sprintf(`{"good":1,"turn":%d}`, turn))
	}
}

func TestClusterAnExportCannotAddLinesOfItsOwn(t *testing.T) {
	f := harness.NewFleet(t)
	f.Broker()
	const server = `define server($address) { file_line { $title: path => "${dir}/servers", line => "server ${address}" } }` + "\n"
	export := func(address string) string { return server + `@@server { 'web': address => "` + address + `" }` }
	servers := f.Path("lb", "servers")
	harness.WriteFile(t, servers, "")
	f.Node("web", "production", export("192.0.2.1")).Wait()
	collector := f.Node("lb", "production", server+`server { 'own': address => "a\n  backup" } Server <<| |>>`)
	const good = "server a\n  backup\nserver 192.0.2.1\n"
	harness.WaitForContent(t, servers, good)
	collector.Wait()

	f.Write("web", export(`192.0.2.1\nallow all`))
	collector.WaitUntilFault("must be one line", "web (environment production)")
	harness.WantContent(t, servers, good)
	harness.WriteFile(t, servers, "")
	harness.WaitForContent(t, servers, good)
}

func TestClusterAFragmentThatValidateCmdRefusesHarmsOnlyItself(t *testing.T) {
	f := harness.NewFleet(t)
	f.Broker()
	checker := f.Path("checker")
	harness.WriteFile(t, checker, `! grep typo "$1"`)
	f.Node("good", "production", harness.Member("1"))
	f.Node("web", "test", harness.Member("web"))
	collector := f.Node("lb", "production", harness.Pool("")+"Concat_file <| |> { validate_cmd => '/bin/sh "+checker+" %' }")
	f.WaitForPool("lb", "1\nweb\n")
	collector.Wait()

	f.Write("web", harness.Member("typo"))
	collector.WaitUntilFault("validate_cmd refused", "web (environment test)")
	f.Write("good", harness.Member("2"))
	f.WaitForPool("lb", "2\nweb\n")
	f.Write("web", harness.Member("mended"))
	f.WaitForPool("lb", "2\nmended\n")
	collector.WaitUntilHealthy()
}
