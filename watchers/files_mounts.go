package watchers

import (
	"io"
	"os"
	"strings"

	"github.com/fsnotify/fsnotify"
)

// The mount table escapes these in a path.
var mountEscapes = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)

// readMounts gives the mount point for each line of the table.
func readMounts(table *os.File) map[string]string {
	text, _ := io.ReadAll(io.NewSectionReader(table, 0, 1<<30))
	points := map[string]string{}
	for line := range strings.Lines(string(text)) {
		if fields := strings.Fields(line); len(fields) > 4 {
			points[line] = mountEscapes.Replace(fields[4])
		}
	}
	return points
}

// watchMounts treats a mount, an unmount or a remount as the replacement of its mount point. Inotify
// reports none of them, and would go on watching the folder that a mount has covered.
func (f *Files) watchMounts() {
	table, err := os.Open("/proc/self/mountinfo")
	if err != nil {
		return // With no /proc, mounts are left to the periodic check.
	}
	f.mountTable = table
	known := readMounts(table)
	f.readers.Go(func() {
		events, err := table.SyscallConn()
		if err != nil {
			return
		}
		// The table becomes readable anew at each change. Read ends when it is closed.
		_ = events.Read(func(uintptr) (done bool) {
			current := readMounts(table)
			f.mutex.Lock()
			defer f.settle()
			f.mountsChanged(known, current)
			f.mountsChanged(current, known)
			known = current
			return false
		})
	})
}

func (f *Files) mountsChanged(in, notIn map[string]string) {
	for line, point := range in {
		if _, same := notIn[line]; !same {
			f.dispatch(fsnotify.Event{Name: point, Op: fsnotify.Create})
		}
	}
}
