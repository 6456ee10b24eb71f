package watchers

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tautcm/taut/internal/testenv"
)

// take returns what has been told since the last call.
func (b *bench) take() map[string]map[string]bool {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	told := b.told
	b.told = map[string]map[string]bool{}
	return told
}

// pollNow has a round of polling come early, and returns what has been told by its end.
func (b *bench) pollNow() map[string]map[string]bool {
	poller := b.files.Poller()
	var runs []*probeRun
	poller.mutex.Lock()
	for _, shared := range poller.probes {
		run := poller.start(shared)
		run.isRound, runs = true, append(runs, run)
	}
	poller.mutex.Unlock()
	for _, run := range runs {
		<-run.done
	}
	return b.take()
}

// await runs a script, and waits for the event that it must give for a subscription.
func (b *bench) await(script, name string) {
	b.Helper()
	b.flush()
	b.sh(script)
	for deadline := time.Now().Add(30 * time.Second); b.flush()[name] == nil; {
		if time.Now().After(deadline) {
			b.Fatalf("%q was not reported for %s", script, name)
		}
	}
}

func (b *bench) awaitManner(s *Subscription, want Manner) Sight {
	b.Helper()
	for deadline := time.Now().Add(30 * time.Second); s.Sight("").Manner != want; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.Fatalf("%s is watched as %+v, want manner %d", s.path, s.Sight(""), want)
		}
	}
	return s.Sight("")
}

// denyInotify makes the watcher go without an inotify instance for the rest of the test.
func (b *bench) denyInotify() {
	b.files.broken = unix.EMFILE
	b.files.retry = time.NewTimer(time.Hour)
}

// passTick waits until a write cannot get the same times as the one before.
func passTick() { time.Sleep(11 * time.Millisecond) }

func TestPollingMissesNothingUnderRandomChanges(t *testing.T) {
	t.Parallel()
	b, random := newBench(t), rand.New(rand.NewPCG(1, 2))
	b.denyInotify()
	name := func() string {
		return filepath.Join([]string{"w", string(rune('a' + random.IntN(3))), string(rune('a' + random.IntN(2))), "a"}[:2+random.IntN(3)]...)
	}
	subscriptions, changes := map[string]*Subscription{}, 0
	for round := range 150 {
		if n := name(); subscriptions[n] == nil {
			subscriptions[n] = b.subscribe(n, Depth(random.IntN(3)))
		} else {
			subscriptions[n].Close()
			delete(subscriptions, n)
		}
		before := map[string]string{}
		for n, s := range subscriptions {
			before[n] = snapshot(s.path, s.depth)
		}
		passTick()
		for range 1 + random.IntN(4) {
			disturb(random, filepath.Join(b.root, name()), filepath.Join(b.root, name()))
		}
		told := b.pollNow()
		for n, s := range subscriptions {
			if after := snapshot(s.path, s.depth); after != before[n] {
				if changes++; told[n] == nil {
					t.Fatalf("round %d: %s went from %s to %s unreported", round, n, before[n], after)
				}
			}
		}
	}
	for _, s := range subscriptions {
		s.Close()
	}
	if changes < 50 || len(b.files.poller.probes) > 0 {
		t.Errorf("%d changes were tried, and %d probes outlive their subscriptions", changes, len(b.files.poller.probes))
	}
}

func TestMarkReportsOnlyWhatConcernsAPolledPath(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.denyInotify()
	b.sh("mkdir d e; touch d/f")
	file, folder, missing := b.subscribe("d/f", Itself), b.subscribe("d", Itself), b.subscribe("e/f/missing", Itself)
	for _, step := range [][2]string{
		{"true", "map[]"},
		{"touch d/other", "map[]"},
		{"echo x >d/f", "map[d/f:map[d/f:true]]"},
		{"chmod 700 d", "map[d:map[d:true]]"},
		{"touch e/other", "map[]"},
		{"mkdir e/f", "map[e/f/missing:map[e/f/missing:true]]"},
		{"mv e/f e/old; mkdir e/f", "map[e/f/missing:map[e/f/missing:true]]"},
	} {
		passTick()
		b.sh(step[0])
		file.Mark()
		folder.Mark()
		missing.Mark()
		if told := fmt.Sprint(b.take()); told != step[1] {
			t.Errorf("after %q: told %s, want %s", step[0], told, step[1])
		}
	}
}

