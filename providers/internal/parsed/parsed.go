// Package parsed keeps what a system file says for as long as the file stays the same.
package parsed

import (
	"io/fs"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// The kernel stamps files from a coarse clock, so a second write within one tick leaves no trace.
const clockTick = 20 * time.Millisecond

// A File is never stale: each Get costs a stat, and a parse only if the content has changed.
type File[T any] struct {
	path  string
	parse func(text string) T

	mu      sync.Mutex
	version version
	loaded  bool
	// doubted is the content, kept while the file is too young for its timestamps to vouch for it.
	doubted *string
	value   T
}

type version struct {
	device, inode uint64
	size          int64
	changed       unix.Timespec
}

// New reads nothing yet.
func New[T any](path string, parse func(text string) T) *File[T] {
	return &File[T]{path: path, parse: parse}
}

// Get returns a value that is shared and must not be changed.
func (f *File[T]) Get() (T, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	var (
		none T
		stat unix.Stat_t
	)
	if err := unix.Stat(f.path, &stat); err != nil {
		return none, &fs.PathError{Op: "stat", Path: f.path, Err: err}
	}
	current := version{stat.Dev, stat.Ino, stat.Size, stat.Ctim}
	if f.loaded && f.doubted == nil && current == f.version {
		return f.value, nil
	}
	young := time.Since(time.Unix(stat.Ctim.Unix())).Abs() < clockTick
	content, err := os.ReadFile(f.path)
	if err != nil {
		return none, err
	}
	text := string(content)
	if f.doubted == nil || *f.doubted != text {
		f.value = f.parse(text)
	}
	f.version, f.loaded, f.doubted = current, true, nil
	if young {
		f.doubted = &text
	}
	return f.value, nil
}
