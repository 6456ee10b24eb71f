package value

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// A style says how String() writes the values of one type.
type style struct {
	conversion
	applies                Type
	separator, association Value      // of a collection; undef for the usual ones
	elements               stylesheet // for what a collection holds, other than collections
}

// A stylesheet is searched in order.
type stylesheet []style

func plainStyle(applies Type, letter byte) style {
	return style{conversion: conversion{precision: -1, letter: letter}, applies: applies}
}

var (
	usualStyles = stylesheet{
		plainStyle(FloatType, 'f'), plainStyle(IntegerType, 'd'), plainStyle(BinaryType, 'B'), plainStyle(ObjectType, 'p'),
	}
	stringFormats      = Variant(DefaultType, NonEmptyString, HashOf(TypeType, Any))
	usualElementStyles = stylesheet{plainStyle(Any, 'p')}
	stylePattern       = regexp.MustCompile(`^%([\s\[+#0{<(|-]*)([1-9]\d{0,5})?(?:\.(\d{1,6}))?([a-zA-Z])$`)
)

func (s stylesheet) styleFor(c *checker, v Value) style {
	for _, candidate := range s {
		if c.fits(candidate.applies, v) {
			return candidate
		}
	}
	return plainStyle(Any, 's')
}

func newString(args Array) (Value, error) {
	if _, err := bindInOrder(args, 1, parameter{"from", Any}, parameter{"formats", stringFormats}); err != nil {
		return nil, err
	}
	given, _ := args.at(1).(*Hash)
	if format, ok := args.at(1).(String); ok {
		applies := Any
		if CollectionType.IsInstance(args[0]) {
			applies, _ = BuiltinType(args[0].Kind())
		} else if IteratorType.IsInstance(args[0]) {
			applies = IteratorType
		}
		given = HashFrom(applies, format)
		if object, ok := args[0].(*Object); ok && object.detailedType() != object.class {
			given = nil // Puppet files the format under Error['kind'], and then looks under Error
		}
	}
	styles, err := readStylesheet(given)
	if err != nil {
		return nil, err
	}
	f := formatter{styles: append(styles, usualStyles...)}
	text, err := f.write(f.styles, args[0], indentation{})
	return String(text), err
}

// readStylesheet puts each type before the types that include it.
func readStylesheet(given *Hash) (stylesheet, error) {
	var styles stylesheet
	var c checker
	for key, spec := range given.All() {
		applies, _ := key.(Type)
		s, err := readStyle(applies, spec)
		if err != nil {
			return nil, err
		}
		at := slices.IndexFunc(styles, func(other style) bool { return c.accepts(other.applies, applies) })
		if at < 0 {
			at = len(styles)
		}
		styles = slices.Insert(styles, at, s)
	}
	return styles, nil
}

func readStyle(applies Type, spec Value) (s style, err error) {
	if fields, ok := spec.(*Hash); ok {
		shape := Struct(HashFrom(String("format"), StringType),
			HashFrom(String("separator"), StringType, String("separator2"), StringType, String("string_formats"), HashOf(TypeType, StringType)))
		if problem := Mismatch(shape, fields); problem != "" {
			return s, fmt.Errorf("the format for %s %s", applies, problem)
		}
		elements, _ := fields.At("string_formats").(*Hash)
		if s.elements, err = readStylesheet(elements); err != nil {
			return s, err
		}
		spec, s.separator, s.association = fields.At("format"), fields.At("separator"), fields.At("separator2")
	}
	if applies == ArrayType || applies == HashType {
		s.elements = append(s.elements, usualElementStyles...)
	}
	parts := stylePattern.FindStringSubmatch(ToString(spec))
	if parts == nil || !areValidFlags(parts[1]) {
		return s, fmt.Errorf("%s is not a format such as '%%-8.2f', with each flag once and one kind of bracket at most", Describe(spec))
	}
	s.applies, s.conversion = applies, conversion{parts[1], int(LeadingInteger(parts[2])), -1, parts[4][0]}
	if parts[3] != "" {
		s.precision = int(LeadingInteger(parts[3]))
	}
	return s, nil
}

