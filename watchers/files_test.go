package watchers

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tautcm/taut/internal/testenv"
)

// A bench is a watcher over a scratch folder, which records what each subscription is told.
type bench struct {
	*testing.T
	files *Files
	root  string

	mutex   sync.Mutex
	told    map[string]map[string]bool
	flushes int
}

func newBench(t *testing.T) *bench {
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	b := &bench{T: t, files: NewFiles(), root: root, told: map[string]map[string]bool{}}
	t.Cleanup(func() { _ = b.files.Close() })
	return b
}

func (b *bench) sh(script string) {
	b.Helper()
	command := exec.Command("sh", "-ec", script)
	command.Dir = b.root
	if output, err := command.CombinedOutput(); err != nil {
		b.Fatalf("%s: %v\n%s", script, err, output)
	}
}

func (b *bench) subscribe(name string, depth Depth) *Subscription {
	return b.files.Observe(filepath.Join(b.root, name), depth, func(path string, beneath bool) {
		b.mutex.Lock()
		defer b.mutex.Unlock()
		if b.told[name] == nil {
			b.told[name] = map[string]bool{}
		}
		path = strings.TrimPrefix(path, b.root+"/")
		b.told[name][path] = b.told[name][path] || beneath
	})
}

// flush returns what has been told since the last flush. Events come in order, so once that for a new
// file has arrived, so have all before it.
func (b *bench) flush() map[string]map[string]bool {
	b.Helper()
	b.flushes++
	marker, arrived := filepath.Join(b.root, "flush"+strconv.Itoa(b.flushes)), make(chan struct{})
	s := b.files.Subscribe(marker, Itself, func(string) {
		select {
		case arrived <- struct{}{}:
		case <-time.After(10 * time.Second):
		}
	})
	defer s.Close()
	if err := os.Symlink("nowhere", marker); err != nil {
		b.Fatal(err)
	}
	select {
	case <-arrived:
	case <-time.After(30 * time.Second):
		b.Fatal("no event for a new file")
	}
	return b.take()
}

func (b *bench) watchCount() int {
	b.files.mutex.Lock()
	defer b.files.mutex.Unlock()
	return len(b.files.inotify.WatchList())
}

func TestFilesReportsWhatConcernsASubscription(t *testing.T) {
	// Each step is a script, and the path that it must be reported as, or none.
	for _, c := range []struct {
		name, setup, path string
		depth             Depth
		steps             [][2]string
	}{
		{"a file", "mkdir a; touch a/f", "a/f", Itself, [][2]string{
			{"echo x >a/f", "a/f"}, {"chmod 600 a/f", "a/f"}, {"touch a/g; chmod 700 a", ""}, {"mv a/g a/f", "a/f"},
			{"echo y >>a/f", "a/f"}, {"rm a/f", "a/f"}, {"cat a/f || true", ""},
		}},
		{"missing ancestors", "", "a/b/c/f", Itself, [][2]string{
			{"mkdir -p a/b/c; touch a/b/c/f", "a/b/c/f"}, {"echo x >a/b/c/f", "a/b/c/f"}, {"rm -r a", "a/b/c/f"},
			{"touch a", "a/b/c/f"}, {"rm a; mkdir -p a/b/c", "a/b/c/f"}, {"touch a/b/c/f", "a/b/c/f"},
		}},
		{"a renamed ancestor", "mkdir -p a/b; touch a/b/f", "a/b/f", Itself, [][2]string{
			{"mv a z", "a/b/f"}, {"echo x >z/b/f", ""}, {"mv z a", "a/b/f"}, {"echo y >a/b/f", "a/b/f"},
			{"mv a z; mv z a", "a/b/f"}, {"echo z >a/b/f", "a/b/f"},
		}},
		{"a deploy that flips a link", "mkdir -p r/1 r/2; touch r/1/f r/2/f; ln -s r/1 now", "now/f", Itself, [][2]string{
			{"echo x >r/1/f", "now/f"}, {"echo x >r/2/f", ""}, {"ln -s r/2 next; mv -T next now", "now/f"},
			{"echo y >r/1/f", ""}, {"echo y >r/2/f", "now/f"}, {"mv r old", "now/f"},
		}},
		{"a chain of links", "mkdir a b; touch b/f; ln -s ../b/f a/l; ln -s $PWD/a/l top", "top", Itself, [][2]string{
			{"echo x >b/f", "top"}, {"ln -sf top a/l", "top"}, {"echo y >b/f", ""}, {"ln -sf ../top a/l", "top"}, {"rm a/l", "top"},
		}},
		{"entries", "mkdir -p d/sub", "d", Entries, [][2]string{
			{"touch d/f", "d/f"}, {"touch d/sub/f", ""}, {"rm -r d", "d"}, {"mkdir d", "d"}, {"touch d/g", "d/g"},
		}},
		{"a tree through a link", "mkdir -p d/sub out; ln -s d t; ln -s ../out d/out", "t", Tree, [][2]string{
			{"touch d/sub/f", "t/sub/f"}, {"touch out/f", ""}, {"mkdir -p x/y/z; mv x d", "t/x"}, {"touch d/x/y/z/f", "t/x/y/z/f"},
			{"mv d/x d/sub/w", "t/sub/w"}, {"touch d/sub/w/y/g", "t/sub/w/y/g"}, {"mv d/sub gone", "t/sub"}, {"touch gone/w/f", ""},
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := newBench(t)
			b.sh(c.setup)
			s := b.subscribe(c.path, c.depth)
			for _, step := range c.steps {
				b.sh(step[0])
				told := b.flush()[c.path]
				if _, reported := told[step[1]]; !reported && (step[1] != "" || len(told) > 0) {
					t.Fatalf("after %q: told %v, want %q", step[0], told, step[1])
				}
			}
			s.Close()
			if n := b.watchCount(); n != 0 {
				t.Errorf("%d watches outlive the subscription", n)
			}
		})
	}
}

