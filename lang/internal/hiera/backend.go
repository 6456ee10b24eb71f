package hiera

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/datafile"
	"github.com/tautcm/taut/lang/internal/source"
	"github.com/tautcm/taut/lang/internal/value"
)

// A backend is what one level's function has given for one location during this compile.
type backend struct {
	id      int
	data    *value.Hash            // from a data_hash function
	answers map[string]value.Value // from the other kinds

	// The function's own cache is in one of these, or in neither until it is first used.
	cache     *value.Hash
	rubyCache call.Lambda
}

var lastBackendID atomic.Int64

func newBackend() *backend {
	return &backend{id: int(lastBackendID.Add(1)), answers: map[string]value.Value{}}
}

type backendID struct {
	level           *level
	target, options string
}

// fileFormats are the data_hash functions that need no evaluator.
var fileFormats = map[string]func(name string, data []byte) (value.Value, error){
	"yaml_data": datafile.ParseYAML,
	"json_data": datafile.ParseJSON,
}

func (s search) inLocation(l *level, at location, k key) (v value.Value, found bool, err error) {
	if s.why != nil {
		defer s.why.enter("%s", at.describe(l))()
	}
	if at.missing {
		s.why.note("No such file")
		return nil, false, nil
	}
	b, options, err := s.backend(l, at)
	if err != nil {
		return nil, false, err
	}
	if l.kind == lookupKey || l.kind == dataDig {
		v, found, err = s.ask(l, at, b, options, k)
	} else {
		v, found, err = s.inDataHash(l, at, b, options, k)
	}
	if found {
		s.why.noteValue("Found:", v)
	} else {
		s.why.note("No such key")
	}
	return v, found, err
}

func (at location) describe(l *level) string {
	switch {
	case at.target == "":
		return "Function " + l.function
	case strings.HasSuffix(at.target, at.template):
		return at.target
	}
	return at.target + " (from " + at.template + ")"
}

func (s search) backend(l *level, at location) (*backend, *value.Hash, error) {
	options, err := s.levelOptions(l)
	if err != nil {
		return nil, nil, err
	}
	id := backendID{level: l, target: at.target}
	if options != l.options {
		id.options = value.Describe(options)
	}
	if s.backends[id] == nil {
		s.backends[id] = newBackend()
	}
	return s.backends[id], options, nil
}

func (s search) levelOptions(l *level) (*value.Hash, error) {
	if isFinal(l.options) {
		return l.options, nil
	}
	s.overrides, s.defaults = nil, nil
	v, err := s.interpolate(l.options, inConfig)
	if err != nil {
		return nil, fmt.Errorf("%s: level '%s': %w", l.config, l.name, err)
	}
	options, _ := v.(*value.Hash)
	return options, nil
}

func (s search) inDataHash(l *level, at location, b *backend, options *value.Hash, k key) (v value.Value, found bool, err error) {
	if b.data == nil {
		if b.data, found, err = s.loadHash(l, at, b, options); err != nil || !found {
			return nil, false, err
		}
	}
	if v, found = b.data.Get(value.String(k.root)); !found {
		return nil, false, nil
	}
	if err = checkValue(v); err == nil {
		v, err = s.interpolate(v, inData)
	}
	if err != nil {
		if len(s.active) > 1 {
			// The outermost key says where it began; naming each step could take a thousand lines.
			return nil, false, err
		}
		return nil, false, fmt.Errorf("%s: key '%s': %w", location{target: at.target, template: at.target}.describe(l), k.root, err)
	}
	return v, true, nil
}

