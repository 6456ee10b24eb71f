package value

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/tautcm/taut/internal/rubyregexp"
)

// A Regexp is a regular expression in Ruby's syntax.
type Regexp struct{ *rubyregexp.Regexp }

// maxCachedRegexps keeps a daemon whose code builds patterns from changing data from growing for ever.
const maxCachedRegexps = 4096

var regexpCache = struct {
	sync.Mutex
	bySource map[string]*Regexp
}{bySource: map[string]*Regexp{}}

// NewRegexp compiles a pattern, or finds it compiled already.
func NewRegexp(source string) (*Regexp, error) {
	regexpCache.Lock()
	defer regexpCache.Unlock()
	if re, ok := regexpCache.bySource[source]; ok {
		return re, nil
	}
	compiled, err := rubyregexp.Compile(source)
	if err != nil {
		return nil, err
	}
	if len(regexpCache.bySource) >= maxCachedRegexps {
		clear(regexpCache.bySource)
	}
	re := &Regexp{compiled}
	regexpCache.bySource[source] = re
	return re, nil
}

// AsRegexp returns v if it is a Regexp, and compiles it if it is a String. Otherwise it returns nil.
func AsRegexp(v Value) (*Regexp, error) {
	if source, ok := v.(String); ok {
		return NewRegexp(string(source))
	}
	re, _ := v.(*Regexp)
	return re, nil
}

// RegexpsIn lists the patterns in a String, a Regexp, a Regexp or Pattern type, or an array or Variant of those.
func RegexpsIn(v Value) ([]*Regexp, error) {
	var all []*Regexp
	seen := map[*Alias]bool{}
	for pending := (Array{v}); len(pending) > 0; {
		last := len(pending) - 1
		v, pending = pending[last], pending[:last]
		re, err := AsRegexp(v)
		if err != nil {
			return nil, err
		}
		if re != nil {
			all = append(all, re)
			continue
		}
		choices, ok := v.(Array)
		if alias, isAlias := v.(*Alias); isAlias {
			if !seen[alias] {
				choices = Array{alias.target}
			}
			ok, seen[alias] = true, true
		}
		if t, isData := v.(*dataType); isData {
			choices = append(typeValues(t.parts), t.literals...)
			ok = t.family == variantFamily || t.family == patternFamily || t.family == regexpFamily && len(choices) > 0
		}
		if !ok {
			return nil, fmt.Errorf("%s is not a pattern", describeFound(v))
		}
		for _, choice := range slices.Backward(choices) {
			pending = append(pending, choice)
		}
	}
	return all, nil
}

func (*Regexp) Kind() string { return "Regexp" }

// Match returns the matched text and then each group, or nil. A group that took no part is undef.
func (re *Regexp) Match(subject string) (Array, error) {
	match, err := re.Find(subject)
	if match == nil {
		return nil, err
	}
	groups := make(Array, len(match)/2)
	for i := range groups {
		if text, ok := match.Group(subject, i); ok {
			groups[i] = String(text)
		}
	}
	return groups, nil
}

// String writes the pattern between slashes.
func (re *Regexp) String() string {
	var out strings.Builder
	source := re.Source()
	for i := 0; i < len(source); i++ {
		if source[i] == '/' || source[i] == '\\' {
			out.WriteByte('\\')
		}
		if source[i] == '\\' && i+1 < len(source) {
			i++
		}
		out.WriteByte(source[i])
	}
	return "/" + out.String() + "/"
}