func TestFilesSaysNothingOfANamelessFile(t *testing.T) {
	b := newBench(t)
	b.sh("mkdir d")
	b.subscribe("d", Entries)
	file, err := os.OpenFile(b.root+"/d", os.O_WRONLY|unix.O_TMPFILE, 0o600)
	if err != nil {
		testenv.Skip(t, "needs O_TMPFILE: "+err.Error())
	}
	defer file.Close()
	_, err = file.WriteString("draft")
	if told := b.flush(); len(told) > 0 || err != nil {
		t.Error(told, err)
	}
}

func TestFilesTellsAFoldersModeFromItsReplacement(t *testing.T) {
	b := newBench(t)
	b.sh("mkdir -p d/sub")
	b.subscribe("d", Tree)
	b.sh("chmod 700 d d/sub; mkdir d/new")
	if told := fmt.Sprint(b.flush()["d"]); told != "map[d:false d/new:true d/sub:false]" {
		t.Error(told)
	}
}

// snapshot describes what a subscription covers.
func snapshot(path string, depth Depth) string {
	info, err := os.Stat(path)
	if err != nil {
		return "missing"
	} else if !info.IsDir() {
		content, _ := os.ReadFile(path)
		return "file " + string(content)
	}
	text := "folder("
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		if depth == Itself {
			break
		}
		if text += entry.Name() + " "; entry.Type() != os.ModeSymlink {
			text += snapshot(filepath.Join(path, entry.Name()), map[Depth]Depth{Tree: Tree}[depth])
		}
	}
	return text + ")"
}

func TestFilesMissesNothingUnderRandomChanges(t *testing.T) {
	for seed := range uint64(6) {
		b, random := newBench(t), rand.New(rand.NewPCG(seed, 1))
		name := func() string {
			return filepath.Join([]string{"w", string(rune('a' + random.IntN(3))), string(rune('a' + random.IntN(2))), "a"}[:2+random.IntN(3)]...)
		}
		subscriptions := map[string]*Subscription{}
		for round := range 150 {
			if n := name(); subscriptions[n] == nil {
				subscriptions[n] = b.subscribe(n, Depth(random.IntN(3)))
			} else {
				subscriptions[n].Close()
				delete(subscriptions, n)
			}
			b.flush()
			before := map[string]string{}
			for n, s := range subscriptions {
				before[n] = snapshot(s.path, s.depth)
			}
			for range 1 + random.IntN(4) {
				disturb(random, filepath.Join(b.root, name()), filepath.Join(b.root, name()))
			}
			told := b.flush()
			for n, s := range subscriptions {
				if after := snapshot(s.path, s.depth); after != before[n] && told[n] == nil {
					t.Fatalf("seed %d, round %d: %s went from %s to %s unreported", seed, round, n, before[n], after)
				}
			}
		}
		for _, s := range subscriptions {
			s.Close()
		}
		if b.flush(); b.watchCount() != 0 {
			t.Fatalf("seed %d: watches are left: %v", seed, b.files.inotify.WatchList())
		}
	}
}

// disturb tries a change that may well be impossible.
func disturb(random *rand.Rand, path, other string) {
	switch random.IntN(9) {
	case 0, 1:
		_ = os.MkdirAll(path, 0o755)
	case 2:
		_ = os.RemoveAll(path)
	case 3, 4:
		_ = os.Rename(path, other)
	case 5:
		_ = os.Symlink(other, path)
	default:
		_ = os.WriteFile(path, []byte(strconv.Itoa(random.Int())), 0o644)
	}
}

func TestFilesFollowsMounts(t *testing.T) {
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	b := newBench(t)
	b.sh("mkdir 'a b' real bound")
	b.subscribe("a b/f", Itself)
	first := b.subscribe("real/f", Itself)
	b.subscribe("bound/f", Itself)
	b.await("mount -t tmpfs none 'a b'", "a b/f")
	b.await("touch 'a b/f'", "a b/f")
	b.await("umount 'a b'", "a b/f")
	b.await("touch 'a b/f'", "a b/f")
	// One folder under two names has one watch, which must outlive the name that it was added under.
	b.await("mount --bind real bound", "bound/f")
	b.await("touch real/f", "bound/f")
	first.Close()
	b.await("echo x >real/f", "bound/f")
	b.sh("umount bound")
}
