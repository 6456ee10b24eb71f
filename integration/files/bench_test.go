package files

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/tautcm/taut/internal/testenv"

	"github.com/tautcm/taut/integration/internal/harness"
)

func benchFileName(i int) string { return fmt.Sprintf("d%d/f%d", i/100, i) }

func benchFileContent(name string) string { return "the content of " + filepath.Base(name) + "\n" }

// newBenchSite declares files, a hundred to a folder. Only the folders exist.
func newBenchSite(b *testing.B, files int) *fileSite {
	s := newFileSite(b)
	s.shell(fmt.Sprintf("mkdir d{0..%d}", files/100-1))
	for i := range files {
		s.declare(benchFileName(i), fileAttributes{"ensure": "file", "content": benchFileContent(benchFileName(i)), "mode": "0644"})
	}
	return s
}

func (s *fileSite) watchFolders() *fsnotify.Watcher {
	watcher, err := fsnotify.NewBufferedWatcher(1 << 16)
	if err != nil {
		s.tb.Fatal(err)
	}
	s.tb.Cleanup(func() { _ = watcher.Close() })
	folders, _ := filepath.Glob(s.path("d*"))
	for _, folder := range folders {
		if err := watcher.Add(folder); err != nil {
			s.tb.Fatal(err)
		}
	}
	return watcher
}

// startBareLoop repairs a site with the least that is safe: watch, compare, write, fsync, rename.
func (s *fileSite) startBareLoop() {
	for i := range s.resources {
		harness.WriteFile(s.tb, s.path(benchFileName(i)), benchFileContent(benchFileName(i)))
	}
	watcher := s.watchFolders()
	go func() {
		for event := range watcher.Events {
			if want := benchFileContent(event.Name); event.Has(fsnotify.Write) && !strings.HasSuffix(event.Name, "~") && harness.ContentOf(event.Name) != want {
				file, _ := os.Create(event.Name + "~")
				_, err := file.WriteString(want)
				if err = errors.Join(err, file.Sync(), file.Close(), os.Rename(file.Name(), event.Name)); err != nil {
					s.tb.Error(err)
				}
			}
		}
	}()
}

// timeRepair spoils files, each with one write, and waits until all have been replaced.
func (s *fileSite) timeRepair(watcher *fsnotify.Watcher, first, count int) time.Duration {
	spoiled, began := map[string]bool{}, time.Now()
	for i := first; i < first+count; i++ {
		file, _ := os.OpenFile(s.path(benchFileName(i)), os.O_WRONLY, 0)
		if _, err := fmt.Fprint(file, time.Now().UnixNano()); errors.Join(err, file.Close()) != nil {
			s.tb.Fatal(err)
		}
		spoiled[file.Name()] = true
	}
	for timeout := time.After(3 * time.Minute); len(spoiled) > 0; {
		select {
		case event := <-watcher.Events:
			if event.Has(fsnotify.Create) {
				delete(spoiled, event.Name)
			}
		case <-timeout:
			s.tb.Fatalf("%d files were not repaired", len(spoiled))
		}
	}
	return time.Since(began)
}

// procNumber reads the number after a label in one of a process's files.
func procNumber(pid int, file, label string) float64 {
	_, rest, _ := strings.Cut(harness.ContentOf(fmt.Sprintf("/proc/%d/%s", pid, file)), label)
	number, _ := strconv.ParseFloat(strings.Fields(rest + " 0")[0], 64)
	return number
}

// BenchmarkFileRepair has taut and the bare loop take turns, so that both meet the same noise.
func BenchmarkFileRepair(b *testing.B) {
	const files = 1000
	ours, bare := newBenchSite(b, files), newBenchSite(b, files)
	daemon := ours.start()
	bare.startBareLoop()
	syscall.Sync()
	sites, watchers := []*fileSite{ours, bare}, []*fsnotify.Watcher{ours.watchFolders(), bare.watchFolders()}
	var single, storm [2][]time.Duration
	for i := range files {
		for side, s := range sites {
			time.Sleep(5 * time.Millisecond)
			single[side] = append(single[side], s.timeRepair(watchers[side], i, 1))
		}
	}
	b.ReportMetric(procNumber(daemon.PID(), "status", "VmRSS:")/1024, "resident-MB")
	for range 3 {
		for side, s := range sites {
			daemon.Wait()
			storm[side] = append(storm[side], s.timeRepair(watchers[side], 0, files))
		}
	}
	for side := range sites {
		slices.Sort(single[side])
		slices.Sort(storm[side])
	}
	harness.ReportBeside(b, "median", single[0][files/2], "bare", single[1][files/2])
	harness.ReportBeside(b, "p99", single[0][files*99/100], "bare", single[1][files*99/100])
	harness.ReportBeside(b, "all-at-once", storm[0][1], "bare", storm[1][1])
}

