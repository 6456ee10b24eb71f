package differential

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tautcm/taut/internal/testenv"

	"github.com/tautcm/taut/integration/internal/harness"
)

func TestAValueRefusesTheCatalogOnlyIfItDoesInPuppet(t *testing.T) {
	modules := []string{"cron_core", "host_core", "mount_core", "sshkeys_core", "stdlib"}
	testenv.Programs(t, "puppet", "ruby", "crontab")
	testenv.Modules(t, modules...)
	if !testenv.InHost(t) {
		return
	}
	dir := t.TempDir()
	for _, name := range modules {
		if err := os.Symlink(filepath.Join(testenv.SystemModules, name), filepath.Join(dir, name)); err != nil {
			t.Fatal(err)
		}
	}
	harness.WriteFile(t, dir+"/facts.json", "{}")
	manifests := slices.Collect(strings.Lines(harness.ContentOf("testdata/odd_values.txt")))[1:]

	oracle := exec.CommandContext(t.Context(), "ruby", "testdata/validate_catalogs.rb", dir)
	oracle.Stdin, oracle.Stderr = strings.NewReader(strings.Join(manifests, "")), os.Stderr
	output, err := oracle.Output()
	verdicts := strings.Fields(string(output))
	if err != nil || len(verdicts) != len(manifests) {
		t.Fatalf("Puppet gave %d verdicts for %d manifests: %v", len(verdicts), len(manifests), err)
	}
	for i, code := range manifests {
		result := harness.Run(t, harness.Taut, "apply", "--noop", "--detailed-exitcodes", "--modulepath", dir, "--facts", dir+"/facts.json", "-e", code)
		if refused := result.Status == 1; refused != (verdicts[i] == "refused") {
			t.Errorf("Puppet %s %staut gave %v", verdicts[i], code, result)
		}
	}
}
