package integration

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tautcm/taut/internal/testenv"
)

func TestAValueRefusesTheCatalogOnlyIfItDoesInPuppet(t *testing.T) {
	modules := []string{"cron_core", "host_core", "sshkeys_core", "stdlib"}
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
	writeFile(t, dir+"/facts.json", "{}")
	manifests := slices.Collect(strings.Lines(contentOf(testenv.Path("integration", "testdata", "odd_values.txt"))))[1:]

	oracle := exec.CommandContext(t.Context(), "ruby", testenv.Path("integration", "testdata", "validate_catalogs.rb"), dir)
	oracle.Stdin, oracle.Stderr = strings.NewReader(strings.Join(manifests, "")), os.Stderr
	output, err := oracle.Output()
	verdicts := strings.Fields(string(output))
	if err != nil || len(verdicts) != len(manifests) {
		t.Fatalf("Puppet gave %d verdicts for %d manifests: %v", len(verdicts), len(manifests), err)
	}
	for i, code := range manifests {
		result := run(t, taut, "apply", "--noop", "--detailed-exitcodes", "--modulepath", dir, "--facts", dir+"/facts.json", "-e", code)
		if refused := result.status == 1; refused != (verdicts[i] == "refused") {
			t.Errorf("Puppet %s %staut gave %v", verdicts[i], code, result)
		}
	}
}

func TestClusterAnExportCannotAddLinesOfItsOwn(t *testing.T) {
	f := newFleet(t)
	f.broker()
	const server = `define server($address) { file_line { $title: path => "${dir}/servers", line => "server ${address}" } }` + "\n"
	export := func(address string) string { return server + `@@server { 'web': address => "` + address + `" }` }
	servers := f.path("lb", "servers")
	writeFile(t, servers, "")
	f.node("web", "production", export("192.0.2.1")).wait()
	collector := f.node("lb", "production", server+`server { 'own': address => "a\n  backup" } Server <<| |>>`)
	const good = "server a\n  backup\nserver 192.0.2.1\n"
	waitForContent(t, servers, good)
	collector.wait()

	f.write("web", export(`192.0.2.1\nallow all`))
	collector.waitUntilFault("must be one line", "web (environment production)")
	wantContent(t, servers, good)
	writeFile(t, servers, "")
	waitForContent(t, servers, good)
}
