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

	random = call.Registry{
		"fqdn_rotate":      oldOrRuby(call.Takes(array).Rest(seed), fqdnRotate),
		"fqdn_rand_string": oldOrRuby(call.Takes(value.IntegerFrom(1)).Maybe(str).Rest(seed), fqdnRandString),
		"seeded_rand": oldOrRuby(call.Takes(value.IntegerFrom(1), str), func(c *call.Call) (value.Value, error) {
			return value.Int(draw(c.Text(1), c.Int(0))), nil
		}),
	}
)

func draw(seed string, limit int64) int64 { return mersenne.New(md5.Sum([]byte(seed))).Below(limit) }

func joinSeeds(seeds value.Array) string {
	parts := make([]string, len(seeds))
	for i, part := range seeds {
		parts[i] = text(part)
	}
	return strings.Join(parts, ":")
}

func fqdnRotate(c *call.Call) (value.Value, error) {
	items := c.Array(0)
	if len(items) < 2 {
		return items, nil
	}
	node, _ := c.Variable("::fqdn")
	offset := draw(text(node)+":"+joinSeeds(c.Args[1:]), int64(len(items)))
	return slices.Concat(items[offset:], items[:offset]), nil
}

func fqdnRandString(c *call.Call) (value.Value, error) {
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
