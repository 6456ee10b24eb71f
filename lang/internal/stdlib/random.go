package stdlib

import (
	"crypto/md5"
	"slices"
	"strconv"
	"strings"

	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/value"
	"github.com/tautcm/taut/lang/internal/value/mersenne"
)

var (
	seed = value.Variant(str, integer)

	optionalString = value.Optional(str)

	seededRand = orRuby(call.Takes(value.IntegerFrom(1), str).Runs(func(c *call.Call) (value.Value, error) {
		return value.Int(draw(c.Text(1), c.Int(0))), nil
	}))

	legacyFQDNRotate = oldOrRuby(call.Takes(array).Rest(seed), func(c *call.Call) (value.Value, error) {
		fqdn, _ := c.Variable("::fqdn")
		return rotate(c, fqdn)
	})

	fqdnRotate = orRuby(call.Takes(array).Rest(seed).Runs(func(c *call.Call) (value.Value, error) {
		facts, _ := c.FactsFor("networking", value.String("fqdn")).(*value.Hash)
		networking, _ := facts.At("networking").(*value.Hash)
		return rotate(c, networking.At("fqdn"))
	}))
)

func draw(seed string, limit int64) int64 { return mersenne.New(md5.Sum([]byte(seed))).Below(limit) }

func joinSeeds(seeds value.Array) string {
	parts := make([]string, len(seeds))
	for i, part := range seeds {
		parts[i] = text(part)
	}
	return strings.Join(parts, ":")
}

func rotate(c *call.Call, fqdn value.Value) (value.Value, error) {
	items := c.Array(0)
	if len(items) < 2 {
		return items, nil
	}
	if !str.IsInstance(fqdn) {
		return nil, errDeclined
	}
	offset := draw(text(fqdn)+":"+joinSeeds(c.Args[1:]), int64(len(items)))
	return slices.Concat(items[offset:], items[:offset]), nil
}

// fqdnRandString takes the type of its second argument, the characters to draw from.
func fqdnRandString(characters value.Type) call.Function {
	return orRuby(call.Takes(value.IntegerFrom(1)).Maybe(characters).Rest(seed).Runs(onData(drawString)))
}

func drawString(c *call.Call) (value.Value, error) {
	if c.Int(0) > value.MaxItems {
		return nil, value.ErrTooManyItems
	}
	alphabet := []rune(c.Text(1))
	if len(alphabet) == 0 {
		alphabet = []rune("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz")
	}
	seeds := slices.Clip(c.Args[min(2, len(c.Args)):])
	drawn := make([]rune, c.Int(0))
	for i := range drawn {
		own := joinSeeds(append(seeds, value.String(strconv.Itoa(i+1))))
		result, err := c.Invoke("fqdn_rand", value.Array{value.Int(len(alphabet)), value.String(own)}, nil)
		if err != nil {
			return nil, err
		}
		at, _ := result.(value.Int)
		drawn[i] = alphabet[at]
	}
	return value.String(drawn), nil
}
