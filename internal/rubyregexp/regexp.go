// Package rubyregexp matches Ruby's regular expressions. It translates them for Go's linear-time engine, and
// turns to a backtracking one, under a time limit, only for what that engine cannot express.
package rubyregexp

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/dlclark/regexp2"

	"github.com/tautcm/taut/internal/memory"
)

// matchLimit bounds one backtracking match. Tests shorten it.
var matchLimit = 5 * time.Second

const (
	maxSourceLength = 1 << 20
	// Go's engine cannot be stopped, so it gets only what it will finish well within matchLimit. One
	// match can take the program's size times the subject's length, and a series of them that length again.
	maxLinearWork   = 500_000_000
	maxLinearSeries = 16 << 10 // bytes
)

// A Regexp is a compiled pattern. It is safe for concurrent use.
type Regexp struct {
	source string
	traits
	linear       *regexp.Regexp // nil if the pattern needs backtracking
	matchesEmpty func() bool
	programSize  func() int
	backtracking func() (*regexp2.Regexp, error)
}

// A Match holds the byte offsets of the whole match and of each group, in pairs; -1 for a group left out.
type Match []int

// Group returns the text of group i within the subject, and whether the group took part.
func (m Match) Group(subject string, i int) (string, bool) {
	if 2*i >= len(m) || m[2*i] < 0 {
		return "", false
	}
	return subject[m[2*i]:m[2*i+1]], true
}

// Compile reads a pattern in Ruby's syntax.
func Compile(source string) (*Regexp, error) {
	if len(source) > maxSourceLength {
		return nil, fmt.Errorf("the regular expression is longer than the limit of %d MB", maxSourceLength>>20)
	}
	text, found, err := translate(source, false)
	if err != nil {
		return nil, fmt.Errorf("/%.200s/ is not a valid regular expression: %w", source, err)
	}
	re := &Regexp{source: source, traits: found}
	re.backtracking = sync.OnceValues(func() (*regexp2.Regexp, error) { return compileBacktracking(source) })
	re.matchesEmpty = sync.OnceValue(func() bool {
		tree, err := syntax.Parse(text, syntax.Perl)
		return err != nil || canBeEmpty(tree)
	})
	re.programSize = sync.OnceValue(func() int { return programSize(text) })
	if !found.needsBacktracking {
		// Go refuses repeat counts above 1,000; the other engine takes them.
		if re.linear, err = regexp.Compile(text); err == nil {
			return re, nil
		}
	}
	if _, err := re.backtracking(); err != nil {
		return nil, err
	}
	return re, nil
}

func compileBacktracking(source string) (*regexp2.Regexp, error) {
	text, _, err := translate(source, true)
	if err != nil {
		return nil, err
	}
	re, err := regexp2.Compile(text, regexp2.None)
	if err != nil {
		return nil, fmt.Errorf("/%.200s/ is not a valid regular expression: %w", source, err)
	}
	re.MatchTimeout = matchLimit
	return re, nil
}

// programSize counts the instructions of a pattern that Go's engine has accepted.
func programSize(text string) int {
	tree, _ := syntax.Parse(text, syntax.Perl)
	program, _ := syntax.Compile(tree.Simplify())
	return len(program.Inst)
}

func canBeEmpty(tree *syntax.Regexp) bool {
	switch tree.Op {
	case syntax.OpLiteral, syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return false
	case syntax.OpAlternate:
		return slices.ContainsFunc(tree.Sub, canBeEmpty)
	case syntax.OpStar, syntax.OpQuest:
		return true
	case syntax.OpRepeat:
		return tree.Min == 0 || canBeEmpty(tree.Sub[0])
	}
	return !slices.ContainsFunc(tree.Sub, func(part *syntax.Regexp) bool { return !canBeEmpty(part) })
}

// Source is the pattern as it was written.
func (re *Regexp) Source() string { return re.source }

// Groups returns the numbers of the groups with a name. Ruby lets several share one.
func (re *Regexp) Groups(name string) []int { return re.names[name] }

// HasNames reports whether any group is named. Then only those groups capture.
func (re *Regexp) HasNames() bool { return len(re.names) > 0 }

// Matches reports whether the pattern occurs in the subject.
func (re *Regexp) Matches(subject string) (bool, error) {
	if re.suitsLinear(subject) && !re.mayStartFalseLine(subject) {
		return re.linear.MatchString(subject), nil
	}
	match, err := re.Find(subject)
	return match != nil, err
}

