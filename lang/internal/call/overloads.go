package call

import (
	"errors"
	"fmt"
	"strings"

	"github.com/tautcm/taut/lang/internal/value"
)

// An ArgumentError says that a call fits none of a function's signatures.
type ArgumentError struct{ Err error }

func (e ArgumentError) Error() string { return e.Err.Error() }
func (e ArgumentError) Unwrap() error { return e.Err }

// A Signature is one way to call a function. Start it with Takes.
type Signature struct {
	types    []value.Type
	required int
	rest     value.Type
	block    blockRule
	run      Function
}

type blockRule struct {
	allowed, required bool
	least, most       int // the block must take some number of arguments within these
}

// Takes starts a signature with its required parameters.
func Takes(types ...value.Type) Signature { return Signature{types: types, required: len(types)} }

// Maybe adds optional parameters.
func (s Signature) Maybe(types ...value.Type) Signature {
	s.types = append(s.types[:len(s.types):len(s.types)], types...)
	return s
}

// Rest allows any number of further arguments.
func (s Signature) Rest(t value.Type) Signature {
	s.rest = t
	return s
}

// Block requires a block that takes from least to most arguments.
func (s Signature) Block(least, most int) Signature {
	s.block = blockRule{true, true, least, most}
	return s
}

// MaybeBlock allows such a block.
func (s Signature) MaybeBlock(least, most int) Signature {
	s.block = blockRule{true, false, least, most}
	return s
}

// Runs completes a signature for Overloads.
func (s Signature) Runs(run Function) Signature {
	s.run = run
	return s
}

// Does makes a function with this one signature.
func (s Signature) Does(run Function) Function { return Overloads(s.Runs(run)) }

// Overloads makes a function that runs the first signature that the call fits.
func Overloads(signatures ...Signature) Function {
	return func(c *Call) (value.Value, error) {
		for i := range signatures {
			if s := &signatures[i]; s.fitsCount(len(c.Args)) && s.firstMisfit(c.Args) < 0 && s.block.fits(c.Block) {
				return s.run(c)
			}
		}
		return nil, ArgumentError{explain(signatures, c)}
	}
}

func (s *Signature) fitsCount(n int) bool {
	return n >= s.required && (s.rest != nil || n <= len(s.types))
}

func (s *Signature) typeAt(i int) value.Type {
	if i < len(s.types) {
		return s.types[i]
	}
	return s.rest
}

func (s *Signature) firstMisfit(args []value.Value) int {
	for i, arg := range args {
		if !s.typeAt(i).IsInstance(arg) {
			return i
		}
	}
	return -1
}

func (r blockRule) fits(block Lambda) bool {
	if block == nil {
		return !r.required
	}
	least, most := block.Arity()
	return r.allowed && least <= r.most && most >= r.least
}

// explain words the fault by the signatures that the call comes nearest to.
func explain(signatures []Signature, c *Call) error {
	furthest, least, most := -1, Unlimited, 0
	var expected []value.Type
	for _, s := range signatures {
		if least = min(least, s.required); s.rest != nil || most < 0 {
			most = -1
		} else {
			most = max(most, len(s.types))
		}
		if !s.fitsCount(len(c.Args)) {
			continue
		}
		switch at := s.firstMisfit(c.Args); {
		case at < 0:
			return s.block.explain(c.Block)
		case at > furthest:
			furthest, expected = at, []value.Type{s.typeAt(at)}
		case at == furthest:
			expected = append(expected, s.typeAt(at))
		}
	}
	if furthest < 0 {
		return errors.New(value.CountMismatch(least, most, len(c.Args)))
	}
	return fmt.Errorf("argument %d %s", furthest+1, value.Mismatch(value.Variant(expected...), c.Args[furthest]))
}

func (r blockRule) explain(block Lambda) error {
	switch {
	case block == nil:
		return errors.New("needs a block, such as |$x| { ... }")
	case !r.allowed:
		return errors.New("takes no block with these arguments")
	}
	least, _ := block.Arity()
	problem := value.CountMismatch(r.least, r.most, least)
	return fmt.Errorf("needs a block that %s", strings.Replace(problem, "got", "but this one takes", 1))
}