func areValidFlags(flags string) bool {
	brackets := 0
	for _, flag := range flags {
		if strings.ContainsRune(openingBrackets, flag) {
			brackets++
		}
		if strings.Count(flags, string(flag)) > 1 {
			return false
		}
	}
	return brackets <= 1
}

// scalar writes anything but a collection. ok is false if the letter does not suit the value.
func (s style) scalar(v Value) (text string, ok bool) {
	switch v := v.(type) {
	case nil:
		return s.word(undefWords)
	case Default:
		return s.word(map[string][2]string{"dsp": {"default", `"default"`}, "D": {"Default", `"Default"`}})
	case Bool:
		return s.boolean(v)
	case Int, Float:
		return s.number(v)
	case String:
		return s.string(string(v))
	case Binary:
		return s.binary(string(v))
	case *Regexp:
		return s.twoWays(v.Source(), quote(v.Source()), v.String())
	case Type:
		return s.twoWays(v.String(), `"`+v.String()+`"`, v.String())
	case URI:
		return s.twoWays(v.String(), quote(v.String()), Describe(v))
	}
	text, err := s.apply(v)
	return text, err == nil
}

var undefWords = map[string][2]string{
	"n": {"nil", "null"}, "u": {"undef", "undefined"}, "dxXobBeEfgGaA": {"NaN", "NaN"}, "v": {"n/a", "n/a"},
	"V": {"N/A", "N/A"}, "s": {"", `""`}, "p": {"undef", `"undef"`},
}

// word picks by the letter, and takes the second form under the # flag.
func (s style) word(byLetters map[string][2]string) (string, bool) {
	for letters, forms := range byLetters {
		if strings.IndexByte(letters, s.letter) >= 0 {
			return s.text(forms[boolNumber(Bool(s.has("#")))]), true
		}
	}
	return "", false
}

func (s style) twoWays(plain, quoted, source string) (string, bool) {
	return s.word(map[string][2]string{"s": {plain, quoted}, "p": {source, source}})
}

func (s style) boolean(b Bool) (string, bool) {
	if strings.IndexByte("dxXobBeEfgGaA", s.letter) >= 0 {
		return s.number(boolNumber(b))
	}
	word, answer := ToString(b), []string{"no", "yes"}[boolNumber(b)]
	withInitial := func(text string) [2]string { return [2]string{text, text[:1]} }
	return s.word(map[string][2]string{
		"t": withInitial(word), "T": withInitial(Capitalize(word)), "y": withInitial(answer),
		"Y": withInitial(Capitalize(answer)), "sp": {word, word},
	})
}

func (s style) number(v Value) (string, bool) {
	code, isInt := v.(Int)
	if s.letter == 's' || s.letter == 'c' && isInt && code >= 0 && code <= utf8.MaxRune {
		return s.word(map[string][2]string{
			"s": {ToString(v), `"` + ToString(v) + `"`}, "c": {string(rune(code)), `"` + string(rune(code)) + `"`},
		})
	}
	text, err := s.apply(v)
	return text, err == nil && strings.IndexByte("ciu", s.letter) < 0
}

func (s style) string(text string) (string, bool) {
	switch s.letter {
	case 's':
		return s.text(text), true
	case 'p':
		if s.has("#") {
			return s.text(doubleQuote(text)), true
		}
		return s.text(quote(text)), true
	case 'c':
		text = Capitalize(text)
	case 'C':
		var out TextBuilder
		for segment := range strings.SplitAfterSeq(text, "::") {
			out.Add(Capitalize(segment))
		}
		text = out.String()
	case 'u':
		text = Upcase(text)
	case 'd':
		text = Downcase(text)
	case 't':
		text = strings.Trim(text, Blanks)
	}
	return s.word(map[string][2]string{"cCudt": {text, quote(text)}})
}

func (s style) binary(data string) (string, bool) {
	if s.letter == 'p' {
		return `Binary("` + s.text(ToString(Binary(data))) + `")`, true
	}
	text, ok := map[byte]string{
		's': data, 'b': EncodeBase64Lines(data), 'B': ToString(Binary(data)),
		'u': base64.URLEncoding.EncodeToString([]byte(data)), 't': "Binary", 'T': "BINARY",
	}[s.letter]
	if s.has("#") {
		text = inspectString(text, false)
	}
	return s.text(text), ok && utf8.ValidString(text)
}
