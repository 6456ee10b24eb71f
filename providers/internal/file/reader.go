package file

import (
	"fmt"
	"strconv"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/kit"
)

// A reader takes attributes one by one, and keeps the first complaint.
type reader struct {
	graph.Params
	err error
}

func (r *reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

func (r *reader) flag(name string, fallback bool) bool {
	value, err := kit.YesOrNo(r.Params, name, fallback)
	r.fail(err)
	return value
}

// choice defaults to the first option.
func (r *reader) choice(name string, options ...string) string {
	value, err := kit.Choice(r.Params, name, options[0], options...)
	r.fail(err)
	return value
}

func (r *reader) number(name string, least, fallback int) int {
	if !r.Has(name) {
		return fallback
	}
	n, err := strconv.Atoi(kit.Line(r.Text(name)))
	if err != nil || n < least {
		r.fail(fmt.Errorf("%s must be a whole number, at least %d, not %s", name, least, graph.Describe(r.Get(name))))
	}
	return n
}

// first reads an attribute of which Puppet takes the first value if it is given several.
func (r *reader) first(name string) string {
	if values := r.Texts(name); len(values) > 0 {
		return values[0]
	}
	return ""
}

func (r *reader) refuseTheRest() {
	for _, param := range r.Params {
		switch param.Name {
		case "type", "ctime", "mtime":
			r.fail(fmt.Errorf("%s can only be read, not set", param.Name))
		case "staging_location":
			r.fail(kit.Unsupported("%s", param.Name))
		case "provider":
			if provider := r.Text("provider"); provider != "posix" {
				r.fail(kit.Unsupported("the provider %s", provider))
			}
		}
	}
}
