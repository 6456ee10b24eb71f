package rubyhost

import (
	"errors"
	"fmt"
	"strings"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/rubyproc"
	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/value"
)

// A refusal is an error that leaves the two sides in step, so that the subprocess is kept.
type refusal struct{ error }

// ask makes a request of Ruby, and serves Ruby's own requests until it answers. Those may lead to another ask.
// caller is nil if no Puppet code is behind the request. ruby/wire.rb describes the messages.
func (s *Session) ask(caller call.Context, neededBy, name string, args ...value.Value) (answer value.Value, err error) {
	if err := s.dropStale(); err != nil {
		return nil, err
	}
	if s.mixed != nil {
		return nil, s.mixed
	}
	s.noticePass(caller)
	s.callers = append(s.callers, caller)
	defer func() { s.callers = s.callers[:len(s.callers)-1] }()
	if s.conn != nil {
		answer, err = s.roundTrip(name, args...)
	} else {
		answer, err = s.exchange(neededBy, name, args)
	}
	if s.mixed != nil {
		return nil, s.mixed
	}
	var refused refusal
	if errors.As(err, &refused) {
		return nil, refused.error
	}
	return answer, err
}

// noticePass sees when the evaluator has started again. A function that remembered what it had declared in
// the last pass would leave it out of this one, so Ruby is told to forget.
func (s *Session) noticePass(caller call.Context) {
	if caller != nil && s.conn == nil && caller.Once("this pass has used Ruby") {
		s.scopes.forget()
		s.resources.forget()
		clear(s.dispatchers)
		s.passBegun = false
	}
}

func (s *Session) exchange(neededBy, name string, args value.Array) (answer value.Value, err error) {
	broken := s.host.process.Exchange(s.ctx, neededBy, func(conn *rubyproc.Conn) error {
		s.conn = conn
		defer func() {
			s.conn = nil
			s.collections.truncate(0)
		}()
		if err := s.introduce(conn.Fresh); err != nil {
			return err
		}
		if answer, err = s.roundTrip(name, args...); errors.As(err, new(refusal)) {
			return nil
		}
		return err
	})
	if broken != nil {
		return nil, broken
	}
	return answer, err
}

func (s *Session) introduce(fresh bool) (err error) {
	if fresh {
		clear(s.host.required)
		_, err = s.roundTrip("configure", s.host.setup...)
	}
	if err == nil && (fresh || !s.begun) {
		_, err = s.roundTrip("begin_compile", value.Bool(s.Debug), value.String(s.PuppetVersion))
	} else if err == nil && !s.passBegun {
		_, err = s.roundTrip("begin_pass")
	}
	if err == nil && !fresh && s.host.facterIsStale {
		_, err = s.roundTrip("forget_facts")
	}
	s.begun, s.passBegun, s.host.facterIsStale = true, true, false
	return err
}

func (s *Session) roundTrip(name string, args ...value.Value) (value.Value, error) {
	table := &s.collections
	known, changes := len(table.order), table.changes
	s.depth++
	defer func() {
		// After a change, an older collection may hold a newer one, whose changes must still be followed.
		if s.depth--; s.depth == 0 || table.changes == changes {
			table.truncate(known)
		}
	}()
	request, err := s.encode(append(value.Array{value.String("call"), value.String(name)}, args...))
	if err != nil {
		return nil, refusal{err}
	}
	if err := s.conn.Send(request); err != nil {
		return nil, err
	}
	for {
		kind, body, err := s.receive()
		if err != nil {
			return nil, err
		}
		switch kind {
		case "ok":
			return s.readAnswer(body[0])
		case "error":
			if number, relayed := body[1].(graph.Int); relayed && int(number) < len(s.failures) {
				return nil, refusal{s.failures[number]}
			}
			return nil, refusal{errors.New(graph.Text(body[0]))}
		case "tell":
			s.hear(graph.Text(body[0]), body[1:])
		default:
			if err := s.conn.Send(s.reply(graph.Text(body[0]), body[1], body[2:])); err != nil {
				return nil, err
			}
		}
	}
}