// Find returns the first match, or nil.
func (re *Regexp) Find(subject string) (Match, error) {
	matches, err := re.FindAll(subject, 1)
	if len(matches) == 0 {
		return nil, err
	}
	return matches[0], nil
}

// FindAll returns up to limit successive matches, or all of them if limit is negative.
func (re *Regexp) FindAll(subject string, limit int) ([]Match, error) {
	if limit >= 0 {
		return re.find(subject, limit)
	}
	matchBytes := uint64(256 + 48*re.groups) // with what a caller makes of it
	matches, err := re.find(subject, int(min(memory.Limit()/matchBytes+1, math.MaxInt32)))
	if err == nil {
		err = memory.Fits(uint64(len(matches)) * matchBytes)
	}
	if err != nil {
		return nil, err
	}
	return matches, nil
}

func (re *Regexp) find(subject string, limit int) ([]Match, error) {
	// Ruby finds an empty match right behind another match, where Go skips it.
	if !re.suitsLinear(subject) || limit != 1 && re.matchesEmpty() {
		return re.backtrack(subject, limit)
	}
	if _, isLiteral := re.linear.LiteralPrefix(); limit != 1 && !isLiteral && len(subject) > maxLinearSeries {
		return re.backtrack(subject, limit)
	}
	found := re.linear.FindAllStringSubmatchIndex(subject, limit)
	if len(found) > 0 && found[len(found)-1][1] == len(subject) && re.mayStartFalseLine(subject) {
		return re.backtrack(subject, limit)
	}
	matches := make([]Match, len(found))
	for i, offsets := range found {
		matches[i] = offsets
	}
	return matches, nil
}

// suitsLinear is false where Go's stand-ins for \Z (\z) and \b (ASCII only) could give another answer,
// or where a match could take too long.
func (re *Regexp) suitsLinear(subject string) bool {
	const shortSubject = 200 // which no program that Go accepts takes long over
	switch {
	case re.linear == nil, re.hasSoftEnd && strings.HasSuffix(subject, "\n"):
		return false
	case len(subject) > shortSubject && len(subject)*re.programSize() > maxLinearWork:
		return false
	case re.hasWordBoundary:
		return !strings.ContainsFunc(subject, func(r rune) bool { return r >= utf8.RuneSelf })
	}
	return true
}

// mayStartFalseLine is true where Go's ^ could match behind a final newline, as Ruby's does not.
func (re *Regexp) mayStartFalseLine(subject string) bool {
	return re.hasLineStart && strings.HasSuffix(subject, "\n")
}

func (re *Regexp) backtrack(subject string, limit int) ([]Match, error) {
	const bytesPerByte = 12 // a rune and an offset
	engine, err := re.backtracking()
	if err = errors.Join(err, memory.Fits(uint64(len(subject))*bytesPerByte)); err != nil {
		return nil, err
	}
	offsets := make([]int, 0, len(subject)+1) // the engine counts in runes
	for offset := range subject {
		offsets = append(offsets, offset)
	}
	offsets = append(offsets, len(subject))
	var matches []Match
	started := time.Now()
	isLate := func() bool { return time.Since(started) > matchLimit }
	found, err := engine.FindRunesMatch([]rune(subject))
	for found != nil && err == nil && !isLate() {
		if matches = append(matches, re.toMatch(found, offsets)); len(matches) == limit {
			break
		}
		found, err = engine.FindNextMatch(found)
	}
	if err != nil || found != nil && isLate() { // the error's text would show the subject, which may be a secret
		return nil, fmt.Errorf("matching /%.200s/ took longer than the limit of %v; look for a repeat inside a repeat", re.source, matchLimit)
	}
	return matches, nil
}

func (re *Regexp) toMatch(found *regexp2.Match, offsets []int) Match {
	match := make(Match, 0, 2*re.groups+2)
	for i := range re.groups + 1 {
		if group := found.GroupByNumber(i); len(group.Captures) > 0 {
			match = append(match, offsets[group.Index], offsets[group.Index+group.Length])
		} else {
			match = append(match, -1, -1)
		}
	}
	if keep := found.GroupByName(keepGroup); keep != nil && len(keep.Captures) > 0 {
		match[0] = min(offsets[keep.Index], match[1])
	}
	return match
}

var escaper = strings.NewReplacer(
	"\n", `\n`, "\r", `\r`, "\t", `\t`, "\f", `\f`, "\v", `\v`, " ", `\ `, "#", `\#`, "-", `\-`)

// Escape returns a pattern that matches text literally, spelled as Ruby spells it.
func Escape(text string) string { return escaper.Replace(regexp.QuoteMeta(text)) }
