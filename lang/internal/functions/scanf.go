package functions

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/value"
)

var (
	scanDirective = regexp.MustCompile(`^%(\*?)(\d{0,9})(\[\^?(?:\[:\w+:\]|[^\]])+\]|[diuoxXaAeEfFgGsc])`)
	scanFloat     = `[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?`
	// scanFields says what text each directive reads.
	scanFields = map[string]string{
		"d": `[-+]?\d+`, "u": `[-+]?\d+`, "i": `[-+]?(?:0[xX]\h+|0[0-7]*|\d+)`, "o": `[-+]?[0-7]+`, "x": `[-+]?(?:0[xX])?\h+`,
		"a": scanFloat, "e": scanFloat, "f": scanFloat, "g": scanFloat, "s": `\S+`, "c": `(?m:.+)`,
	}
)

// scanf reads fields until the text stops fitting the format, and gives those that it has read.
func scanf(c *call.Call) (value.Value, error) {
	fields := value.Array{}
	for data, format := c.Text(0), c.Text(1); format != ""; {
		if err := c.Ctx().Err(); err != nil {
			return nil, err
		}
		value.ReserveItems(len(fields))
		parts := scanDirective.FindStringSubmatch(format)
		if parts == nil {
			var fits bool
			if data, format, fits = scanLiteral(data, format); !fits {
				break
			}
			continue
		}
		format = format[len(parts[0]):]
		field, rest, err := scanField(data, parts[3], int(value.LeadingInteger(parts[2])))
		if err != nil {
			return nil, err
		}
		if data = rest; field == nil {
			break
		}
		if parts[1] == "" {
			fields = append(fields, field)
		}
	}
	return throughBlock(c, fields)
}

func scanLiteral(data, format string) (restOfData, restOfFormat string, fits bool) {
	if strings.ContainsAny(format[:1], value.Blanks) {
		return strings.TrimLeft(data, value.Blanks), format[1:], true
	}
	if strings.HasPrefix(format, "%%") {
		data, format = strings.TrimLeft(data, value.Blanks), format[1:]
	}
	data, fits = strings.CutPrefix(data, format[:1])
	return data, format[1:], fits
}

func scanField(data, directive string, width int) (field value.Value, rest string, err error) {
	letter := strings.ToLower(directive[:1])
	syntax := scanFields[letter]
	switch letter {
	case "[":
		syntax = directive + "+"
	case "c":
		width = max(width, 1)
	default:
		data = strings.TrimLeft(data, value.Blanks)
	}
	window := data
	if width > 0 {
		window = data[:value.ByteOffset(data, width)]
	}
	re, err := value.NewRegexp(`\A` + syntax)
	if err != nil {
		return nil, "", err
	}
	match, err := re.Find(window)
	if match == nil {
		return nil, "", err
	}
	found, rest := data[:match[1]], data[match[1]:]
	if base, isInteger := map[string]int{"d": 10, "u": 10, "i": 0, "o": 8, "x": 16}[letter]; isInteger {
		if base == 16 {
			found = strings.Replace(strings.ToLower(found), "0x", "", 1)
		}
		n, err := strconv.ParseInt(found, base, 64)
		return value.Int(n), rest, err
	}
	if syntax == scanFloat {
		f, err := strconv.ParseFloat(found, 64)
		return value.Float(f), rest, err
	}
	return value.String(found), rest, nil
}
