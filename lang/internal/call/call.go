// Package call is the contract between the evaluator and the functions that it calls.
package call

import (
	"context"
	"errors"
	"maps"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/lang/internal/value"
)

// A Function is a function written in Go. Its own errors name neither it nor the position, which the
// evaluator adds. It passes on an error from a Lambda or from Invoke unchanged.
type Function func(c *Call) (value.Value, error)

// A Registry finds functions by name.
type Registry map[string]Function

// Join returns one registry with the functions of all the groups.
func Join(groups ...Registry) Registry {
	all := Registry{}
	for _, group := range groups {
		maps.Copy(all, group)
	}
	return all
}

// A Call is one use of a Function.
type Call struct {
	Context
	Args  []value.Value
	Block Lambda // nil if none was given
}

// A Lambda is the block given to a function.
type Lambda interface {
	// Call runs the block. next() inside it is an ordinary return; break() is ErrBreak.
	// It does not keep the args slice.
	Call(args ...value.Value) (value.Value, error)
	// Arity tells how many arguments the block takes. With a *rest parameter, most is Unlimited.
	Arity() (least, most int)
}

// Unlimited is the largest arity.
const Unlimited = int(^uint(0) >> 1)

// ErrBreak is what break() raises. A function that iterates stops on it, by errors.Is.
var ErrBreak = errors.New("break() was called outside an iteration")

// A Level is a log level by its Puppet name: debug, info, notice, warning, err, alert, emerg or crit.
type Level string

// The levels that functions log at by themselves.
const (
	Debug   Level = "debug"
	Warning Level = "warning"
)

// Advice is no level of Puppet's. It is a warning that is not given again when the code is compiled again.
const Advice Level = "advice"

// Context is the compile in progress, as seen from the scope that makes a call.
type Context interface {
	// Ctx ends when the compile is cancelled or out of time.
	Ctx() context.Context
	// Position is that of the call.
	Position() graph.Position
	// Log reports a message to the user.
	Log(level Level, message string)
	// Invoke calls any function by name, from the same scope. block may be nil.
	Invoke(name string, args []value.Value, block Lambda) (value.Value, error)
	// Variable reads "name", "::name" or "some::class::name" as the calling code would, with no warning.
	// Facts are variables too: "facts", "::osfamily".
	Variable(name string) (v value.Value, found bool)
	// ResolveType evaluates the source of a type, such as "Array[Stdlib::Port]".
	ResolveType(source string) (value.Type, error)
	// Container is the class or the instance of a defined type whose body makes the call.
	Container() graph.Ref
	// DeclaringClass is the title of that class, or of the nearest class that led to that defined type.
	DeclaringClass() string
	// Parameters returns the parameters set so far on a resource or class, if it has been declared.
	Parameters(ref graph.Ref) (parameters *value.Hash, declared bool)
	// Resources lists all that has been declared so far.
	Resources() []graph.Ref
	// Once is true the first time that a compile passes it this key.
	Once(key string) bool

	// ModuleDir finds a module on the module path. Like the next two, it records an input of the compile.
	ModuleDir(name string) (dir string, found bool)
	// ReadFile reads a file by its absolute path.
	ReadFile(path string) ([]byte, error)
	// Exists reports whether there is a file or folder at an absolute path.
	Exists(path string) bool
	// WillRun makes an input of a program of the deploy, and refuses one that a later deploy has replaced.
	WillRun(program string) error
}

// Arg returns argument i, or undef if there are fewer.
func (c *Call) Arg(i int) value.Value {
	if i < len(c.Args) {
		return c.Args[i]
	}
	return nil
}

// Text returns argument i if it is a String, else "".
func (c *Call) Text(i int) string {
	text, _ := c.Arg(i).(value.String)
	return string(text)
}

// Int returns argument i if it is an Integer, else 0.
func (c *Call) Int(i int) int64 {
	n, _ := c.Arg(i).(value.Int)
	return int64(n)
}

// Array returns argument i if it is an Array, else nil.
func (c *Call) Array(i int) value.Array {
	items, _ := c.Arg(i).(value.Array)
	return items
}

// Hash returns argument i if it is a Hash, else nil, which reads as empty.
func (c *Call) Hash(i int) *value.Hash {
	h, _ := c.Arg(i).(*value.Hash)
	return h
}

// BlockTakes reports whether there is a block that can be given n arguments.
func (c *Call) BlockTakes(n int) bool {
	if c.Block == nil {
		return false
	}
	least, most := c.Block.Arity()
	return least <= n && n <= most
}
