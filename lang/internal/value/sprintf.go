package value

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

// maxWidth bounds a width or a precision.
const maxWidth = 1_000_000

// A conversion is one % directive.
type conversion struct {
	flags            string
	width, precision int // precision is -1 if there is none
	letter           byte
}

func (c conversion) has(flag string) bool { return strings.Contains(c.flags, flag) }

// Sprintf is Ruby's sprintf. Names such as %<size>d are looked up in a hash that is the only argument.
func Sprintf(format string, args Array) (string, error) {
	var out TextBuilder
	p := printer{rest: format, args: args}
	for {
		text, rest, found := strings.Cut(p.rest, "%")
		if out.Add(text); !found {
			return out.String(), nil
		}
		p.rest = rest
		text, err := p.directive()
		if err != nil {
			return "", err
		}
		out.Add(text)
	}
}

type printer struct {
	rest       string
	args       Array
	used       int
	isNumbered bool
}

var directivePart = regexp.MustCompile(`^(?:[1-9]\d*\$|[-+ #0]|\.?\*(?:\d+\$)?|\.\d*|\d+|<[^>]*>|\{[^}]*\})`)

func (p *printer) directive() (string, error) {
	c, selector := conversion{precision: -1}, ""
	for c.letter == 0 {
		part := directivePart.FindString(p.rest)
		p.rest = p.rest[len(part):]
		switch {
		case part == "" && p.rest == "":
			return "", errors.New("the format ends in the middle of a directive; write %% for a percent sign")
		case part == "" && (p.rest[0] == '\n' || p.rest[0] == 0):
			return "%", nil
		case part == "":
			c.letter, p.rest = p.rest[0], p.rest[1:]
		case part[0] == '{':
			selector, c.letter = part, 's'
		case part[0] == '<', strings.HasSuffix(part, "$") && !strings.Contains(part, "*"):
			selector = part
		case strings.IndexByte("-+ #", part[0]) >= 0, part == "0":
			c.flags += part
		default:
			if err := p.readSize(&c, part); err != nil {
				return "", err
			}
		}
	}
	if c.letter == '%' && c == (conversion{precision: -1, letter: '%'}) {
		return "%", nil
	}
	v, err := p.argument(selector)
	if err != nil {
		return "", err
	}
	return c.apply(v)
}

func (p *printer) readSize(c *conversion, part string) error {
	part, isPrecision := strings.CutPrefix(part, ".")
	size := LeadingInteger(part)
	if selector, isStar := strings.CutPrefix(part, "*"); isStar {
		v, err := p.argument(selector)
		n, ok := v.(Int)
		if err != nil || !ok {
			return errors.New("a * in the format needs an Integer argument")
		}
		size = int64(n)
	}
	switch {
	case size > maxWidth || size < -maxWidth:
		return fmt.Errorf("a width or precision is above the limit of %d", maxWidth)
	case isPrecision:
		c.precision = max(int(size), -1)
	case size < 0:
		c.width, c.flags = int(-size), c.flags+"-"
	default:
		c.width = int(size)
	}
	return nil
}

func (p *printer) argument(selector string) (Value, error) {
	position := int64(p.used + 1)
	switch {
	case selector == "":
		p.used++
	case selector[0] == '<' || selector[0] == '{':
		named, _ := p.args.at(0).(*Hash)
		v, ok := named.Get(String(selector[1 : len(selector)-1]))
		if !ok || len(p.args) != 1 {
			return nil, fmt.Errorf("%%%s needs one Hash argument with that key", selector)
		}
		return v, nil
	default:
		position, p.isNumbered = LeadingInteger(selector), true
	}
	if p.isNumbered && p.used > 0 {
		return nil, errors.New("the format numbers some of its arguments; number all of them, or none")
	}
	if position < 1 || position > int64(len(p.args)) {
		return nil, fmt.Errorf("the format needs more arguments than the %d given", len(p.args))
	}
	return p.args[position-1], nil
}

func (c conversion) apply(v Value) (string, error) {
	switch c.letter {
	case 's':
		return c.text(RubyString(v)), nil
	case 'p':
		return c.text(Inspect(v)), nil
	case 'c':
		if f, ok := v.(Float); ok {
			v = Int(f)
		}
		if code, ok := v.(Int); ok && code >= 0 && code <= utf8.MaxRune {
			return c.padded(string(rune(code))), nil
		}
		if text, ok := v.(String); ok && utf8.RuneCountInString(string(text)) == 1 {
			return c.padded(string(text)), nil
		}
	case 'd', 'i', 'u', 'x', 'X', 'o', 'b', 'B':
		if n := wholeNumber(v); n != nil {
			return c.integer(n), nil
		}
	case 'f', 'e', 'E', 'g', 'G', 'a', 'A':
		if f, ok := AsFloat(v); ok {
			return c.float(f), nil
		}
		if text, ok := v.(String); ok {
			if f, ok := ParseFloat(string(text)); ok {
				return c.float(float64(f)), nil
			}
		}
	default:
		return "", fmt.Errorf("%%%c is not a directive; write %%%% for a percent sign", c.letter)
	}
	return "", fmt.Errorf("%%%c cannot show %s", c.letter, describeFound(v))
}

