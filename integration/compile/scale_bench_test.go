package compile

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tautcm/taut/internal/testenv"

	"github.com/tautcm/taut/integration/internal/harness"
)

// timeToCompile runs a command that prints a catalog, and returns its median wall and CPU seconds.
func timeToCompile(b *testing.B, rounds, files int, argv ...string) (wall, cpu float64) {
	b.Helper()
	var walls, cpus []float64
	for range rounds {
		var catalog, log strings.Builder
		command, began := exec.Command(argv[0], argv[1:]...), time.Now()
		command.Stdout, command.Stderr = &catalog, &log
		err := command.Run()
		walls = append(walls, time.Since(began).Seconds())
		if got := strings.Count(catalog.String(), `"type":"File"`); err != nil || got != files {
			b.Fatalf("%s gave %d files: %v\n%s", argv[0], got, err, &log)
		}
		cpus = append(cpus, (command.ProcessState.UserTime() + command.ProcessState.SystemTime()).Seconds())
	}
	slices.Sort(walls)
	slices.Sort(cpus)
	return walls[rounds/2], cpus[rounds/2]
}

// BenchmarkCompileBesidePuppet times whole commands, from a manifest to the catalog's JSON. Neither gathers facts.
func BenchmarkCompileBesidePuppet(b *testing.B) {
	testenv.Programs(b, "puppet")
	dir := b.TempDir()
	manifest := func(files int) string {
		var code strings.Builder
		for i := range files {
			fmt.Fprintf(&code, "file { '/srv/%d': ensure => file, mode => '0644', content => 'line %[1]d' }\n", i)
		}
		path := filepath.Join(dir, fmt.Sprintf("%d.pp", files))
		harness.WriteFile(b, path, code.String())
		return path
	}
	ours := []string{harness.Taut, "compile", "--vardir", dir, "--facts", testenv.Path("integration/conformance/facts.json")}
	small, smallCPU := timeToCompile(b, 9, 10_000, append(ours, manifest(10_000))...)
	large, _ := timeToCompile(b, 3, 100_000, append(ours, manifest(100_000))...)
	puppet, puppetCPU := timeToCompile(b, 1, 10_000, "puppet", "catalog", "compile", "bench", "--render-as", "json",
		"--facts_terminus", "memory", "--manifest", manifest(10_000), "--confdir", dir, "--codedir", dir, "--vardir", dir)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(small, "taut-10k-s")
	b.ReportMetric(puppet, "puppet-10k-s")
	b.ReportMetric(puppet/small, "puppet/taut")
	b.ReportMetric(puppetCPU/smallCPU, "puppet/taut-cpu")
	b.ReportMetric(large/small, "100k/10k")
}
