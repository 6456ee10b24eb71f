// Package memory lets work whose size depends on input give up before the kernel kills the process.
package memory

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"runtime/metrics"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// ErrExhausted is in every error of this package.
var ErrExhausted = errors.New("this needs too much memory")

// Check fails if the process needs more than two fifths of the memory that it can have. The rest is
// for garbage, and for what is allocated between two checks. It takes about a microsecond.
func Check() error {
	if heap() < available()/2 {
		return nil
	}
	runtime.GC()
	return Fits(heap())
}

// Limit is the most that Check allows, in bytes.
func Limit() uint64 { return available() / 5 * 2 }

// Fits fails for a number of bytes that is past the Limit.
func Fits(bytes uint64) error {
	if bytes > Limit() {
		return fmt.Errorf("%w: the limit is %d MB, two fifths of what taut can have here", ErrExhausted, Limit()>>20)
	}
	return nil
}

// A Reader fails once Check does, which stops whatever is building values from it.
type Reader struct{ io.Reader }

func (r Reader) Read(data []byte) (int, error) {
	if err := Check(); err != nil {
		return 0, err
	}
	return r.Reader.Read(data)
}

func heap() uint64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// leastAssumed keeps a tight cgroup from refusing ordinary code that would just have fitted.
const leastAssumed = 512 << 20

// available is the least of the machine's memory, the limit on data, and the limits of our cgroups.
var available = sync.OnceValue(func() uint64 {
	least := ^uint64(0)
	if machine := new(unix.Sysinfo_t); unix.Sysinfo(machine) == nil {
		least = uint64(machine.Totalram) * uint64(machine.Unit) //nolint:unconvert // 32 bits on some machines
	}
	if data := new(unix.Rlimit); unix.Getrlimit(unix.RLIMIT_DATA, data) == nil {
		least = min(least, data.Cur)
	}
	groups, _ := os.ReadFile("/proc/self/cgroup")
	for line := range strings.Lines(string(groups)) {
		if group, unified := strings.CutPrefix(strings.TrimSpace(line), "0::"); unified {
			least = min(least, cgroupLimit(filepath.Join("/", group)))
		}
	}
	return max(least, leastAssumed)
})

func cgroupLimit(group string) uint64 {
	text, _ := os.ReadFile(filepath.Join("/sys/fs/cgroup", group, "memory.max"))
	limit, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 64)
	if err != nil {
		limit = ^uint64(0)
	}
	if group == "/" {
		return limit
	}
	return min(limit, cgroupLimit(filepath.Dir(group)))
}