func wholeNumber(v Value) *big.Int {
	switch v := v.(type) {
	case Int:
		return big.NewInt(int64(v))
	case String:
		if len(v) > maxWidth { // reading digits takes more than linear time
			return nil
		}
		n, _ := new(big.Int).SetString(strings.TrimSpace(string(v)), 0)
		return n
	}
	if f, ok := AsFloat(v); ok && !math.IsNaN(f) {
		n, _ := big.NewFloat(f).Int(nil)
		return n
	}
	return nil
}

func (c conversion) text(text string) string {
	if c.precision >= 0 && utf8.RuneCountInString(text) > c.precision {
		text = text[:ByteOffset(text, c.precision)]
	}
	return c.padded(text)
}

func (c conversion) padded(text string) string {
	if c.has("-") {
		return text + fill(" ", c.width, text)
	}
	return fill(" ", c.width, text) + text
}

// fill is what text lacks to reach a width.
func fill(filler string, width int, text string) string {
	return strings.Repeat(filler, max(0, width-utf8.RuneCountInString(text)))
}

func (c conversion) sign(isNegative bool) string {
	switch {
	case isNegative:
		return "-"
	case c.has("+"):
		return "+"
	case c.has(" "):
		return " "
	}
	return ""
}

func (c conversion) integer(n *big.Int) string {
	bits := map[byte]int{'x': 4, 'X': 4, 'o': 3, 'b': 1, 'B': 1}[c.letter]
	base, prefix := 10, ""
	if bits > 0 {
		base = 1 << bits
		if c.has("#") && n.Sign() != 0 {
			prefix = strings.TrimSuffix("0"+string(c.letter), "o")
		}
	}
	lead, filler, digits := c.sign(n.Sign() < 0)+prefix, "0", new(big.Int).Abs(n).Text(base)
	precision := c.precision
	if bits > 0 && n.Sign() < 0 && c.sign(false) == "" {
		// With no sign asked for, Ruby shows the two's complement, with ".." for its endless leading digits.
		modulus := new(big.Int).Lsh(big.NewInt(1), uint(bits*(len(digits)+1)))
		if c.letter == 'o' {
			prefix = ""
		}
		lead, filler, precision = prefix+"..", strconv.FormatInt(int64(base-1), base), precision-2
		digits = filler + strings.TrimLeft(modulus.Add(modulus, n).Text(base), filler)
	}
	if c.precision == 0 && n.Sign() == 0 && (c.letter != 'o' || !c.has("#")) {
		digits = ""
	}
	if prefix == "0" && c.precision > len(digits) { // the padding is the zero that marks octal
		lead = strings.TrimSuffix(lead, prefix)
	}
	if c.precision < 0 && c.has("0") && !c.has("-") {
		precision = c.width - len(lead)
	}
	if digits = fill(filler, precision, digits) + digits; c.letter == 'X' {
		digits = strings.ToUpper(digits)
	}
	return c.padded(lead + digits)
}

var paddedExponent = regexp.MustCompile(`(?i)(p[-+])0(\d)$`)

// breakTie moves a number that reads as exactly halfway, such as 2.675 for %.2f, towards the even digit.
// Ruby rounds those by how they read, and Go by their binary value.
func breakTie(f float64, letter byte, precision int) float64 {
	const mostDigits = 14 // beyond which Ruby is exact too
	mantissa, exponent, _ := strings.Cut(strconv.FormatFloat(f, 'e', -1, 64), "e")
	digits := strings.NewReplacer("-", "", ".", "").Replace(mantissa)
	kept := map[byte]int{'f': int(LeadingInteger(exponent)) + 1 + precision, 'e': precision + 1, 'g': max(precision, 1)}[lowerASCII(letter)]
	if kept < 1 || kept > mostDigits || len(digits) != kept+1 || digits[kept] != '5' {
		return f
	}
	moved, _ := strconv.ParseFloat(mantissa[:len(mantissa)-1]+string("46"[digits[kept-1]%2])+"e"+exponent, 64)
	return moved
}

func (c conversion) float(f float64) string {
	verb, precision := string(c.letter), c.precision
	if c.letter == 'a' || c.letter == 'A' {
		verb = string(c.letter + 'x' - 'a')
	} else if precision < 0 {
		precision = 6
	}
	if precision >= 0 {
		f = breakTie(f, c.letter, precision)
		verb = "." + strconv.Itoa(precision) + verb
	}
	isHex := lowerASCII(c.letter) == 'a'
	if c.has("#") && !isHex {
		verb = "#" + verb
	}
	lead := c.sign(math.Signbit(f) && !math.IsNaN(f))
	digits := strings.TrimPrefix(paddedExponent.ReplaceAllString(fmt.Sprintf("%"+verb, math.Abs(f)), "$1$2"), "+")
	if isHex && !math.IsNaN(f) && !math.IsInf(f, 0) {
		lead, digits = lead+digits[:2], digits[2:]
		if c.has("#") && !strings.Contains(digits, ".") {
			digits = digits[:1] + "." + digits[1:]
		}
	}
	if c.has("0") && !c.has("-") {
		digits = fill("0", c.width-len(lead), digits) + digits
	}
	return c.padded(lead + digits)
}
