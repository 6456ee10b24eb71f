package lang

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tautcm/taut/internal/testenv"
	"github.com/tautcm/taut/lang/internal/releases"
	"github.com/tautcm/taut/lang/internal/source"
)

var releasesToRecord = flag.String("releases", "", "the `directories` of modules to add to the table of known releases, separated by spaces")

// recordReleases adds the entries that describe gives for each directory to known.txt.
func recordReleases(t *testing.T, describe func(moduleDir string) releases.Table) {
	if *releasesToRecord == "" {
		return
	}
	table := slices.Clone(releases.Known())
	for _, dir := range strings.Fields(*releasesToRecord) {
		table = append(table, describe(dir)...)
	}
	if err := os.WriteFile(testenv.Path("lang/internal/releases/known.txt"), []byte(table.String()), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestTypesAndFactsOfKnownReleases(t *testing.T) {
	files := source.NewReader(nil)
	recordReleases(t, func(dir string) releases.Table { return releases.TypesAndFacts(files, dir) })
	if *releasesToRecord != "" {
		return
	}
	// The apply cases were recorded with Debian's modules, so those have to be known.
	modules := []string{"concat", "cron_core", "host_core", "inifile", "mount_core", "sshkeys_core", "stdlib"}
	testenv.Modules(t, modules...)
	for _, module := range modules {
		dir := testenv.SystemModules + "/" + module
		entries := releases.TypesAndFacts(files, dir)
		if len(entries) == 0 {
			t.Errorf("%s has none of the files that taut stands in for", dir)
		}
		for _, entry := range entries {
			if _, _, found := releases.Known().Match(files, entry.Kind, entry.Name, dir+"/lib/"+entry.Files[0]); !found {
				t.Errorf("known.txt lacks: %s", entry)
			}
		}
	}
}
