package functions

import (
	"crypto/md5"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"

	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/value"
	"github.com/tautcm/taut/lang/internal/value/mersenne"
)

var numbers = call.Registry{
	"abs":       call.Takes(value.Variant(numeric, str)).Does(abs),
	"ceiling":   call.Takes(value.Variant(numeric, str)).Does(rounding(math.Ceil)),
	"floor":     call.Takes(value.Variant(numeric, str)).Does(rounding(math.Floor)),
	"round":     call.Takes(numeric).Does(rounding(func(f float64) float64 { return f + math.Copysign(0.5, f) })),
	"fqdn_rand": call.Legacy(call.Takes(value.Variant(numeric, str)).Rest(anything).Does(fqdnRand)),
}

var decimal = regexp.MustCompile(`^-?\d+(\.\d+)?$`)

func abs(c *call.Call) (value.Value, error) {
	if numeric.IsInstance(c.Args[0]) {
		return value.Abs(c.Args[0])
	}
	warnOnce(c, "abs() of a String is deprecated; convert it with Numeric() first")
	switch parts := decimal.FindStringSubmatch(c.Text(0)); {
	case parts == nil:
		return nil, fmt.Errorf("%.80q is not a decimal number", c.Text(0))
	case parts[1] == "":
		return value.New(integer, value.Array{c.Args[0], value.Int(10), value.Bool(true)})
	}
	return value.Float(math.Abs(value.LeadingFloat(c.Text(0)))), nil
}

func rounding(toWhole func(float64) float64) call.Function {
	return func(c *call.Call) (value.Value, error) {
		if integer.IsInstance(c.Args[0]) {
			return c.Args[0], nil
		}
		f, ok := c.Args[0].(value.Float)
		if !ok {
			if f, ok = value.ParseFloat(c.Text(0)); !ok {
				return nil, fmt.Errorf("%.80q is not a number", c.Text(0))
			}
		}
		return value.Truncate(toWhole(float64(f)))
	}
}

func fqdnRand(c *call.Call) (value.Value, error) {
	limit := value.LeadingInteger(value.ToString(c.Args[0]))
	if limit < 1 {
		return nil, errors.New("the first argument must be a number above 0")
	}
	name, err := dig(c.FactsFor("networking", value.String("fqdn")), value.Strings([]string{"networking", "fqdn"}))
	if err != nil {
		return nil, fmt.Errorf("cannot read the fact networking.fqdn: %w", err)
	}
	if value.Truthy(c.Arg(2)) {
		name = value.String(strings.ToLower(value.ToString(name)))
	}
	seed, err := join(referencesAsText(value.Array{name, value.Int(limit), c.Arg(1)}), ":")
	return value.Int(mersenne.New(md5.Sum([]byte(value.ToString(seed)))).Below(limit)), err
}