func (s search) loadHash(l *level, at location, b *backend, options *value.Hash) (*value.Hash, bool, error) {
	if fileFormats[l.function] != nil {
		if at.target == "" || l.locator == byURI {
			return nil, false, fmt.Errorf("%s: level '%s' uses %s, so it needs path, paths, glob, globs or mapped_paths", l.config, l.name, l.function)
		}
		if options.Len() > 0 {
			return nil, false, fmt.Errorf("%s: level '%s' has options, of its own or from the defaults, but %s takes none", l.config, l.name, l.function)
		}
		data, err := s.readDataFile(l.function, at.target)
		return data, err == nil, err
	}
	v, found, err := s.invoke(l, at, b, options)
	data, ok := v.(*value.Hash)
	if found && !ok {
		return nil, false, fmt.Errorf("%s must return a Hash to Hiera, but returned %s", l.function, value.KindOf(v))
	}
	return data, found, err
}

func (s search) readDataFile(function, path string) (*value.Hash, error) {
	type document struct{ value.Value }
	parsed, err := source.Parse(s.files, function, path, func(data []byte) (document, error) {
		v, err := fileFormats[function](path, data)
		return document{v}, err
	})
	if hash, ok := parsed.Value.(*value.Hash); ok || err != nil {
		return hash, err
	}
	problem := fmt.Sprintf("%s holds %s, not keys with values", path, value.KindOf(parsed.Value))
	if function == "json_data" {
		return nil, fmt.Errorf("%s; put them in one {...}", problem)
	}
	if !value.Truthy(parsed.Value) {
		return value.NewHash(0), nil
	}
	return value.NewHash(0), s.ignore(problem + "; each key needs a colon and a space after it")
}

// ask calls a function that answers for one key. Interpolating is left to the function.
func (s search) ask(l *level, at location, b *backend, options *value.Hash, k key) (v value.Value, found bool, err error) {
	name, argument := k.root, value.Value(value.String(k.root))
	if l.kind == dataDig {
		name, argument = k.text, append(value.Array{argument}, k.path...)
	}
	if v, found = b.answers[name]; found {
		return v, true, nil
	}
	v, found, err = s.invoke(l, at, b, options, argument)
	if err != nil || !found {
		return nil, false, err
	}
	if err := checkValue(v); err != nil {
		return nil, false, fmt.Errorf("%s: key '%s': %w", l.function, name, err)
	}
	if l.kind == dataDig {
		if v, err = k.bury(v); err != nil {
			return nil, false, err
		}
	}
	b.answers[name] = v
	return v, true, nil
}

func (s search) invoke(l *level, at location, b *backend, options *value.Hash, args ...value.Value) (value.Value, bool, error) {
	options = options.Clone()
	if l.locator == byURI {
		options.Set(value.String("uri"), value.String(at.target))
	} else if at.target != "" {
		options.Set(value.String("path"), value.String(at.target))
		s.noteInput(l, at)
	}
	return s.withContext(l, b, func(context *LookupContext) (value.Value, error) {
		if l.kind != plainFunction {
			args = append(args, options, context)
		}
		return s.ctx.Invoke(l.function, args, nil)
	})
}

// withContext runs a backend. found is false if that calls not_found.
func (s search) withContext(l *level, b *backend, run func(*LookupContext) (value.Value, error)) (v value.Value, found bool, err error) {
	outer, current := s.invocation, &invocation{search: s}
	s.invocation = current
	defer func() { s.invocation = outer }()
	v, err = run(&LookupContext{hiera: s.Hiera, backend: b, module: l.module, function: l.function, during: current})
	if current.notFound {
		return nil, false, nil
	}
	return v, err == nil, err
}

// noteInput makes a location an input of the compile, since a function may open it by itself. Given a
// directory of the data, a function looks for files in it and beside it, so any new data file may change
// its answer. Any fault is for the function to report.
func (s search) noteInput(l *level, at location) {
	if !s.files.IsDir(at.target) {
		if readsThroughContext(l.function) {
			_, _ = s.files.Digest(at.target)
		} else {
			_ = s.files.Lend(at.target) // a refusal fails the whole compile
		}
		return
	}
	datadir, _, _ := s.expandPath(l.datadir, inConfig)
	if directoryOf(datadir).Holds(directoryOf(at.target)) {
		s.files.NoteTree(filepath.Clean(datadir))
	}
}
