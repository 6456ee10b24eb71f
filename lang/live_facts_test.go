package lang

import (
	"slices"
	"strings"
	"testing"

	"github.com/tautcm/taut/internal/testenv"
)

// factsReadBy compiles twice, since the second compile gets much from caches, and lists the facts that it
// read of those that have the word.
func factsReadBy(t *testing.T, code, word string) string {
	t.Helper()
	dir := testenv.WriteFiles(t, t.TempDir(), map[string]string{
		"site.pp":                   code,
		"hiera.yaml":                "version: 5\nhierarchy: [{name: all, path: all.yaml}]",
		"data/all.yaml":             "structured: '%{facts.networking.ip}'\ntop: '%{::networking.mtu}'",
		"modules/m/lib/facter/c.rb": "Facter.add(:derived) { setcode { Facter.value('networking.mac').to_s } }",
		"modules/m/lib/puppet/functions/by_scope.rb":  "Puppet::Functions.create_function(:by_scope) { def by_scope; closure_scope['facts']['timezone']; end }",
		"modules/m/lib/puppet/functions/by_facter.rb": "Puppet::Functions.create_function(:by_facter) { def by_facter; Facter.value(:timezone); end }",
	})
	compiler := NewCompiler(Options{Manifest: dir + "/site.pp"})
	defer compiler.Close()
	var reads *FactReads
	for range 2 {
		reads = &FactReads{}
		if _, err := compiler.Compile(t.Context(), Request{FactReads: reads}); err != nil {
			t.Fatalf("%s: %v", code, err)
		}
	}
	var names []string
	for _, path := range reads.record.Paths() {
		names = append(names, "$facts"+strings.Join(append([]string{""}, path...), "."))
	}
	if (reads.Subjects() != 0) != (word != "memory") {
		t.Errorf("%s: of %v, live ones: %v", code, names, reads.Subjects())
	}
	return strings.Join(slices.DeleteFunc(names, func(name string) bool { return !strings.Contains(name, word) }), " ")
}

func TestOnlyThePartOfAFactThatIsUsedCountsAsRead(t *testing.T) {
	for code, want := range map[string]string{
		`$x = $facts['networking']['ip']`:                                 "$facts.networking.ip",
		`$x = $::networking['ip']`:                                        "$facts.networking.ip",
		`$i = 'lo' $x = $facts['networking']['interfaces'][$i]['ip']`:     "$facts.networking.interfaces.lo.ip",
		`$x = $networking['interfaces'][$networking['fqdn']]`:             "$facts.networking.fqdn $facts.networking.interfaces." + hostFQDN(t),
		`$x = $facts.dig('networking', 'interfaces', 'none', 'ip')`:       "$facts.networking.interfaces.none",
		`$x = $facts['networking'].get('interfaces.lo."ip"')`:             "$facts.networking.interfaces.lo",
		`$x = [$facts.get('networking.ip'), getvar('networking.mtu')]`:    "$facts.networking.ip $facts.networking.mtu",
		`$x = [getvar('facts.networking.ip'), fqdn_rand(5)]`:              "$facts.networking.fqdn $facts.networking.ip",
		`$x = [lookup('structured'), lookup('top')]`:                      "$facts.networking.ip $facts.networking.mtu",
		`$n = $facts['networking'] $x = $n['ip']`:                         "$facts.networking",
		`$n = $networking $h = {'ip' => 1} $x = [$h['ip'], $h.dig('ip')]`: "$facts.networking",
		`$x = [$facts['networking']['ip'], $facts['networking'].keys[0]]`: "$facts.networking",
		`$x = $facts['networking']['ip', 'mtu']`:                          "$facts.networking",
	} {
		if got := factsReadBy(t, code, "network"); got != want {
			t.Errorf("%s read %s, want %s", code, got, want)
		}
	}
	if got := factsReadBy(t, `$x = $facts['memory']['system']`, "memory"); got != "$facts.memory.system" {
		t.Errorf("it read %s", got)
	}
}

func hostFQDN(t *testing.T) string {
	compiler := NewCompiler(Options{})
	defer compiler.Close()
	fqdn, err := compiler.Facts(t.Context(), FactQuery{Names: []string{"fqdn"}, ValueOnly: true})
	if err != nil {
		t.Fatal(err)
	}
	return strings.Trim(string(fqdn.JSON()), `"`)
}

func TestFactsThatRubyReadsCountAsRead(t *testing.T) {
	testenv.Programs(t, "ruby", "facter")
	for code, want := range map[string]string{
		`$x = inline_template('<%= @timezone %>')`:                                                         "$facts.timezone",
		`$x = inline_template('<%= @facts["timezone"] %>')`:                                                "$facts.timezone",
		`$x = inline_template('<%= @facts["networking"]["ip"] %> <%= @facts.dig("networking", "mtu") %>')`: "$facts.networking.ip $facts.networking.mtu",
		`$x = inline_template('<%= @facts["networking"]["ip"] %> <%= @facts["networking"].size %>')`:       "$facts.networking",
		`$x = inline_template('<%= @facts["networking"]["ip"] %> <%= @facts["net" + "working"] %>')`:       "$facts.networking",
		`$x = by_scope()`:  "$facts.timezone",
		`$x = by_facter()`: "$facts.timezone",
		`$x = $derived`:    "$facts.networking.mac",
		`$x = $facts.keys`: "$facts",
	} {
		t.Run(code, func(t *testing.T) {
			t.Parallel()
			if got := factsReadBy(t, code, want[:min(len(want), len("$facts.net"))]); got != want {
				t.Errorf("it read %q, want %s", got, want)
			}
		})
	}
}