func TestAFreshTimeIsNotTrusted(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	b := newBench(t)
	b.denyInotify()
	b.sh("touch f")
	s := b.subscribe("f", Itself)
	time.Sleep(coarsestTime)
	s.Mark()
	if first, second := b.pollNow(), b.pollNow(); first["f"] == nil || len(second) > 0 {
		t.Errorf("told %v and then %v, want one report, since a second write could have left the same times", first, second)
	}
}

func TestFilesPollsWhileItsReaderIsDead(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	b := newBench(t)
	b.sh("touch f")
	s := b.subscribe("f", Itself)
	b.files.inotify.Errors <- unix.EIO
	if sight := b.awaitManner(s, ByPolling); sight.Blind == nil || !strings.Contains(sight.Blind.Error(), unix.EIO.Error()) {
		t.Errorf("the reason is %v", sight.Blind)
	}
	b.awaitManner(s, ByEvents)
	b.await("echo x >f", "f")
	if b.files.Blind() != nil || len(b.files.poller.probes) > 0 {
		t.Errorf("polling goes on, because of %v", b.files.Blind())
	}
}

func TestOnlyTheUnwatchedPartOfATreeIsPolled(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	b := newBench(t)
	b.sh("mkdir -p d/seen d/unseen/deep")
	s := b.subscribe("d", Tree)
	f := b.files
	f.mutex.Lock()
	unseen := f.root.lookUp(b.root + "/d/unseen")
	f.retry = time.NewTimer(time.Hour)
	f.removeWatch(unseen.path())
	delete(f.watched, unseen.folder.inode)
	f.failWith(unseen, errNoWatchLeft)
	f.settle()

	s.Mark()
	passTick()
	b.sh("touch d/unseen/f")
	if told := fmt.Sprint(b.pollNow()["d"]); told != "map[d/unseen:true]" || s.Blind() == nil {
		t.Errorf("told %s, blind: %v", told, s.Blind())
	}
	b.sh("touch d/unseen/last")
	f.retryFailed()
	if told := b.take()["d"]; !told["d/unseen"] || s.Sight("").Manner != ByEvents {
		t.Errorf("with the watch back: told %v, watched as %+v", told, s.Sight(""))
	}
}

func TestKernelFilesArePolledByContent(t *testing.T) {
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	b := newBench(t)
	b.sh("ln -s /sys/class/net/lo/mtu link") // The host has a network namespace of its own.
	s := b.subscribe("link", Itself)
	if sight := s.Sight(""); sight.Manner != ByPolling || sight.Blind != nil {
		t.Errorf("watched as %+v", sight)
	}
	time.Sleep(coarsestTime) // for the link
	b.pollNow()
	if told := b.pollNow(); len(told) > 0 {
		t.Errorf("with no change, told %v", told)
	}
	b.sh("ip link set lo mtu 60000")
	if told := b.pollNow(); told["link"] == nil {
		t.Error("a changed value was not reported")
	}
}

func TestAKernelFileThatOnlyRootCanReadIsNotRead(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	// It has the mode of /proc/kmsg, and differs after each read.
	s := b.files.Subscribe("/proc/self/io", Itself, func(string) {})
	if s.Mark() {
		t.Error("its content was compared")
	}
}

func TestATreeThatLacksVeryManyWatchesIsPolledAsOne(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.sh(fmt.Sprintf("mkdir d; cd d; seq 0 %d | xargs mkdir", mostPolledParts))
	b.subscribe("d/0", Itself)
	b.files.mutex.Lock()
	b.denyInotify()
	b.files.mutex.Unlock()
	s := b.subscribe("d", Tree)
	if parts := len(s.polled.Load().parts); parts != 1 || s.Blind() == nil {
		t.Errorf("it has %d probes, and is blind because of %v", parts, s.Blind())
	}
	b.sh("touch d/7/f")
	if !s.Mark() {
		t.Error("a change was missed")
	}
}

