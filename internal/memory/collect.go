package memory

import (
	"math"
	"runtime/debug"
)

// LimitGarbage makes the collector run before garbage takes the process past what it can have. By default
// the heap grows to a multiple of what is live, however little is left. A lower GOMEMLIMIT stays in force.
func LimitGarbage() {
	ours := int64(min(available()/3*2, math.MaxInt64))
	debug.SetMemoryLimit(min(ours, debug.SetMemoryLimit(-1)))
}
