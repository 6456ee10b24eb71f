package timefmt

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/tautcm/taut/internal/localzone"
)

const zoneSyntax = `(?i:(?:gmt|utc?)?[-+]\d+(?::\d+){0,2}|[a-z. ]+ (?:standard|daylight) time|[a-z]+(?: dst)?)`

// fieldSyntax says what text each directive reads.
var fieldSyntax = map[byte]string{
	'Y': `[-+]?\d{1,9}`, 'C': `\d{1,2}`, 'y': `\d{1,2}`, 'm': `\d{1,2}`, 'd': ` ?\d{1,2}`, 'e': ` ?\d{1,2}`, 'j': `\d{1,3}`,
	'H': ` ?\d{1,2}`, 'k': ` ?\d{1,2}`, 'I': ` ?\d{1,2}`, 'l': ` ?\d{1,2}`, 'M': `\d{1,2}`, 'S': `\d{1,2}`, 'L': `\d+`, 'N': `\d+`,
	'A': `[A-Za-z]{3,9}`, 'a': `[A-Za-z]{3,9}`, 'B': `[A-Za-z]{3,9}`, 'b': `[A-Za-z]{3,9}`, 'h': `[A-Za-z]{3,9}`,
	'p': `(?i:[ap]m|[ap]\.m\.)`, 'P': `(?i:[ap]m|[ap]\.m\.)`, 'u': `[1-7]`, 'w': `[0-6]`, 'z': zoneSyntax, 'Z': zoneSyntax,
	'n': `\s*`, 't': `\s*`, '%': `%`,
}

// synonyms lets fields be stored under one letter each.
var synonyms = map[byte]byte{'e': 'd', 'k': 'H', 'I': 'H', 'l': 'H', 'L': 'N', 'B': 'b', 'h': 'b', 'P': 'p', 'Z': 'z'}

var blanks = regexp.MustCompile(`\s+`)

// Parse reads an instant. A zone may come from the text or from the argument, but not from both.
func Parse(text, format, zone string) (time.Time, bool) {
	if len(format) > maxFormatLength {
		return time.Time{}, false
	}
	fields, ok := readFields(text, format)
	if !ok || zone != "" && fields['z'] != "" {
		return time.Time{}, false
	}
	location, err := Zone(zone + fields['z'])
	if err != nil {
		return time.Time{}, false
	}
	number := func(letter byte, missing int) int {
		if n, err := strconv.Atoi(strings.TrimSpace(fields[letter])); err == nil {
			return n
		}
		return missing
	}
	year, month, day := number('Y', 0), number('m', monthNamed(fields['b'])), number('d', 1)
	if short := number('y', -1); short >= 69 {
		year = number('C', 19)*100 + short
	} else if short >= 0 {
		year = number('C', 20)*100 + short
	}
	hour, minute, second := number('H', 0), number('M', 0), number('S', 0)
	if half := strings.ToLower(fields['p']); half != "" {
		if hour %= 12; half[0] == 'p' {
			hour += 12
		}
	}
	if fields['Y']+fields['y'] == "" || month < 1 || month > 12 || day < 1 || day > 31 || hour > 24 || minute > 59 || second > 60 {
		return time.Time{}, false
	}
	return time.Date(year, time.Month(month), day, hour, minute, second, nanoseconds(fields['N']), location).UTC(), true
}

func nanoseconds(fraction string) int {
	n, _ := strconv.Atoi((fraction + "000000000")[:9])
	return n
}

// monthNamed is 1 for no name, and 0 for an unknown one.
func monthNamed(name string) int {
	for month := time.January; month <= time.December; month++ {
		if name == "" || strings.EqualFold(name, month.String()) || strings.EqualFold(name, month.String()[:3]) {
			return int(month)
		}
	}
	return 0
}

func readFields(text, format string) (map[byte]string, bool) {
	format = directivePattern.ReplaceAllStringFunc(format, func(directive string) string {
		if long, ok := composites[directive[len(directive)-1]]; ok {
			return long
		}
		return directive
	})
	literal := func(text string) string { return blanks.ReplaceAllLiteralString(regexp.QuoteMeta(text), `\s*`) }
	pattern, letters, end := "^", []byte{}, 0
	for _, at := range directivePattern.FindAllStringIndex(format, -1) {
		letter := format[at[1]-1]
		syntax, known := fieldSyntax[letter]
		if !known {
			return nil, false
		}
		if letter == 'Y' && strings.HasPrefix(format[at[1]:], "%") {
			syntax = `\d{4}`
		}
		if synonym, ok := synonyms[letter]; ok {
			letter = synonym
		}
		pattern, letters, end = pattern+literal(format[end:at[0]])+"("+syntax+")", append(letters, letter), at[1]
	}
	groups := findGroups(pattern+literal(format[end:])+"$", text)
	fields := map[byte]string{}
	for i, group := range groups {
		fields[letters[i]] = group
	}
	return fields, groups != nil
}

// findGroups returns the groups of a pattern's match, or nil.
func findGroups(pattern, text string) []string {
	compiled, err := regexp.Compile(pattern)
	if err != nil {
		return nil
	}
	if groups := compiled.FindStringSubmatch(text); groups != nil {
		return groups[1:]
	}
	return nil
}

var offsetPattern = regexp.MustCompile(`^(?:gmt|utc?)?([-+])(\d\d?)(?::?(\d\d))?(?::?(\d\d))?$`)

// Zone reads an offset, an abbreviation, or "current" for this machine's zone. No name means UTC.
func Zone(name string) (*time.Location, error) {
	lower := strings.ToLower(name)
	if minutes, known := namedZoneMinutes(lower); known {
		return time.FixedZone("", minutes*60), nil
	}
	if parts := offsetPattern.FindStringSubmatch(lower); parts != nil {
		offset, _ := time.ParseDuration(parts[1] + parts[2] + "h0" + parts[3] + "m0" + parts[4] + "s")
		return time.FixedZone("", int(offset.Seconds())), nil
	}
	switch lower {
	case "":
		return time.UTC, nil
	case "current":
		_, offset := localzone.Now().Zone()
		return time.FixedZone("", offset), nil
	}
	return nil, fmt.Errorf("%q is not a time zone; use an offset such as +02:00, an abbreviation such as CET, or 'current'", name)
}