func TestADeadServerHoldsUpNothingElse(t *testing.T) {
	testenv.FUSE(t)
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	b := newBench(t)
	b.sh("mkdir -p tree/dead")
	// A FUSE mount whose server never reads a request hangs as a dead NFS mount does.
	server, err := os.OpenFile("/dev/fuse", os.O_RDWR, 0)
	if err == nil {
		defer server.Close()
		options := fmt.Sprintf("fd=%d,rootmode=40000,user_id=0,group_id=0", server.Fd())
		err = unix.Mount("dead", b.root+"/tree/dead", "fuse.test", 0, options)
	}
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = unix.Unmount(b.root+"/tree/dead", unix.MNT_DETACH) }()

	beneath, tree := b.subscribe("tree/dead/a/f", Itself), b.subscribe("tree", Tree)
	b.subscribe("f", Itself)
	b.await("touch f", "f")
	b.await("touch tree/g", "tree")
	if beneath.Blind() == nil || tree.Blind() == nil {
		t.Errorf("blind beneath the mount: %v; above it: %v", beneath.Blind(), tree.Blind())
	}

	server.Close() // Now each call fails at once.
	b.pollNow()
	if sight := beneath.Sight(""); sight.Manner != EachRunInterval || sight.Blind == nil {
		t.Errorf("with the server gone, watched as %+v", sight)
	}
	b.sh("umount -l tree/dead")
	b.awaitManner(beneath, ByEvents)
	b.awaitManner(tree, ByEvents)
}

func TestARemoteFileSystemIsPolledAndKeepsItsEvents(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.sh("mkdir -p tree/share; touch tree/share/f; ln tree/share/f elsewhere")
	b.files.mutex.Lock()
	b.files.readMounts()
	b.files.mounts.byPoint[b.root+"/tree/share"] = newFileSystem(Mount{Type: "nfs4"})
	b.files.mutex.Unlock()
	file, tree := b.subscribe("tree/share/f", Itself), b.subscribe("tree", Tree)
	for _, s := range []*Subscription{file, tree} {
		if sight := s.Sight(""); sight.Manner != ByPolling || sight.Blind != nil {
			t.Errorf("%s is watched as %+v", s.path, sight)
		}
	}
	b.sh("echo x >elsewhere") // This gives no event there, like a write from another machine.
	if told := b.pollNow(); told["tree/share/f"] == nil || !told["tree"]["tree/share"] {
		t.Errorf("told %v", told)
	}
	b.await("echo y >tree/share/f", "tree/share/f")
}

func TestFilesFollowsWhatIsBindMounted(t *testing.T) {
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	b := newBench(t)
	b.sh(`mkdir -p from/dir etc listed tree/sub volume bound
		touch from/early from/late etc/early etc/late etc/twin listed/f tree/sub/f
		mount --bind from/early etc/early; mount --bind from/early etc/twin
		mount --bind from/early listed/f; mount -t tmpfs none volume; mount --bind from/dir bound`)
	defer b.sh("umount etc/* listed/f tree/sub/f volume bound 2>/dev/null || true")
	subscriptions := []*Subscription{b.subscribe("listed", Entries), b.subscribe("tree", Tree), b.subscribe("from/dir/f", Itself)}
	for _, name := range []string{"etc/early", "etc/twin", "etc/late", "from/late", "volume", "bound", "bound/f"} {
		subscriptions = append(subscriptions, b.subscribe(name, Itself))
	}
	for _, step := range [][2]string{
		{"echo x >etc/early", "etc/early"},
		{"chmod 600 etc/early", "etc/early"},
		{"echo y >from/early", "etc/early"},
		{"echo z >etc/early", "etc/twin"},
		{"echo w >listed/f", "listed"},
		{"mount --bind from/late etc/late", "etc/late"},
		{"echo x >etc/late", "etc/late"},
		{"echo y >etc/late", "from/late"},
		{"mount --bind from/late tree/sub/f", "tree"},
		{"echo z >tree/sub/f", "tree"},
		// The mount keeps the old file when its source is moved or replaced.
		{"mv from/early from/moved", "etc/early"},
		{"echo a >etc/early", "etc/early"},
		{"rm from/moved", "etc/early"},
		{"echo b >etc/early", "etc/early"},
		{"umount etc/early", "etc/early"},
		{"echo c >etc/early", "etc/early"},
		{"echo d >etc/twin", "etc/twin"},
		{"chmod 700 volume", "volume"},
		{"chmod 700 from/dir", "bound"},
		{"touch from/dir/f", "bound/f"},
		{"mv from/dir from/renamed", "bound/f"},
		{"echo x >from/renamed/f", "bound/f"},
	} {
		b.await(step[0], step[1])
		time.Sleep(100 * time.Millisecond) // A late report of a mount must not pass for the next step's.
	}
	for _, s := range subscriptions {
		s.Close()
	}
	if b.flush(); b.watchCount() != 0 {
		t.Errorf("watches are left: %v", b.files.inotify.WatchList())
	}
}
