package stdlib

import (
	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/source"
)

// Ruby is the functions that modules write in Ruby.
type Ruby interface {
	// FindFunction returns the file that defines a function, or "".
	FindFunction(name string) (string, error)
	// Function returns the function in such a file.
	Function(name, path string) call.Function
}

// A Chooser decides, for one compile, between a module's function and its stand-in.
type Chooser struct {
	Files *source.Reader
	Ruby  Ruby
}

// Find returns nil if no module defines the function in Ruby.
func (c *Chooser) Find(at call.Context, name string) (call.Function, error) {
	path, err := c.Ruby.FindFunction(name)
	if path == "" {
		return nil, err
	}
	return Prefer(at, name, path, c.Ruby.Function(name, path)), nil
}
