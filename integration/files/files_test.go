package files

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/tautcm/taut/internal/testenv"

	"github.com/tautcm/taut/integration/internal/harness"
)

// fileAttributes are those of one file resource.
type fileAttributes = map[string]any

// A fileSite is a scratch folder, and a catalog of files in it.
type fileSite struct {
	tb                    testing.TB
	root, vardir, catalog string
	resources             []map[string]any
}

func newFileSite(tb testing.TB) *fileSite {
	dir := tb.TempDir()
	s := &fileSite{tb: tb, root: dir + "/root", vardir: dir + "/vardir", catalog: dir + "/input/catalog.json"}
	if err := os.Mkdir(s.root, 0o755); err != nil {
		tb.Fatal(err)
	}
	return s
}

func (s *fileSite) path(name string) string { return filepath.Join(s.root, name) }

func (s *fileSite) declare(name string, attributes fileAttributes) {
	s.resources = append(s.resources, map[string]any{"type": "File", "title": s.path(name), "parameters": attributes})
}

// input saves the catalog, and returns the arguments that name it.
func (s *fileSite) input() []string {
	data, err := json.Marshal(map[string]any{"name": "test", "resources": s.resources, "edges": []any{}})
	if err != nil {
		s.tb.Fatal(err)
	}
	harness.WriteFile(s.tb, s.catalog, string(data))
	return []string{"--catalog", s.catalog}
}

func (s *fileSite) start(flags ...string) *harness.Process {
	s.tb.Helper()
	daemon := harness.StartDaemon(s.tb, s.vardir, append(s.input(), flags...)...)
	daemon.Wait()
	return daemon
}

func (s *fileSite) apply() harness.Result {
	return harness.Run(s.tb, harness.Taut, append([]string{"apply", "--detailed-exitcodes", "--vardir", s.vardir}, s.input()...)...)
}

func (s *fileSite) shell(script string) string {
	s.tb.Helper()
	return strings.TrimSpace(harness.Shell(s.tb, "cd "+s.root+"; "+script))
}

func (s *fileSite) want(script, output string) {
	s.tb.Helper()
	if got := s.shell(script); got != output {
		s.tb.Fatalf("%s gives %q, want %q", script, got, output)
	}
}

func TestARenamedOrRemovedAncestorIsRebuilt(t *testing.T) {
	s := newFileSite(t)
	for _, folder := range []string{"a", "a/b", "a/b/c"} {
		s.declare(folder, fileAttributes{"ensure": "directory"})
	}
	s.declare("a/b/c/f", fileAttributes{"content": "right"})
	daemon := s.start()
	for _, drift := range []string{"mv a moved", "mv a/b doomed; rm -r doomed", "echo >a/b/c/f", "rm -rf a || true", "echo >a/b/c/f"} {
		s.shell(drift)
		harness.WaitForContent(t, s.path("a/b/c/f"), "right")
		daemon.Wait()
	}
	s.shell("echo mine >moved/b/c/f; echo >a/b/c/f")
	harness.WaitForContent(t, s.path("a/b/c/f"), "right")
	s.want("cat moved/b/c/f", "mine")
}

