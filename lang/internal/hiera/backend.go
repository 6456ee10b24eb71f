package hiera

import (
	"fmt"
	"strings"

	"github.com/tautcm/taut/lang/internal/datafile"
	"github.com/tautcm/taut/lang/internal/source"
	"github.com/tautcm/taut/lang/internal/value"
)

// A backend is what one level's function has given for one location during this compile.
type backend struct {
	id      int
	data    *value.Hash            // from a data_hash function
	answers map[string]value.Value // from the other kinds
	cache   *value.Hash            // the function's own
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
	id, options := backendID{level: l, target: at.target}, l.options
	if !isFinal(options) {
		v, err := s.interpolate(options, inConfig)
		if err != nil {
			return nil, nil, fmt.Errorf("%s: level '%s': %w", l.config, l.name, err)
		}
		options, _ = v.(*value.Hash)
		id.options = value.Describe(options)
	}
	b := s.backends[id]
	if b == nil {
		b = &backend{id: len(s.backends), answers: map[string]value.Value{}, cache: value.NewHash(0)}
		s.backends[id] = b
	}
	return b, options, nil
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
	if v, err = s.interpolate(v, inData); err != nil {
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
	if parsed.Value != nil {
		s.warnOnce(problem + ", so it is ignored; each key needs a colon and a space after it")
	}
	return value.NewHash(0), nil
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
	if v, found, err = s.invoke(l, at, b, options, argument); found && l.kind == dataDig {
		v, err = k.bury(v)
	}
	if err != nil || !found {
		return nil, false, err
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
		// A function may open the file by itself. Any fault is for it to report.
		_, _ = s.files.Digest(at.target)
	}
	context := &LookupContext{search: s, backend: b, module: l.module}
	if l.kind != plainFunction {
		args = append(args, options, context)
	}
	v, err := s.ctx.Invoke(l.function, args, nil)
	if context.notFound {
		return nil, false, nil
	}
	return v, err == nil, err
}
