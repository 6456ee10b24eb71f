package lang

import (
	"testing"

	"github.com/tautcm/taut/internal/testenv"
)

func TestExternalFactsAndVariablesOutrankCustomOnes(t *testing.T) {
	testenv.Programs(t, "ruby", "puppet")
	modules := t.TempDir()
	testenv.WriteFiles(t, modules, map[string]string{
		"site/facts.d/zone.txt": "zone=external\n",
		"site/lib/facter/site.rb": `Facter.add(:zone) { setcode { 'custom' } }
			Facter.add(:rack) { setcode { 'custom' } }
			Facter.add(:row) { setcode { 'custom' } }`,
	})
	t.Setenv("FACTER_rack", "variable")
	compiler := NewCompiler(Options{Modulepath: []string{modules}, Vardir: t.TempDir(), Code: `
		$all = $facts.filter |$name, $value| { $name in ['rack', 'row', 'zone'] }
		notify { "${zone} ${rack} ${row}; ${all['zone']} ${all['rack']} ${all['row']}; ${inline_template('<%= @zone %>')}": }`})
	defer compiler.Close()
	result, err := compiler.Compile(t.Context(), Request{})
	if err != nil {
		t.Fatal(err)
	}
	resources := result.Catalog.Resources
	if got, want := resources[len(resources)-1].Ref.Title, "external variable custom; external variable custom; external"; got != want {
		t.Fatalf("got %q, want %q", got, want)
	}
}
