package tree

import (
	"strconv"
	"strings"
	"testing"
)

func describe(s *Scope) string {
	if s == nil {
		return "*"
	}
	var parts []string
	for _, name := range s.Names() {
		parts = append(parts, name+describe(s.Beneath(name)))
	}
	return "(" + strings.Join(parts, " ") + ")"
}

func TestNoticed(t *testing.T) {
	var n Noticed
	want := func(text string) {
		t.Helper()
		if got := describe(n.Take()); got != text {
			t.Errorf("got %s, want %s", got, text)
		}
	}
	n.Add("/r", "/r/a", false)
	want("*")
	n.Add("/r", "/r", false)
	want("()")
	n.Add("/r", "/r/a/b", false)
	n.Add("/r", "/r/c/d", false)
	n.Add("/r", "/r/c", true)
	n.Add("/r", "/r/c/e", false)
	n.Add("/r", "/r/c", false)
	want("(a(b()) c*)")
	for i := range maxNoticed + 2 {
		n.Add("/", "/"+strconv.Itoa(i), false)
	}
	want("*")
}

// The answers are those of Ruby's File.fnmatch, with and without FNM_DOTMATCH.
func TestPatterns(t *testing.T) {
	for _, c := range []struct {
		pattern, name    string
		matches, visible bool
	}{
		{"*.tmp", "a.tmp", true, true},
		{"*.tmp", ".a.tmp", true, false},
		{".*", ".git", true, true},
		{"[!a]?", "bc", true, true},
		{"[!a]?", "ac", false, false},
		{"a[_-]b", "a-b", true, true},
		{"a[-_]b", "a_b", true, true},
		{`\[!x`, "[!x", true, true},
		{"*.{a,b}", "x.a", false, false},
		{"[", "[", false, false},
	} {
		p := NewPatterns([]string{c.pattern})
		if p.Match(c.name) != c.matches || p.MatchVisible(c.name) != c.visible {
			t.Errorf("%+v: got %v, %v", c, p.Match(c.name), p.MatchVisible(c.name))
		}
	}
}
