package rubydata

import (
	"errors"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
)

// The forms of YAML 1.1 as Ruby knows them: it also takes commas between digits.
var (
	integerForm = regexp.MustCompile(`\A[-+]?(0b[01_,]+|0x[\da-fA-F_,]+|0[0-7_,]*|[1-9]([_,]?\d)*)\z`)
	floatForm   = regexp.MustCompile(`\A[-+]?(\d[\d_,]*)?\.\d*([eE][-+]\d+)?\z`)
	base60Form  = regexp.MustCompile(`\A[-+]?\d[\d_]*(:[0-5]?\d){1,2}(\.[\d_]*)?\z`)
	dateForm    = regexp.MustCompile(`\A\d{4}-(1[0-2]|0?\d)-(3[01]|[0-2]?\d)\z`)
	timeForm    = regexp.MustCompile(`\A-?\d{4}-\d\d?-\d\d?([Tt]|\s+)\d\d?:\d\d:\d\d(\.\d*)?(\s*(Z|[-+]\d\d?:?(\d\d)?))?\z`)

	quotedSymbol = regexp.MustCompile(`\A:(?:":?(.*)"|':?(.*)')`)

	separators = strings.NewReplacer("_", "", ",", "")
)

var words = map[string]Value{
	"": nil, "~": nil, "null": nil,
	"yes": Bool(true), "true": Bool(true), "on": Bool(true),
	"no": Bool(false), "false": Bool(false), "off": Bool(false),
	".inf": Float(math.Inf(1)), "+.inf": Float(math.Inf(1)), "-.inf": Float(math.Inf(-1)),
	".nan": Float(math.NaN()),
}

var (
	errDate     = errors.New("Puppet data cannot hold a date or time; put this value in quotes") //nolint:staticcheck // Puppet is a name
	errNoDigits = errors.New("this value reads as a number, but has no digits; put it in quotes")
)

// resolveScalar gives an unquoted scalar its type. It fails for the forms that make Puppet refuse a file.
func resolveScalar(text string) (Value, error) {
	if len(text) <= len("false") {
		if word, ok := words[strings.ToLower(text)]; ok {
			return word, nil
		}
	}
	switch {
	case text[0] == ':' && len(text) > 1 && !strings.Contains(text, "\n"):
		if quoted := quotedSymbol.FindStringSubmatch(text); quoted != nil {
			return Symbol(quoted[1] + quoted[2]), nil
		}
		return Symbol(text[1:]), nil
	case strings.IndexByte("0123456789+-.", text[0]) < 0, strings.TrimLeft(text, "+-") == ".":
	case integerForm.MatchString(text):
		digits := separators.Replace(text)
		if unsigned := strings.TrimLeft(digits, "+-"); unsigned == "0x" || unsigned == "0b" {
			return nil, errNoDigits
		}
		return integer(digits), nil
	case floatForm.MatchString(text):
		f, err := strconv.ParseFloat(separators.Replace(text), 64)
		if errors.Is(err, strconv.ErrSyntax) {
			return nil, errNoDigits
		}
		return Float(f), nil
	case base60Form.MatchString(text):
		return base60(separators.Replace(text)), nil
	case dateForm.MatchString(text), timeForm.MatchString(text):
		return nil, errDate
	}
	return String(text), nil
}

func integer(text string) Value {
	if n, err := strconv.ParseInt(text, 0, 64); err == nil {
		return Int(n)
	}
	// Converting takes quadratic time, and a decimal number does not need it.
	const longestWorthConverting = 4096
	if len(text) < longestWorthConverting {
		if n, ok := new(big.Int).SetString(text, 0); ok {
			text = n.String()
		}
	}
	return BigInt(text)
}

// base60 reads the first field as hours even when there are only two, and its sign applies to it alone.
func base60(text string) Value {
	total, unit := 0.0, 3600.0
	for field := range strings.SplitSeq(text, ":") {
		n, _ := strconv.ParseFloat(field, 64)
		total, unit = total+n*unit, unit/60
	}
	if strings.Contains(text, ".") || math.Abs(total) >= math.MaxInt64 {
		return Float(total)
	}
	return Int(total)
}