func TestDriftBehindAQueueOverflowIsFound(t *testing.T) {
	s := newFileSite(t)
	s.declare("f", fileAttributes{"content": "right"})
	s.declare("tree", fileAttributes{"ensure": "directory", "recurse": true, "mode": "0600"})
	daemon := s.start()
	queue, err := strconv.Atoi(strings.TrimSpace(harness.ContentOf("/proc/sys/fs/inotify/max_queued_events")))
	if err != nil {
		t.Fatal(err)
	}
	s.shell("touch noise0 noise1")
	daemon.Signal(syscall.SIGSTOP)
	for i := range queue + 5000 { // Two names take turns, since the kernel merges repeats.
		if err := os.Chmod(s.path("noise"+strconv.Itoa(i%2)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	s.shell("echo wrong >f; mkdir tree/new")
	daemon.Signal(syscall.SIGCONT)
	harness.WaitForContent(t, s.path("f"), "right")
	testenv.Eventually(t, "the new folder's mode", func() bool { return s.shell("stat -c %a tree/new") == "700" })
	daemon.Wait()
	s.shell("touch tree/new/late")
	testenv.Eventually(t, "a watch on the new folder", func() bool { return s.shell("stat -c %a tree/new/late") == "600" })
}

func TestALinkPlantedByAnotherUserIsNotFollowed(t *testing.T) {
	testenv.Root(t)
	s := newFileSite(t)
	s.shell(`mkdir -m 700 private; echo secret >private/f; mkdir home; chown nobody home
		for l in folder tree; do ln -s ../private home/$l; done
		for l in file followed source backed-up.bak; do ln -s ../private/f home/$l; done
		echo old >home/backed-up; chown -h nobody home/*`)
	before := s.shell("ls -lR private; cat private/f")
	s.declare("home/folder/f", fileAttributes{"content": "new", "owner": "nobody"})
	s.declare("home/followed", fileAttributes{"links": "follow", "owner": "nobody"})
	s.declare("home/tree", fileAttributes{"links": "follow", "recurse": true, "purge": true})
	s.declare("leak", fileAttributes{"links": "follow", "source": s.path("home/source")})
	s.declare("home/file", fileAttributes{"content": "new", "owner": "nobody"})
	s.declare("home/backed-up", fileAttributes{"content": "new", "backup": ".bak"})
	if result := s.apply(); result.Status != 6 || strings.Count(result.Stderr, "not following the link") < 4 {
		t.Fatal(result)
	}
	s.want("ls -lR private; cat private/f", before)
	s.want("ls; cat home/file home/backed-up.bak", "home\nprivate\nnewold")
}

func TestAFullDiskLeavesTheOldFileWhole(t *testing.T) {
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	s := newFileSite(t)
	s.shell("mkdir disk; mount -t tmpfs -o size=64k none disk; echo old >disk/f; cat /dev/zero >disk/filler || true")
	defer s.shell("umount -l disk")
	content := strings.Repeat("new\n", 4000)
	s.declare("disk/f", fileAttributes{"content": content})
	s.declare("elsewhere", fileAttributes{"content": "made"})
	daemon := harness.StartDaemon(t, s.vardir, s.input()...)
	daemon.WaitForFault("no space left on device")
	s.want("ls -A disk; cat disk/f elsewhere", "f\nfiller\nold\nmade")
	s.shell("rm disk/filler")
	harness.WaitForContent(t, s.path("disk/f"), content)
	daemon.Wait()
}

func TestAReadOnlyMountIsAFaultUntilItIsWritable(t *testing.T) {
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	s := newFileSite(t)
	s.shell("mkdir disk")
	s.declare("disk/f", fileAttributes{"content": "right"})
	daemon := s.start()
	s.shell("mkdir image; echo old >image/f; mount --bind -o ro image image; mount --bind image disk")
	defer s.shell("umount -l disk image")
	daemon.WaitForLog("read-only file system")
	s.want("ls -A disk; cat disk/f", "f\nold")
	s.shell("mount -o remount,bind,rw disk")
	harness.WaitForContent(t, s.path("image/f"), "right")
	daemon.Wait()
	s.shell("echo wrong >disk/f")
	harness.WaitForContent(t, s.path("image/f"), "right")
}

func TestTooFewWatchesShowAndMendThemselves(t *testing.T) {
	testenv.Root(t)
	testenv.Programs(t, "unshare", "nsenter")
	s := newFileSite(t)
	for i := range 40 {
		s.shell("mkdir " + strconv.Itoa(i))
		s.declare(fmt.Sprintf("%d/f", i), fileAttributes{"content": "right"})
	}
	// Unlike fs.inotify.max_user_watches, this limit belongs to the user namespace.
	const limit = "/proc/sys/user/max_inotify_watches"
	args := []string{"--user", "--map-root-user", "sh", "-ec", "echo 20 >" + limit + `; exec "$@"`, "-", harness.Taut, "run", "--vardir", s.vardir}
	daemon := harness.Start(t, s.vardir, exec.Command("unshare", append(args, s.input()...)...))
	daemon.Wait()
	harness.WantMatch(t, daemon.Must("status"), `notice: \d+ resources polled every 30 s.*fs.inotify.max_user_watches`)
	s.want("cat */f", strings.Repeat("right", 40))
	s.shell("for f in */f; do echo wrong >$f; done")
	harness.Must(t, "nsenter", "--user", "--target", strconv.Itoa(daemon.PID()), "sh", "-ec", "echo 1000 >"+limit)
	testenv.Eventually(t, "every file to be repaired", func() bool { return s.shell("cat */f") == strings.Repeat("right", 40) })
	testenv.Eventually(t, "the notice to go", func() bool { return !strings.Contains(daemon.Ask("status").Stdout, "max_user_watches") })
}

func TestTooFewDescriptorsLoseNothing(t *testing.T) {
	testenv.Programs(t, "prlimit")
	s := newFileSite(t)
	s.declare("f", fileAttributes{"content": "right"})
	daemon := s.start()
	harness.Must(t, "prlimit", "--pid", strconv.Itoa(daemon.PID()), "--nofile=3:")
	harness.WriteFile(t, s.path("f"), "edited")
	daemon.WaitForLog("too many open files")
	harness.WantContent(t, s.path("f"), "edited")
	harness.Must(t, "prlimit", "--pid", strconv.Itoa(daemon.PID()), "--nofile=256:")
	harness.WaitForContent(t, s.path("f"), "right")
	daemon.Wait()
}

func TestASourceListSwitchesBetweenMounts(t *testing.T) {
	s := newFileSite(t)
	s.shell(`mkdir -p prod dev/app; printf dev >dev/app/conf; printf secret >outside
		printf '[production]\npath %s\n[development]\npath %s\n' $PWD/prod $PWD/dev >fileserver.conf`)
	s.declare("conf", fileAttributes{"links": "follow", "source": []string{"puppet:///production/app/conf-web1", "puppet:///development/app/conf"}})
	daemon := s.start("--fileserverconfig", s.path("fileserver.conf"))
	harness.WantContent(t, s.path("conf"), "dev")
	harness.WriteFile(t, s.path("prod/app/conf-web1"), "prod")
	harness.WaitForContent(t, s.path("conf"), "prod")
	s.shell("mv prod gone")
	daemon.WaitForLog("mount [production] has no directory")
	harness.WantContent(t, s.path("conf"), "prod")
	s.shell("mkdir prod")
	harness.WaitForContent(t, s.path("conf"), "dev")
	s.shell("mkdir -p prod/app; ln -s ../../outside prod/app/conf-web1")
	daemon.WaitForLog("leads out of its mount")
	harness.WantContent(t, s.path("conf"), "dev")
}

func TestTheDaemonKeepsWhatItDisplaces(t *testing.T) {
	s := newFileSite(t)
	s.declare("f", fileAttributes{"content": "right"})
	s.declare("conf.d", fileAttributes{"ensure": "directory", "recurse": true, "purge": true, "force": true})
	s.start()
	s.shell("echo an edit >new; mv new f; mkdir stray; echo a stray >stray/x; mv stray conf.d")
	testenv.Eventually(t, "both to be kept", func() bool {
		return s.shell("cat "+s.vardir+"/displaced/v1/* | grep -c 'an edit\\|a stray' || true") == "2"
	})
	s.want("ls conf.d; cat f; find "+s.vardir+"/displaced -perm /077", "right")
}
