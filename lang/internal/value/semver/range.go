package semver

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
)

// A Range is a set of versions.
type Range struct {
	text string
	// isBuilt is set if the range was made from two versions, and not read from text.
	isBuilt   bool
	intervals []interval
}

// An interval runs between two cuts in the order of versions.
type interval struct{ low, high cut }

// A cut lies just before a version, or just behind it.
type cut struct {
	version Version
	behind  bool
}

var everything = interval{cut{version: Version{Major: -1}}, cut{version: Version{Major: math.MaxInt64}}}

const wildNumber = `([xX*]|` + number + `)`

var (
	comparator    = regexp.MustCompile(`^([<>]=?|~[>=]?|[=^])?` + wildNumber + `(?:\.` + wildNumber + `(?:\.` + wildNumber + qualifiers + `)?)?$`)
	afterOperator = regexp.MustCompile(`([<>=~^])(?:\s*v|\s+)`)
)

// ParseRange reads a range such as ">=1.2.0 <2.0.0 || 3.x".
func ParseRange(text string) (Range, error) {
	const longest = 10_000
	if len(text) > longest {
		return Range{}, fmt.Errorf("the version range is longer than the limit of %d bytes", longest)
	}
	result := Range{text: text}
	for alternative := range strings.SplitSeq(afterOperator.ReplaceAllString(text, "$1"), "||") {
		terms := strings.Fields(alternative)
		if len(terms) == 3 && terms[1] == "-" {
			terms = []string{">=" + terms[0], "<=" + terms[2] + strings.Repeat(".0", max(0, 2-strings.Count(terms[2], ".")))}
		}
		allowed := everything
		for _, term := range terms {
			parts := comparator.FindStringSubmatch(term)
			if parts == nil {
				return Range{}, fmt.Errorf("%q is not a version range such as '>=1.2.0 <2.0.0'", text)
			}
			version, given := fromParts(parts[2:])
			allowed = allowed.intersect(intervalOf(parts[1], version, given))
		}
		result.intervals = append(result.intervals, allowed)
	}
	return result, nil
}

// Between is the range from low to high. A nil end is open.
func Between(low, high *Version, excludeHigh bool) Range {
	allowed, first, last := everything, "0.0.0-", "Infinity.0.0"
	if low != nil {
		allowed.low, first = cut{version: *low}, low.String()
	}
	if high != nil {
		allowed.high, last = cut{*high, !excludeHigh}, high.String()
	}
	// Puppet writes the two ends the wrong way round.
	text := last + " - " + first
	if excludeHigh {
		text = ">=" + last + " <" + first
	}
	return Range{text: text, isBuilt: true, intervals: []interval{allowed}}
}

func intervalOf(operator string, version Version, given int) interval {
	start, end := cut{version: version}, endOf(version, given)
	switch operator {
	case ">=":
		return interval{start, everything.high}
	case ">":
		return interval{end, everything.high}
	case "<":
		return interval{everything.low, start}
	case "<=":
		return interval{everything.low, end}
	case "^", "~", "~>", "~=":
		if end = endOf(version, min(given, 2)); operator == "^" && version.Major > 0 {
			end = endOf(version, 1)
		}
	}
	if given == 0 {
		return everything
	}
	return interval{start, end}
}

// endOf is the cut behind every version that shares the first given numbers.
func endOf(version Version, given int) cut {
	switch given {
	case 0:
		return everything.high
	case 1:
		return cut{version: Version{Major: version.Major + 1}}
	case 2:
		return cut{version: Version{Major: version.Major, Minor: version.Minor + 1}}
	}
	return cut{version, true}
}

func (c cut) before(other cut) bool {
	order := c.version.Compare(other.version)
	return order < 0 || order == 0 && !c.behind && other.behind
}

func (i interval) intersect(other interval) interval {
	if i.low.before(other.low) {
		i.low = other.low
	}
	if other.high.before(i.high) {
		i.high = other.high
	}
	return i
}

func (i interval) covers(other interval) bool {
	return !other.low.before(i.low) && !i.high.before(other.high)
}

func (r Range) String() string { return r.text }

// Source is text from which ParseRange makes the same range.
func (r Range) Source() string {
	if r.isBuilt {
		return r.Comparisons()
	}
	return r.text
}

// Comparisons writes the range with nothing but < and >, as in ">=1.0.0 <2.0.0".
func (r Range) Comparisons() string {
	var alternatives []string
	for _, i := range r.intervals {
		if i.low.before(i.high) {
			alternatives = append(alternatives, i.String())
		}
	}
	return cmp.Or(strings.Join(alternatives, " || "), "<0.0.0")
}

func (i interval) String() string {
	low, high := ">="+i.low.version.String(), "<"+i.high.version.String()
	if i.low.behind {
		low = ">" + i.low.version.String()
	}
	if i.high.behind {
		high = "<=" + i.high.version.String()
	}
	switch {
	case i == everything:
		return "*"
	case i.low == everything.low:
		return high
	case i.high == everything.high:
		return low
	case i.low.version == i.high.version:
		return i.low.version.String()
	}
	return low + " " + high
}

// Includes reports whether the version is in the range. A prerelease is only in a range that names a
// prerelease of the same version, or in "*".
func (r Range) Includes(version Version) bool {
	admits := func(end cut) bool { return end.version.Prerelease != "" && end.version.compareNumbers(version) == 0 }
	return slices.ContainsFunc(r.intervals, func(i interval) bool {
		return i.covers(interval{cut{version, false}, cut{version, true}}) &&
			(version.Prerelease == "" || i == everything || admits(i.low) || admits(i.high))
	})
}

// Covers reports whether each part of other lies within a part of the range.
func (r Range) Covers(other Range) bool {
	for _, part := range other.intervals {
		if !slices.ContainsFunc(r.intervals, func(i interval) bool { return i.covers(part) }) {
			return false
		}
	}
	return true
}

// Key is text that ranges share when they were only spelled differently.
func (r Range) Key() string { return fmt.Sprintf("%#v", r.intervals) }

// Overlaps reports whether the two ranges have a part in common.
func (r Range) Overlaps(other Range) bool {
	for _, mine := range r.intervals {
		for _, theirs := range other.intervals {
			if shared := mine.intersect(theirs); shared.low.before(shared.high) {
				return true
			}
		}
	}
	return false
}

// Join gives one range for two that overlap or touch, if neither has alternatives.
func (r Range) Join(other Range) (Range, bool) {
	if len(r.intervals) != 1 || len(other.intervals) != 1 {
		return Range{}, false
	}
	joined, theirs := r.intervals[0], other.intervals[0]
	if shared := joined.intersect(theirs); shared.high.before(shared.low) {
		return Range{}, false
	}
	if theirs.low.before(joined.low) {
		joined.low = theirs.low
	}
	if joined.high.before(theirs.high) {
		joined.high = theirs.high
	}
	low, high := &joined.low.version, &joined.high.version
	if joined.low == everything.low {
		low = nil
	}
	if joined.high == everything.high {
		high = nil
	}
	return Between(low, high, !joined.high.behind), true
}
