package watchers

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tautcm/taut/internal/testenv"
)

func TestParseMount(t *testing.T) {
	for line, want := range map[string]Mount{
		`36 35 98:0 / /srv rw shared:1 master:2 - ext4 /dev/sda1 rw`:    {"36", "/srv", "ext4"},
		`7 1 0:5 /x /a\040-\040b\134 rw - fuse.sshfs me@far:/a\040b rw`: {"7", `/a - b\`, "fuse.sshfs"},
		`8 1 0:6 / /unnamed rw - tmpfs  rw`:                             {"8", "/unnamed", "tmpfs"},
	} {
		if got, ok := parseMount(line); !ok || got != want {
			t.Errorf("%s: got %+v, want %+v", line, got, want)
		}
	}
}

func TestMountSubscriptionsHearWhatConcernsThem(t *testing.T) {
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	b := newBench(t)
	b.sh("mkdir -p 'a b/below' other")
	var below, other atomic.Int32
	defer SubscribeMount(b.root+"/a b/below", func() { below.Add(1) }).Close()
	defer SubscribeMount(b.root+"/other/", func() { other.Add(1) }).Close()
	var mutex sync.Mutex
	var heard []string
	all := SubscribeAllMounts(func(points []string) {
		mutex.Lock()
		defer mutex.Unlock()
		heard = append(heard, points...)
	})
	defer all.Close()

	for i, step := range []struct{ script, point string }{
		{"mount -t tmpfs none 'a b/below'", "/a b/below"},
		{"mount -o remount,ro 'a b/below'", "/a b/below"},
		{"umount 'a b/below'", "/a b/below"},
		{"mount -t tmpfs none 'a b'", "/a b"},
		{"umount 'a b'", "/a b"},
	} {
		b.sh(step.script)
		testenv.Eventually(t, step.script, func() bool {
			mutex.Lock()
			defer mutex.Unlock()
			if int(below.Load()) <= i || !slices.Contains(heard, b.root+step.point) {
				return false
			}
			heard = nil
			return true
		})
	}
	if other.Load() != 0 {
		t.Errorf("an unrelated mount point was told of %d changes", other.Load())
	}
	if err := all.Blind(); err != nil {
		t.Error(err)
	}
}

func TestAMountThatIsLostJustAfterItWasReadIsReported(t *testing.T) {
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	b := newBench(t)
	b.sh("mkdir first brief")
	// The reader is kept in a call, as if it were resting, while a mount comes and goes.
	entered, goOn := make(chan struct{}, 1), make(chan struct{})
	defer SubscribeMount(b.root+"/first", func() { entered <- struct{}{}; <-goOn }).Close()
	var isTold atomic.Bool
	defer SubscribeMount(b.root+"/brief", func() { isTold.Store(true) }).Close()
	b.sh("mount -t tmpfs none first")
	<-entered
	b.sh("mount -t tmpfs none brief")
	if _, err := ReadMounts(); err != nil {
		t.Error(err)
	}
	b.sh("umount brief")
	close(goOn)
	testenv.Eventually(t, "the subscriber to be told", isTold.Load)
	b.sh("umount first")
}

func TestAMountTableThatGivesNoEventsIsPolled(t *testing.T) {
	path := filepath.Join(t.TempDir(), "mountinfo")
	write := func(points ...string) {
		var table strings.Builder
		for _, point := range points {
			fmt.Fprintf(&table, "2 1 0:5 / %s rw - tmpfs none rw\n", point)
		}
		if err := os.WriteFile(path, []byte(table.String()), 0o600); err != nil {
			t.Error(err)
		}
	}
	synctest.Test(t, func(t *testing.T) {
		var told atomic.Int32
		s := newMountWatcher(path).subscribe("/srv", func([]string) { told.Add(1) })
		defer s.Close()
		wantAfterARound := func(times int32, manner Manner) {
			t.Helper()
			time.Sleep(PollInterval)
			synctest.Wait()
			if got, sight := told.Swap(0), s.Sight("it"); got != times || sight.Manner != manner || sight.Blind == nil {
				t.Errorf("told %d times with %+v, want %d times with manner %d and a reason", got, sight, times, manner)
			}
		}
		wantAfterARound(0, EachRunInterval)
		write("/srv")
		wantAfterARound(1, ByPolling)
		write("/srv", "/other")
		wantAfterARound(0, ByPolling)
		write("/other")
		wantAfterARound(1, ByPolling)

		write("/other", "/srv")
		s.Mark()
		write("/other")
		wantAfterARound(1, ByPolling)
	})
}

// BenchmarkMountTableChange is the cost of one reading on a host with 5,000 mounts, without the kernel's part.
func BenchmarkMountTableChange(b *testing.B) {
	var table strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&table, "%d 1 0:%[1]d / /run/containers/%064[1]d/rootfs rw,relatime shared:%[1]d - tmpfs none rw\n", i)
	}
	texts := []string{table.String(), table.String() + "2 1 0:5 / /srv rw - tmpfs none rw\n"}
	w := newMountWatcher("")
	for i := 0; b.Loop(); i++ {
		w.compare(texts[i%2])
	}
}
