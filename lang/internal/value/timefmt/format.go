// Package timefmt writes and reads instants and durations with the % directives of Ruby and Puppet.
package timefmt

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

// maxFormatLength bounds the formats of durations, and those for reading instants.
const maxFormatLength = 10_000

var directivePattern = regexp.MustCompile(`%([-_0^#]*)(\d{0,4})(:{0,2})[EO]?([A-Za-z%+])`)

// composites are the directives that abbreviate others.
var composites = map[byte]string{
	'c': "%a %b %e %H:%M:%S %Y", 'D': "%m/%d/%y", 'x': "%m/%d/%y", 'F': "%Y-%m-%d", 'T': "%H:%M:%S",
	'X': "%H:%M:%S", 'R': "%H:%M", 'r': "%I:%M:%S %p", 'v': "%e-%^b-%Y",
}

// layouts are the directives that give a word, as layouts of package time.
var layouts = map[byte]string{'A': "Monday", 'a': "Mon", 'B': "January", 'b': "Jan", 'h': "Jan", 'p': "PM", 'P': "pm"}

// Format is Ruby's Time#strftime.
func Format(t time.Time, format string) string {
	return directivePattern.ReplaceAllStringFunc(format, func(text string) string {
		parts := directivePattern.FindStringSubmatch(text)
		width, _ := strconv.Atoi(parts[2])
		d := directive{flags: parts[1], width: width, colons: len(parts[3]), letter: parts[4][0]}
		if written, known := d.write(t); known && (d.colons == 0 || d.letter == 'z') {
			return written
		}
		return text
	})
}

type directive struct {
	flags         string
	width, colons int
	letter        byte
}

func (d directive) write(t time.Time) (text string, known bool) {
	if n, width, filler := numberFor(d.letter, t); width > 0 {
		return d.pad(strconv.FormatInt(n, 10), width, filler), true
	}
	switch d.letter {
	case 'L':
		return d.fraction(t, 3), true
	case 'N':
		return d.fraction(t, 9), true
	case 'z':
		return t.Format([]string{"-0700", "-07:00", "-07:00:00"}[d.colons]), true
	case 'Z':
		text, _ = t.Zone()
	case 'n':
		text = "\n"
	case 't':
		text = "\t"
	case '%':
		text = "%"
	default:
		if text = t.Format(layouts[d.letter]) + Format(t, composites[d.letter]); text == "" {
			return "", false
		}
	}
	switch swap := strings.Contains(d.flags, "#"); {
	case swap && (d.letter == 'p' || d.letter == 'Z'):
		text = strings.ToLower(text)
	case swap && layouts[d.letter] != "", strings.Contains(d.flags, "^"):
		text = strings.ToUpper(text)
	}
	return d.pad(text, 0, " "), true
}

// numberFor gives a numeric directive's value, usual width and filler. The width is 0 for any other.
func numberFor(letter byte, t time.Time) (n int64, width int, filler string) {
	isoYear, isoWeek := t.ISOWeek()
	weekday, hour12 := int(t.Weekday()), (t.Hour()+11)%12+1
	if letter == 's' {
		return t.Unix(), 1, "0"
	}
	field := map[byte][2]int{
		'Y': {t.Year(), 4}, 'C': {t.Year() / 100, 2}, 'y': {t.Year() % 100, 2}, 'm': {int(t.Month()), 2},
		'd': {t.Day(), 2}, 'e': {t.Day(), 2}, 'j': {t.YearDay(), 3}, 'H': {t.Hour(), 2}, 'k': {t.Hour(), 2},
		'I': {hour12, 2}, 'l': {hour12, 2}, 'M': {t.Minute(), 2}, 'S': {t.Second(), 2},
		'u': {(weekday+6)%7 + 1, 1}, 'w': {weekday, 1}, 'G': {isoYear, 4}, 'g': {isoYear % 100, 2}, 'V': {isoWeek, 2},
		'U': {(t.YearDay() + 6 - weekday) / 7, 2}, 'W': {(t.YearDay() + 6 - (weekday+6)%7) / 7, 2},
	}[letter]
	if letter == 'e' || letter == 'k' || letter == 'l' {
		return int64(field[0]), field[1], " "
	}
	return int64(field[0]), field[1], "0"
}

func (d directive) fraction(t time.Time, digits int) string {
	if d.width > 0 {
		digits = d.width
	}
	return (t.Format(".000000000")[1:] + strings.Repeat("0", digits))[:digits]
}

func (d directive) pad(text string, width int, filler string) string {
	if d.width > 0 {
		width = d.width
	}
	switch {
	case strings.Contains(d.flags, "-"):
		return text
	case strings.Contains(d.flags, "_"):
		filler = " "
	case strings.Contains(d.flags, "0"):
		filler = "0"
	}
	return strings.Repeat(filler, max(0, width-len(text))) + text
}
