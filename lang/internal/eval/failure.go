package eval

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/syntax"
	"github.com/tautcm/taut/lang/internal/value"
)

// Evaluation is abandoned by panicking with a *syntax.Error or a *jump, which try turns back into an
// error. No panic leaves the package, and only a *value.LimitError crosses a function written in Go.

// progress is where evaluation stands, which try restores.
type progress struct {
	current    *resource   // whose body is being evaluated
	evaluating syntax.Node // the innermost expression
	calls      *activeCall
	depth      int // of classes, functions and templates
	nesting    int // of expressions, over all of those
}

type activeCall struct {
	name   string
	pos    syntax.Pos
	within *resource
	outer  *activeCall
}

// maxNesting keeps deep expressions within deep recursion from exhausting the stack.
const maxNesting = 100_000

// A jump is break(), next() or return() on its way out.
type jump struct {
	function string
	value    value.Value
	pos      syntax.Pos
}

func (j *jump) Error() string {
	return syntax.Errorf(j.pos, "%s() cannot be used here", j.function).Error()
}

func (j *jump) Is(target error) bool { return j.function == "break" && target == call.ErrBreak }

func (p *pass) try(work func()) (err error) {
	saved := p.progress
	defer func() {
		switch thrown := recover().(type) {
		case nil:
		case *syntax.Error:
			err, p.progress = thrown, saved
		case *jump:
			err, p.progress = thrown, saved
		case *value.LimitError:
			err = p.limitError(p.position(), "%w", thrown)
			p.progress = saved
		default:
			panic(thrown)
		}
	}()
	work()
	return nil
}

func (p *pass) errorAt(pos syntax.Pos, format string, args ...any) *syntax.Error {
	err := syntax.Errorf(pos, format, args...)
	err.Trail = p.trail()
	return err
}

func (p *pass) fail(pos syntax.Pos, format string, args ...any) {
	panic(p.errorAt(pos, format, args...))
}

// exceed fails for a limit. Only a collected export can be at fault and leave the rest to go on.
func (p *pass) exceed(pos syntax.Pos, format string, args ...any) {
	panic(p.limitError(pos, format, args...))
}

func (p *pass) limitError(pos syntax.Pos, format string, args ...any) *syntax.Error {
	err := p.errorAt(pos, format, args...)
	if p.current != nil && p.current.cause != nil {
		p.blame(p.current.cause, err)
	} else {
		p.hopeless = true
	}
	return err
}

// position is the nearest known place of the work in hand.
func (p *pass) position() syntax.Pos {
	switch {
	case p.evaluating != nil:
		return p.evaluating.Position()
	case p.current != nil:
		return p.current.pos
	}
	return syntax.Pos{}
}

// check fails at pos if there is an error, unless that has a place of its own.
func (p *pass) check(pos syntax.Pos, err error) {
	if err == nil {
		return
	}
	if j, ok := errors.AsType[*jump](err); ok {
		panic(j)
	}
	if placed, ok := errors.AsType[*syntax.Error](err); ok {
		if placed.Trail == nil {
			placed.Trail = p.trail()
		}
		panic(placed)
	}
	p.fail(pos, "%w", err)
}

// isolate lets the pass go on if work on one resource fails. One pass then finds every bad export, and
// a defined type that fails for want of a contribution is tried again with it.
func (p *pass) isolate(r *resource, work func()) {
	const maxFailures = 100
	outer := p.current
	err := p.try(work)
	p.current = outer
	switch {
	case err == nil:
	case p.hopeless || len(p.failures) >= maxFailures:
		p.check(r.pos, err)
	case r.cause != nil:
		p.blame(r.cause, err)
	default:
		p.failures = append(p.failures, err)
	}
}

func (p *pass) trail() []string {
	const longest = 12
	steps := []string{}
	active := p.calls
	for r := p.current; r != nil && len(steps) <= longest; r = r.declarer() {
		for ; active != nil && active.within == r && len(steps) <= longest; active = active.outer {
			steps = append(steps, fmt.Sprintf("in %s, used at %s", active.name, active.pos))
		}
		if r.pos.File != nil {
			steps = append(steps, fmt.Sprintf("in %.300s, declared at %s", r.ref, r.pos))
		}
	}
	if len(steps) > longest {
		steps = append(steps[:longest], "and more")
	}
	return slices.Compact(steps)
}

// descend counts a level of recursion. The slack is for the main manifest and the node.
func (p *pass) descend(pos syntax.Pos) {
	const slack = 5
	if p.depth++; p.depth > graph.MaxNesting+slack {
		p.exceed(pos, "recursion goes deeper than the limit of %d levels", graph.MaxNesting)
	}
}

// step is called wherever evaluation can repeat, to end a compile that is cancelled, or out of time or memory.
func (p *pass) step(pos syntax.Pos) {
	const typicalBytes = 256
	p.spend(typicalBytes, pos)
	if p.logBytes > maxLogBytes {
		p.exceed(pos, "the code has logged more than the limit of %d MB", maxLogBytes>>20)
	}
	if p.ctx.Err() != nil {
		p.hopeless = true
		p.fail(pos, "%w", context.Cause(p.ctx))
	}
}

// enter evaluates the body of a class, node or defined type.
func (p *pass) enter(r *resource, body func()) {
	outer := p.current
	p.current = r
	p.descend(r.pos)
	body()
	p.depth--
	p.current = outer
}

// within evaluates the body of a function or template.
func (p *pass) within(name string, pos syntax.Pos, body func()) {
	p.calls = &activeCall{name, pos, p.current, p.calls}
	p.descend(pos)
	body()
	p.depth--
	p.calls = p.calls.outer
}

// untilJump evaluates a body that next() may leave, and return() too if it belongs to a definition.
func (s *scope) untilJump(body []syntax.Node, catchesReturn bool) (result value.Value) {
	err := s.try(func() { result = s.block(body) })
	if err == nil {
		return result
	}
	j, jumped := errors.AsType[*jump](err)
	if jumped && (j.function == "next" || catchesReturn && j.function == "return") {
		return j.value
	}
	panic(err)
}
