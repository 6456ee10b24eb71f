// Package uptime measures how much time has passed since a moment that was stored, perhaps by another
// process or before a reboot, without trusting a wall clock that may have been stepped meanwhile.
package uptime

import (
	"bytes"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// worstClockError is how wrong the wall clock may be after a reboot, as with a hardware clock in local time.
const worstClockError = 24 * time.Hour

// A Moment is a reading of the machine's clocks. It is stored as JSON.
type Moment struct {
	Boot   string        `json:"boot"`
	Uptime time.Duration `json:"uptime"`
	Wall   time.Time     `json:"wall"`
}

var bootID = sync.OnceValue(func() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // without it, every restart counts as a reboot
	return string(bytes.TrimSpace(id))
})

// Now reads the clocks.
func Now() Moment {
	var sinceBoot unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &sinceBoot) // every supported kernel has it
	return Moment{Boot: bootID(), Uptime: time.Duration(sinceBoot.Nano()), Wall: time.Now().Round(0)}
}

// Since returns the time that has surely passed since an earlier moment. Within one boot that is exact.
// Only the wall clock knows how long the machine was down, so that counts only where it exceeds any likely error.
func (m Moment) Since(earlier Moment) time.Duration {
	if m.Boot != "" && m.Boot == earlier.Boot && m.Uptime >= earlier.Uptime {
		return m.Uptime - earlier.Uptime
	}
	byWall := max(m.Wall.Sub(earlier.Wall), 0)
	// A container gets a new boot id, but keeps its host's uptime.
	return max(min(byWall, m.Uptime), byWall-worstClockError)
}
