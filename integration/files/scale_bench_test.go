package files

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tautcm/taut/internal/testenv"

	"github.com/tautcm/taut/integration/internal/harness"
)

// manifest declares a bench site's files in Puppet's language.
func (s *fileSite) manifest() string {
	var code strings.Builder
	for i := range s.resources {
		name := benchFileName(i)
		fmt.Fprintf(&code, "file { '%s': ensure => file, mode => '0644', content => '%s' }\n", s.path(name), benchFileContent(name))
	}
	return code.String()
}

// BenchmarkReloadOneOfMany edits one resource of 10,000, and repairs others for as long as the reload takes.
func BenchmarkReloadOneOfMany(b *testing.B) {
	const files, reloads = 10_000, 7
	s, code := newBenchSite(b, files), b.TempDir()
	edited := code + "/edited"
	edit := func(version int) {
		harness.WriteFile(b, code+"/site/b.pp", fmt.Sprintf("file { '%s': content => '%d' }", edited, version))
	}
	harness.WriteFile(b, code+"/site/a.pp", s.manifest())
	edit(0)
	daemon := harness.StartDaemon(b, s.vardir, code+"/site", "--settle", "0")
	daemon.Wait()
	harness.Must(b, "sync")
	watcher, logged := s.watchFolders(), len(daemon.Log())
	var took, repairs []time.Duration
	for version := 1; version <= reloads; version++ {
		began := time.Now()
		for edit(version); harness.ContentOf(edited) != fmt.Sprint(version); time.Sleep(2 * time.Millisecond) {
			repairs = append(repairs, s.timeRepair(watcher, len(repairs)%files, 1))
		}
		took = append(took, time.Since(began))
		daemon.Wait()
	}
	slices.Sort(took)
	slices.Sort(repairs)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(strings.Count(daemon.Log()[logged:], "(reload)"))/reloads, "touched/reload")
	b.ReportMetric(took[reloads/2].Seconds()*1000, "edit-to-change-ms")
	b.ReportMetric(repairs[len(repairs)/2].Seconds()*1000, "repair-meanwhile-median-ms")
	b.ReportMetric(repairs[len(repairs)-1].Seconds()*1000, "repair-meanwhile-worst-ms")
}

// BenchmarkScale applies manifests of two sizes, the larger ten times the smaller.
func BenchmarkScale(b *testing.B) {
	for _, shape := range []struct {
		name  string
		large int
		line  string // of a resource's number, the one before it, and a folder
	}{
		{"resources", 100_000, "file { '%[3]s/f%[1]d': ensure => absent, tag => 't%[2]d' }\n"},
		{"classes", 1000, "class c%[1]d { Integer[1, 10].each |$n| { file { \"%[3]s/f%[1]d-${n}\": ensure => absent } } }\ninclude c%[1]d\nClass['c%[2]d'] ~> Class['c%[1]d']\n"},
	} {
		b.Run(shape.name, func(b *testing.B) {
			var seconds, memory [2]float64
			for side, size := range []int{shape.large / 10, shape.large} {
				dir := b.TempDir()
				code := []string{"class c0 {}\ninclude c0\n"}
				for i := range size {
					code = append(code, fmt.Sprintf(shape.line, i+1, i, dir))
				}
				harness.WriteFile(b, dir+"/site.pp", strings.Join(code, ""))
				var times []time.Duration
				for range 3 {
					took, peak := measure(b, exec.Command(harness.Taut, "apply", "--vardir", dir+"/vardir", dir+"/site.pp"))
					times, memory[side] = append(times, took), max(memory[side], peak/1024)
				}
				seconds[side] = slices.Sorted(slices.Values(times))[1].Seconds()
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(seconds[1], "large-s")
			b.ReportMetric(memory[1], "large-MB")
			b.ReportMetric(seconds[1]/seconds[0], "time-large/small")
			b.ReportMetric(memory[1]/memory[0], "memory-large/small")
		})
	}
}

// BenchmarkCorrectFilesBesidePuppet applies one manifest of 10,000 files that need no change.
func BenchmarkCorrectFilesBesidePuppet(b *testing.B) {
	testenv.Programs(b, "puppet")
	s, work := newBenchSite(b, 10_000), b.TempDir()
	harness.WriteFile(b, work+"/site.pp", s.manifest())
	harness.Must(b, harness.Taut, "apply", "--vardir", s.vardir, work+"/site.pp")
	ours, _ := measure(b, exec.Command(harness.Taut, "apply", "--detailed-exitcodes", "--vardir", s.vardir, work+"/site.pp"))
	theirs, _ := measure(b, exec.Command("puppet", "apply", "--detailed-exitcodes", "--vardir", work+"/var", "--confdir", work+"/conf",
		"--modulepath", work+"/modules", work+"/site.pp"))
	harness.ReportBeside(b, "correct", ours, "puppet", theirs)
}
