package hiera

import (
	"fmt"
	"strings"

	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/value"
)

// An Explanation is the indented story of lookups. A nil one records nothing.
type Explanation struct {
	text   strings.Builder
	depth  int
	hidden bool
}

func (e *Explanation) String() string { return e.text.String() }

// ExplainOptions adds the lookup_options that are in force for a key.
func (h *Hiera) ExplainOptions(ctx call.Context, name string, why *Explanation) error {
	k, err := parseKey(name)
	if err != nil {
		return err
	}
	defer why.enter("Searching for %q", optionsKey)()
	s := h.newSearch(ctx)
	s.why = why
	for _, id := range s.layersFor(k.module()) {
		if _, _, err := s.inLayer(id, lookupOptionsKey, strategy{kind: mergeHash}); err != nil {
			return err
		}
	}
	table, err := s.optionTable(k.module())
	if err == nil {
		why.noteValue("Merged result:", table.entries)
	}
	return err
}

func (e *Explanation) note(format string, args ...any) {
	if e == nil {
		return
	}
	for i, arg := range args {
		if v, ok := arg.(value.Value); ok {
			args[i] = value.Describe(v)
		}
	}
	fmt.Fprintf(&e.text, "%s%s\n", strings.Repeat("  ", e.depth), fmt.Sprintf(format, args...))
}

func (e *Explanation) noteValue(label string, v value.Value) {
	if e == nil {
		return
	}
	if e.hidden {
		v = value.Sensitive{}
	}
	e.note("%s %s", label, value.Describe(v))
}

// enter indents what follows, until leave is called.
func (e *Explanation) enter(format string, args ...any) (leave func()) {
	if e == nil {
		return func() {}
	}
	e.note(format, args...)
	e.depth++
	return func() { e.depth-- }
}

// hideValues covers the parts from which a Sensitive value is put together.
func (e *Explanation) hideValues(hide bool) (restore func()) {
	if e == nil || e.hidden || !hide {
		return func() {}
	}
	e.hidden = true
	return func() { e.hidden = false }
}
