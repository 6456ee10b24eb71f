package lang

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/tautcm/taut/internal/testenv"
)

// The catalogs hold the text of other people's modules, so Puppet makes them afresh for each run.
func TestModuleCases(t *testing.T) {
	testenv.Programs(t, "ruby", "puppet")
	testenv.Modules(t, "stdlib", "apache", "collectd", "corosync", "dns", "filebeat", "mongodb", "rabbitmq")
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(testenv.Path("integration/conformance/modules"))); err != nil {
		t.Fatal(err)
	}
	cases, _ := filepath.Glob(filepath.Join(dir, "*"))
	if len(cases) < 48 {
		t.Fatalf("found only %d cases", len(cases))
	}
	shares := make([][]string, min(runtime.NumCPU(), 4))
	for i, path := range cases {
		shares[i%len(shares)] = append(shares[i%len(shares)], path)
	}
	var oracles errgroup.Group
	for _, share := range shares {
		oracles.Go(func() error {
			output, err := exec.CommandContext(t.Context(), testenv.Path("integration/tools/puppet-oracle"), share...).CombinedOutput()
			if err != nil {
				t.Logf("%s", output)
			}
			return err
		})
	}
	if err := oracles.Wait(); err != nil {
		t.Fatal(err)
	}
	vardir := t.TempDir()
	for _, path := range cases {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			checkCase(t, path, vardir)
		})
	}
}