// readAnswer keeps none of the answer's collections in the table, since Ruby has forgotten them by now.
func (s *Session) readAnswer(encoded graph.Value) (answer value.Value, err error) {
	defer s.collections.truncate(len(s.collections.order))
	err = withinLimits(func() (err error) {
		answer, err = s.fromWire(encoded)
		return err
	})
	if err != nil {
		return nil, refusal{err}
	}
	return answer, nil
}

// reply serves one request of Ruby's, and gives the line that answers it.
func (s *Session) reply(name string, scopeNumber graph.Value, args graph.Array) (line []byte) {
	err := withinLimits(func() error {
		answer, err := s.serve(name, scopeNumber, args)
		if err == nil {
			line, err = s.encode(value.Array{value.String("ok"), answer})
		}
		return err
	})
	if err == nil {
		return line
	}
	s.failures = append(s.failures, err)
	text := graph.String(strings.ToValidUTF8(err.Error(), "?"))
	return graph.AppendValue(nil, graph.Array{graph.String(kindOfFailure(err)), text, graph.Int(len(s.failures) - 1)})
}

// kindOfFailure decides which exception Ruby raises, and so which rescue clauses see it.
func kindOfFailure(err error) string {
	if errors.Is(err, call.ErrBreak) {
		return "break"
	}
	if _, jumps := errors.AsType[call.Jump](err); jumps {
		return "jump"
	}
	if errors.Is(err, errUnsupported) {
		return "unsupported"
	}
	if _, mismatch := errors.AsType[call.ArgumentError](err); mismatch {
		return "argument_error"
	}
	return "error"
}

// withinLimits turns a limit that work passes into an error, so that the request under way is still answered.
func withinLimits(work func() error) (err error) {
	defer func() {
		switch thrown := recover().(type) {
		case nil:
		case *value.LimitError:
			err = thrown
		default:
			panic(thrown)
		}
	}()
	return work()
}

func (s *Session) encode(message value.Array) (line []byte, err error) {
	known := len(s.collections.order)
	err = withinLimits(func() error {
		line = graph.AppendValue(nil, s.itemsToWire(message)[1:])
		return nil
	})
	if err != nil {
		s.collections.truncate(known)
	}
	return line, err
}

func (s *Session) receive() (kind string, body graph.Array, err error) {
	line, err := s.conn.Receive()
	if err != nil {
		return "", nil, err
	}
	parsed, err := graph.ParseValue(line)
	if err != nil {
		return "", nil, fmt.Errorf("cannot read what the Ruby compile process sent: %w", err)
	}
	message, _ := parsed.(graph.Array)
	if len(message) > 0 {
		kind = graph.Text(message[0])
	}
	if len(message) < 2 || kind != "ok" && len(message) < 3 {
		return "", nil, errors.New("the Ruby compile process sent a line that is not part of its protocol")
	}
	return kind, message[1:], nil
}

// caller is the innermost Puppet code that is waiting for Ruby, or nil.
func (s *Session) caller() call.Context {
	for i := len(s.callers) - 1; i >= 0; i-- {
		if s.callers[i] != nil {
			return s.callers[i]
		}
	}
	return nil
}

func (s *Session) hear(name string, args graph.Array) {
	caller := s.caller()
	log := s.Log
	if caller != nil {
		log = caller.Log
	}
	last := args[len(args)-1]
	switch name {
	case "log":
		log(call.Level(graph.Text(args[0])), graph.Text(last))
	case "warn_once":
		if caller == nil || caller.Once("a warning from Ruby: "+graph.Text(args[0])) {
			log(call.Warning, graph.Text(last))
		}
	case "template_variables":
		s.noteTemplateVariables(args[0], last)
	case "legacy_functions":
		for _, function := range graph.Flatten(last) {
			s.definedFunctions[graph.Text(function)] = graph.Text(args[0])
		}
	case "loaded":
		for _, path := range graph.Flatten(args) {
			s.noteRequired(graph.Text(path))
		}
	}
}
