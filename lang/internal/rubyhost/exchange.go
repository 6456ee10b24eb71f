package rubyhost

import (
	"errors"
	"fmt"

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
	s.callers = append(s.callers, caller)
	defer func() { s.callers = s.callers[:len(s.callers)-1] }()
	if s.conn != nil {
		answer, err = s.roundTrip(name, args...)
	} else {
		answer, err = s.exchange(neededBy, name, args)
	}
	var refused refusal
	if errors.As(err, &refused) {
		return nil, refused.error
	}
	return answer, err
}

// nextScope is the number by which Ruby will know the caller of the next ask.
func (s *Session) nextScope() value.Int { return value.Int(len(s.callers)) }

func (s *Session) exchange(neededBy, name string, args value.Array) (answer value.Value, err error) {
	broken := s.host.process.Exchange(s.ctx, neededBy, func(conn *rubyproc.Conn) error {
		s.conn = conn
		defer func() { s.conn = nil }()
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
		_, err = s.roundTrip("configure", s.host.setup...)
	} else if !s.begun {
		_, err = s.roundTrip("begin_compile")
	}
	s.begun = true
	return err
}

func (s *Session) roundTrip(name string, args ...value.Value) (value.Value, error) {
	if err := s.send(append(value.Array{value.String("call"), value.String(name)}, args...)); err != nil {
		return nil, err
	}
	for {
		kind, body, err := s.receive()
		if err != nil {
			return nil, err
		}
		switch kind {
		case "ok":
			answer, err := s.fromWire(body[0])
			if err != nil {
				return nil, refusal{err}
			}
			return answer, nil
		case "error":
			if number, relayed := body[1].(graph.Int); relayed && int(number) < len(s.failures) {
				return nil, refusal{s.failures[number]}
			}
			return nil, refusal{errors.New(graph.Text(body[0]))}
		case "tell":
			s.hear(graph.Text(body[0]), body[1:])
		default:
			if err := s.send(s.reply(s.serve(graph.Text(body[0]), body[1], body[2:]))); err != nil {
				return nil, err
			}
		}
	}
}

func (s *Session) reply(answer value.Value, err error) value.Array {
	if err == nil {
		return value.Array{value.String("ok"), answer}
	}
	kind := value.String("error")
	if errors.Is(err, call.ErrBreak) {
		kind = "break"
	}
	s.failures = append(s.failures, err)
	return value.Array{kind, value.String(err.Error()), value.Int(len(s.failures) - 1)}
}

func (s *Session) send(message value.Array) error {
	return s.conn.Send(graph.AppendValue(nil, s.toWire(message)))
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
	switch name {
	case "log":
		log(call.Level(graph.Text(args[0])), graph.Text(args[len(args)-1]))
	case "undefined":
		if variable := graph.Text(args[0]); caller != nil && caller.Once("undefined in Ruby: "+variable) {
			log(call.Warning, fmt.Sprintf("Ruby code read the variable $%s, which is not set", variable))
		}
	case "template_variables":
		s.noteTemplateVariables(args[0], args[len(args)-1])
	case "loaded":
		for _, path := range graph.Flatten(args) {
			s.noteLoaded(graph.Text(path))
		}
	}
}
