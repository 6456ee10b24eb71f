package value

import (
	"fmt"

	"github.com/tautcm/taut/internal/memory"
)

// Limits on one value, with all that it holds, so that runaway code fails before memory does.
const (
	MaxItems  = 10_000_000
	MaxLength = 256 << 20
)

// Limits on one operation. Aliases let a few lines stand for a type of any size, so the size of the
// operands does not bound the work.
const (
	// maxSteps is about a second of work, and enough to check a value of MaxItems against Data.
	maxSteps = 100_000_000
	// maxDepth leaves room for several types at each level of the deepest value.
	maxDepth = 20_000
)

// The refusals at those limits.
var (
	ErrTooManyItems = fmt.Errorf("the result would pass the limit of %d elements", MaxItems)
	ErrTooLong      = fmt.Errorf("the result would pass the limit of %d MB of text", MaxLength>>20)
	errTooManySteps = fmt.Errorf("this type or value is so large that working through it passes the limit of %d steps", maxSteps)
	errTypeTooDeep  = fmt.Errorf("this type, with its aliases written out, nests deeper than the limit of %d levels", maxDepth)
)

// A LimitError is what an operation panics with when it passes a limit. Equality, hashing, instance
// checks and writing text are used everywhere and have no error to return. The evaluator recovers it.
type LimitError struct{ Err error }

func (e *LimitError) Error() string { return e.Err.Error() }
func (e *LimitError) Unwrap() error { return e.Err }

func exceed(err error) { panic(&LimitError{err}) }

// A budget counts the work and the depth of one operation.
type budget struct{ steps, depth int }

// spend counts steps, each of which is about as costly as one call.
func (b *budget) spend(steps int) {
	if b.steps += steps; b.steps > maxSteps {
		exceed(errTooManySteps)
	}
}

func (b *budget) descend() {
	b.spend(1)
	if b.depth++; b.depth > maxDepth {
		exceed(errTypeTooDeep)
	}
}

func (b *budget) ascend() { b.depth-- }

// ReserveText comes before making a string of so many bytes. It panics with a *LimitError if that
// would be too long, or would not fit in memory.
func ReserveText(bytes int) {
	if bytes > MaxLength {
		exceed(ErrTooLong)
	}
	reserve(bytes)
}

// ReserveItems is ReserveText for the elements of an array.
func ReserveItems(count int) {
	const itemBytes = 32 // its place in the array, and a small value
	if count > MaxItems {
		exceed(ErrTooManyItems)
	}
	reserve(count * itemBytes)
}

func reserve(bytes int) {
	const worthChecking = 1 << 20
	if bytes < worthChecking {
		return
	}
	if err := memory.Reserve(uint64(bytes)); err != nil {
		exceed(err)
	}
}
