package faults

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/tautcm/taut/integration/internal/harness"
)

const poolName = "pool"

// A recorder sees every pool that one collector writes.
//
// Neither inotify nor validate_cmd would do alone. By the time that an event is read, the pool may have been
// replaced again. And a draft that was validated may never become the pool, since the collector can be killed
// in between. So validate_cmd keeps a copy of each draft, and inotify tells which drafts were renamed to the
// pool, in order. A change to the pool by any other way is an error.
type recorder struct {
	dir, drafts string
	inotify     int
	// renamed has the old name of each rename whose second half has not been read, by its cookie.
	renamed map[uint32]string
}

func newRecorder(t *testing.T, dir string) *recorder {
	r := &recorder{dir: filepath.Join(dir, "etc"), drafts: filepath.Join(dir, "drafts"), renamed: map[uint32]string{}}
	must(t, os.MkdirAll(r.dir, 0o755))
	must(t, os.MkdirAll(r.drafts, 0o755))
	var err error
	r.inotify, err = unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	must(t, err)
	t.Cleanup(func() { _ = unix.Close(r.inotify) })
	_, err = unix.InotifyAddWatch(r.inotify, r.dir, unix.IN_MOVE|unix.IN_CREATE|unix.IN_MODIFY|unix.IN_DELETE)
	must(t, err)
	return r
}

func (r *recorder) poolPath() string { return filepath.Join(r.dir, poolName) }

func (r *recorder) validateCommand() string { return "/bin/cp % " + r.drafts }

// take returns the pools that have been written since the last call.
func (r *recorder) take() ([]string, error) {
	events, err := r.readEvents()
	if err != nil {
		return nil, err
	}
	var pools []string
	for _, event := range events {
		switch {
		case event.Mask&unix.IN_Q_OVERFLOW != 0:
			return nil, errors.New("inotify lost events")
		case event.Mask&unix.IN_MOVED_FROM != 0:
			r.renamed[event.Cookie] = event.name
		case event.name != poolName:
			delete(r.renamed, event.Cookie)
		case event.Mask&unix.IN_MOVED_TO != 0:
			pool, err := os.ReadFile(filepath.Join(r.drafts, r.renamed[event.Cookie]))
			if err != nil {
				return nil, fmt.Errorf("the pool was replaced by a file that was not validated: %w", err)
			}
			delete(r.renamed, event.Cookie)
			pools = append(pools, string(pool))
		default:
			return nil, fmt.Errorf("the pool was changed in place or removed (inotify mask %#x)", event.Mask)
		}
	}
	return pools, nil
}

type inotifyEvent struct {
	unix.InotifyEvent
	name string
}

func (r *recorder) readEvents() ([]inotifyEvent, error) {
	var events []inotifyEvent
	buffer := make([]byte, 4096)
	for {
		size, err := unix.Read(r.inotify, buffer)
		if errors.Is(err, unix.EAGAIN) {
			return events, nil
		}
		if err != nil {
			return nil, err
		}
		for unread := bytes.NewBuffer(buffer[:size]); unread.Len() > 0; {
			var event inotifyEvent
			if err := binary.Read(unread, binary.NativeEndian, &event.InotifyEvent); err != nil {
				return nil, err
			}
			event.name = strings.TrimRight(string(unread.Next(int(event.Len))), "\x00")
			events = append(events, event)
		}
	}
}

func TestRecorderSeesEveryPoolAndNoMereDraft(t *testing.T) {
	r := newRecorder(t, t.TempDir())
	draft := func(name, content string) string {
		path := filepath.Join(r.dir, name)
		must(t, os.WriteFile(path, []byte(content), 0o644))
		harness.Shell(t, strings.Replace(r.validateCommand(), "%", path, 1))
		return path
	}
	must(t, os.Rename(draft("a", "first"), r.poolPath()))
	draft("b", "abandoned")
	must(t, os.Rename(draft("c", ""), r.poolPath()))
	must(t, unix.Renameat2(unix.AT_FDCWD, r.poolPath(), unix.AT_FDCWD, draft("d", "last"), unix.RENAME_EXCHANGE))
	if pools, err := r.take(); err != nil || strings.Join(pools, ",") != "first,,last" {
		t.Errorf("got %q and %v", pools, err)
	}

	for _, script := range []string{"echo >>pool", "echo >e; mv e pool", "rm pool"} {
		harness.Shell(t, "cd "+r.dir+"; "+script)
		if _, err := r.take(); err == nil {
			t.Errorf("%q went unseen", script)
		}
	}
}
