package watch

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tautcm/taut/internal/testenv"

	"github.com/tautcm/taut/integration/internal/harness"
)

// BenchmarkMountRepair times an unmount until it is mounted again, with the default grace of 2 s. It does so
// on a quiet host, and on one with 3,000 mounts of which one comes or goes every 50 ms, where it also gives the
// daemon's share of a core.
func BenchmarkMountRepair(b *testing.B) {
	if !testenv.InHost(b, "--no-systemd") {
		return
	}
	harness.Shell(b, ": >/etc/fstab; mkdir /srv/data")
	daemon := harness.StartDaemon(b, "/srv/vardir", mountSiteArguments(b, scratchMount)...)
	daemon.Wait()
	b.ReportMetric(0, "ns/op")
	timeRepairs(b, daemon, "quiet")

	const crowd = 3000
	for i := range crowd {
		mountScratch(b, fmt.Sprint("/srv/containers/", i))
	}
	stop, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		churnMounts(b, stop)
	}()
	timeRepairs(b, daemon, "crowded")
	began, usedBefore := time.Now(), processorTime(b, daemon.PID())
	time.Sleep(10 * time.Second)
	used := processorTime(b, daemon.PID()) - usedBefore
	b.ReportMetric(100*used.Seconds()/time.Since(began).Seconds(), "crowded-%core")
	close(stop)
	<-stopped
}

// timeRepairs makes too few repairs to count as a fight, even when it is called twice.
func timeRepairs(b *testing.B, daemon *harness.Process, name string) {
	var times []time.Duration
	for range 4 {
		if err := syscall.Unmount("/srv/data", 0); err != nil {
			b.Fatal(err)
		}
		began := time.Now()
		harness.WriteFile(b, "/srv/data/bare", "yes")
		for harness.ContentOf("/srv/data/bare") != "" && time.Since(began) < time.Minute {
			time.Sleep(2 * time.Millisecond)
		}
		times = append(times, time.Since(began))
		daemon.Wait()
		time.Sleep(time.Second)
	}
	b.ReportMetric(slices.Min(times).Seconds(), name+"-least-s")
	b.ReportMetric(slices.Max(times).Seconds(), name+"-most-s")
}

func mountScratch(b *testing.B, point string) {
	if err := os.MkdirAll(point, 0o700); err != nil {
		b.Error(err)
	}
	if err := syscall.Mount("tmpfs", point, "tmpfs", 0, ""); err != nil {
		b.Error(err)
	}
}

func churnMounts(b *testing.B, stop <-chan struct{}) {
	const point = "/srv/containers/brief"
	for isMounted := false; ; isMounted = !isMounted {
		select {
		case <-stop:
			return
		case <-time.After(50 * time.Millisecond):
		}
		if !isMounted {
			mountScratch(b, point)
		} else if err := syscall.Unmount(point, 0); err != nil {
			b.Error(err)
		}
	}
}

// processorTime adds the user and system time in /proc/PID/stat, which counts in hundredths of a second.
func processorTime(b *testing.B, pid int) time.Duration {
	var total time.Duration
	for _, field := range strings.Fields(harness.ContentOf(fmt.Sprintf("/proc/%d/stat", pid)))[13:15] {
		ticks, err := strconv.Atoi(field)
		if err != nil {
			b.Fatal(err)
		}
		total += time.Duration(ticks) * 10 * time.Millisecond
	}
	return total
}