func BenchmarkFilesIdle(b *testing.B) {
	for _, files := range []int{1000, 10_000} {
		b.Run(strconv.Itoa(files), func(b *testing.B) {
			daemon := newBenchSite(b, files).start()
			ticks := func() float64 {
				fields := strings.Fields(harness.ContentOf(fmt.Sprintf("/proc/%d/stat", daemon.PID())))
				user, _ := strconv.ParseFloat(fields[13], 64)
				system, _ := strconv.ParseFloat(fields[14], 64)
				return user + system
			}
			time.Sleep(3 * time.Second)
			before := ticks()
			time.Sleep(3 * time.Second)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric((ticks()-before)*10/3, "cpu-ms/s")
			b.ReportMetric(procNumber(daemon.PID(), "status", "VmRSS:")/1024, "resident-MB")
		})
	}
}

// measure runs a program, and returns its time and its peak memory in kB. The peak is sampled, since the
// one that the kernel reports at exit includes this process's own.
func measure(b *testing.B, command *exec.Cmd) (took time.Duration, peak float64) {
	syscall.Sync()
	began := time.Now()
	p := harness.Start(b, "", command)
	for {
		select {
		case <-time.After(5 * time.Millisecond):
			peak = max(peak, procNumber(p.PID(), "status", "VmHWM:"))
		case <-p.Exited:
			if !command.ProcessState.Success() {
				b.Fatal(command.ProcessState)
			}
			return time.Since(began), peak
		}
	}
}

// BenchmarkFilesApply runs from a manifest, and cf-agent from the same policy in its own language.
func BenchmarkFilesApply(b *testing.B) {
	testenv.Programs(b, "cf-agent", "cf-promises")
	const files = 10_000
	ours, theirs, work := newBenchSite(b, files), newBenchSite(b, files), b.TempDir()
	var promises strings.Builder
	for i := range files {
		name := benchFileName(i)
		fmt.Fprintf(&promises, "\"%s\" create => \"true\", perms => plain, content => \"%s\";\n", theirs.path(name), benchFileContent(name))
	}
	harness.WriteFile(b, work+"/site.pp", ours.manifest())
	harness.WriteFile(b, work+"/policy.cf", "body common control { bundlesequence => { \"main\" }; }\n"+
		"body perms plain { mode => \"0644\"; rxdirs => \"false\"; }\nbundle agent main {\nfiles:\n"+promises.String()+"}\n")
	harness.Shell(b, "cd "+work+"; mkdir bin; ln -s $(command -v cf-promises) bin")
	for _, state := range []string{"new", "correct"} {
		agent := exec.Command("cf-agent", "-K", "-f", work+"/policy.cf")
		agent.Env = append(os.Environ(), "CFENGINE_TEST_OVERRIDE_WORKDIR="+work)
		agentTime, _ := measure(b, agent)
		ourTime, _ := measure(b, exec.Command(harness.Taut, "apply", "--vardir", ours.vardir, work+"/site.pp"))
		harness.ReportBeside(b, state, ourTime, "cf-agent", agentTime)
		for _, s := range []*fileSite{ours, theirs} {
			harness.WantContent(b, s.path(benchFileName(files-1)), benchFileContent(benchFileName(files-1)))
		}
	}
}

// BenchmarkFileTree corrects the mode of every entry in trees of two sizes, and then finds them right.
func BenchmarkFileTree(b *testing.B) {
	var times, memory [2][2]float64
	for size, folders := range []int{100, 1000} {
		s := newFileSite(b)
		s.shell(fmt.Sprintf("mkdir d{1..%d}; for d in d*; do for f in {1..99}; do : >$d/$f; done; done", folders))
		s.declare("", fileAttributes{"ensure": "directory", "recurse": true, "mode": "0600"})
		for pass := range 2 {
			took, peak := measure(b, exec.Command(harness.Taut, append([]string{"apply", "--vardir", s.vardir}, s.input()...)...))
			times[pass][size], memory[pass][size] = took.Seconds(), peak/1024
		}
	}
	b.ReportMetric(0, "ns/op")
	for pass, name := range []string{"wrong", "correct"} {
		b.ReportMetric(times[pass][1], name+"-100k-s")
		b.ReportMetric(memory[pass][1], name+"-100k-MB")
		b.ReportMetric(times[pass][1]/times[pass][0], name+"-time-100k/10k")
		b.ReportMetric(memory[pass][1]/memory[pass][0], name+"-memory-100k/10k")
	}
}
