package value

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

const openingBrackets, closingBrackets = "[{(<|", "]})>|"

// indentation is where a value stands among the collections around it.
type indentation struct {
	level int
	// inArray marks an array's element, which starts a line of its own if it or the array is laid out in lines.
	inArray, arrayHasLines bool
}

func (in indentation) margin(extra int) string { return strings.Repeat("  ", in.level+extra) }

func (in indentation) lineBreak(s style) string {
	if in.inArray && (in.arrayHasLines || s.has("#")) {
		return "\n" + in.margin(0)
	}
	return ""
}

// A formatter carries out one String(value, formats).
type formatter struct {
	checker
	styles stylesheet
}

func (f *formatter) write(styles stylesheet, v Value, in indentation) (string, error) {
	chosen := styles.styleFor(&f.checker, v)
	switch v := v.(type) {
	case *Iterator:
		return f.write(styles, Splat(v), in)
	case Array:
		if strings.IndexByte("asp", chosen.letter) >= 0 {
			return f.writeArray(chosen, v, in)
		}
	case *Hash:
		if chosen.letter == 'a' {
			return f.write(styles, v.Pairs(), in)
		}
		if strings.IndexByte("hsp", chosen.letter) >= 0 {
			return f.writeHash(chosen, v, in)
		}
	case *Object, Deferred:
		if chosen.letter == 'p' || chosen.letter == 's' {
			var w writer
			if chosen.letter == 'p' && (chosen.has("#") || in.arrayHasLines) {
				w.level = in.level + 1
			}
			w.source(v)
			return w.String(), nil
		}
	default:
		if text, ok := chosen.scalar(v); ok {
			return text, nil
		}
	}
	return "", fmt.Errorf("the format %%%c cannot show %s", chosen.letter, describeFound(v))
}

func (f *formatter) writeElements(parent style, items Array, in indentation) ([]string, error) {
	texts := make([]string, len(items))
	length, reserved := 0, 0
	for i, item := range items {
		styles := parent.elements
		if isContainer(item) {
			styles = f.styles
		} else if styles == nil {
			styles = usualElementStyles
		}
		var err error
		if texts[i], err = f.write(styles, item, in); err != nil {
			return nil, err
		}
		f.spend(stepsPerMatch + len(texts[i])/bytesPerStep)
		if length += len(texts[i]); length > MaxLength {
			return nil, ErrTooLong
		}
		if length > 2*reserved {
			reserve(length)
			reserved = length
		}
	}
	return texts, nil
}

// isContainer is true for the elements that the formats of the whole value apply to.
func isContainer(v Value) bool {
	switch v := v.(type) {
	case Array, *Hash, Deferred:
		return true
	case *Object:
		return v.detailedType() == v.class
	}
	return false
}

func (s style) brackets(usual string) (opening, closing string) {
	if at := strings.IndexAny(s.flags, openingBrackets); at >= 0 {
		usual = s.flags[at : at+1]
	} else if s.has(" ") {
		return "", ""
	}
	return usual, string(closingBrackets[strings.Index(openingBrackets, usual)])
}

func textOr(v Value, usual string) string {
	if v == nil {
		return usual
	}
	return ToString(v)
}

func (f *formatter) writeArray(chosen style, items Array, in indentation) (string, error) {
	hasLines := chosen.has("#")
	texts, err := f.writeElements(chosen, items, indentation{in.level + 1, true, hasLines})
	if err != nil {
		return "", err
	}
	isTooWide := hasLines && chosen.width > 0 && widestRun(items, texts) > chosen.width
	opening, closing := chosen.brackets("[")
	var out TextBuilder
	out.Add(in.lineBreak(chosen) + opening)
	for i, text := range texts {
		separator, isScalar := textOr(chosen.separator, ", "), !CollectionType.IsInstance(items[i])
		switch {
		case i == 0 && isTooWide && isScalar:
			separator = " "
		case i == 0:
			separator = ""
		case isScalar && (isTooWide || hasLines && CollectionType.IsInstance(items[i-1])):
			separator = strings.TrimRight(separator, " \t") + "\n" + in.margin(1)
		case strings.HasPrefix(text, "\n"):
			separator = strings.TrimRight(separator, " ")
		}
		out.Add(separator + text)
	}
	return out.String() + closing, nil
}

// widestRun measures the longest stretch of elements that no nested collection interrupts.
func widestRun(items Array, texts []string) int {
	widest, run := 0, 0
	for i, text := range texts {
		if run += utf8.RuneCountInString(text); CollectionType.IsInstance(items[i]) {
			run = 0
		}
		widest = max(widest, run)
	}
	return widest
}

func (f *formatter) writeHash(chosen style, h *Hash, in indentation) (string, error) {
	inner := indentation{level: in.level + 1}
	keys, err := f.writeElements(chosen, h.Keys(), inner)
	if err != nil {
		return "", err
	}
	entries, err := f.writeElements(chosen, h.Values(), inner)
	if err != nil {
		return "", err
	}
	opening, closing := chosen.brackets("{")
	separator, margin := textOr(chosen.separator, ", "), ""
	if chosen.has("#") {
		separator, margin = strings.TrimRight(separator, " \t")+"\n", in.margin(1)
		opening, closing = opening+"\n", "\n"+in.margin(0)+closing
	}
	var out TextBuilder
	out.Add(in.lineBreak(chosen) + opening)
	for i, key := range keys {
		if i > 0 {
			out.Add(separator)
		}
		out.Add(margin + key + textOr(chosen.association, " => "))
		out.Add(entries[i])
	}
	return out.String() + closing, nil
}
