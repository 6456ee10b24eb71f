package classify

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tautcm/taut/lang/internal/value"
)

// Each round that does not end the search follows one more link of a chain of files.
const maxRounds = 1000

// bind goes down the hierarchy again and again, since a binding can bring a higher level into view,
// until a round repeats the one before it.
func (c *classifier) bind() ([]Binding, error) {
	history := [][]Binding{nil}
	for range maxRounds {
		r := round{classifier: c, previous: history[len(history)-1]}
		for _, l := range c.levels {
			if err := r.visit(l); err != nil {
				return nil, err
			}
		}
		switch seen := slices.IndexFunc(history, r.agreesWith); {
		case seen == len(history)-1:
			// A path is usually what led to the keys, so it is told first.
			slices.SortStableFunc(r.bindings, func(a, b Binding) int { return min(len(b.Template), 1) - min(len(a.Template), 1) })
			return r.bindings, r.ambiguity
		case seen >= 0:
			return nil, loopError(history[seen:])
		}
		history = append(history, r.bindings)
	}
	return nil, fmt.Errorf("the variables of the hierarchy (%s) have not settled after %d rounds", strings.Join(c.free, ", "), maxRounds)
}

// A round binds each variable at the highest level that can.
type round struct {
	*classifier
	previous, bindings []Binding
	// Two matches are a fault only in the last round: a higher level may yet settle the matter.
	ambiguity error
	ambiguous []string
}

func (r *round) visit(l level) error {
	for _, name := range r.open(r.free) {
		hits, err := r.read(l, slices.Concat(r.bindings, r.previous), name)
		if err != nil {
			return err
		}
		if len(hits) > 0 {
			r.bindings = append(r.bindings, Binding{Name: name, Value: hits[0].Value, File: hits[0].File})
		}
	}
	open := r.open(l.free)
	if !l.namesNode || len(open) == 0 {
		return nil
	}
	matches, err := l.Match(r.scope(r.bindings), open)
	if len(matches) == 1 {
		for _, name := range open {
			if text, ok := matches[0].Values[name]; ok && !isBound(r.bindings, name) {
				r.bindings = append(r.bindings, Binding{name, value.String(text), matches[0].File, l.Template})
			}
		}
	} else if len(matches) > 1 {
		var files []string
		for _, match := range matches {
			files = append(files, match.File)
		}
		r.ambiguous = append(r.ambiguous, open...)
		r.ambiguity = fmt.Errorf("more than one file of the level %s names this node, so %s has no one value; keep one of:\n  %s",
			l.Template, strings.Join(slices.Compact(open), " and "), strings.Join(files, "\n  "))
	}
	return err
}

// open returns those of the names that no higher level has claimed.
func (r *round) open(names []string) []string {
	return slices.DeleteFunc(unbound(names, r.bindings), func(name string) bool { return slices.Contains(r.ambiguous, name) })
}

func (r *round) agreesWith(other []Binding) bool {
	return len(other) == len(r.bindings) && !slices.ContainsFunc(r.bindings, func(b Binding) bool { return !holds(other, b) })
}

func holds(bindings []Binding, b Binding) bool {
	return slices.ContainsFunc(bindings, func(other Binding) bool {
		return other.Name == b.Name && other.File == b.File && value.Same(other.Value, b.Value)
	})
}

func isBound(bindings []Binding, name string) bool {
	return slices.ContainsFunc(bindings, func(b Binding) bool { return b.Name == name })
}

func unbound(names []string, bindings []Binding) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return isBound(bindings, name) })
}

// loopError lists the bindings that come and go in rounds that repeat for ever.
func loopError(rounds [][]Binding) error {
	var steps []string
	for _, b := range slices.Concat(rounds...) {
		fickle := slices.ContainsFunc(rounds, func(other []Binding) bool { return !holds(other, b) })
		if fickle && !slices.Contains(steps, b.String()) {
			steps = append(steps, b.String())
		}
	}
	return fmt.Errorf("the data classifies this node in a loop, each value leading to a file that sets another:\n  %s", strings.Join(steps, "\n  "))
}
