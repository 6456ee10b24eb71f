package eval

import (
	"slices"

	"github.com/tautcm/taut/lang/internal/syntax"
	"github.com/tautcm/taut/lang/internal/value"
)

// A strictness is a value of Puppet's setting strict, which says what becomes of doubtful code.
type strictness string

const (
	strictOff     strictness = "off"
	strictWarning strictness = "warning"
	strictError   strictness = "error"
)

func (c *Config) strictness() strictness {
	if level, ok := c.Settings.At("strict").(value.String); ok {
		return strictness(level)
	}
	return strictWarning
}

// variableStrictness is for an unknown variable, which has a setting of its own too.
func (c *Config) variableStrictness() strictness {
	if c.Settings.At("strict_variables") == value.Bool(true) {
		return strictError
	}
	return c.strictness()
}

// reportDoubtful ignores, warns or fails, as the setting strict says.
func (p *pass) reportDoubtful(pos syntax.Pos, format string, args ...any) {
	switch p.strictness() {
	case strictOff:
	case strictError:
		p.fail(pos, format+" (an error, since strict is 'error')", args...)
	default:
		p.warn(pos, format, args...)
	}
}

// reportCoercion is for an operand that has just been used as a number. The text may be a secret.
func (p *pass) reportCoercion(operand value.Value, node syntax.Node) {
	if _, isText := operand.(value.String); isText {
		p.reportDoubtful(node.Position(), "this String is used as a number; convert it with Integer() or Float()")
	}
}

// reportRepeatedKeys is for a file that has been loaded, whether or not its hashes are ever evaluated.
func (p *pass) reportRepeatedKeys(file *syntax.File) {
	repeated := file.RepeatedKeys
	if p.PuppetVersion < 8 {
		repeated = slices.DeleteFunc(slices.Clone(repeated), func(key syntax.RepeatedKey) bool { return key.SincePuppet8 })
	}
	for _, key := range repeated {
		p.reportDoubtful(key.Pos, "this key is already in the hash, at %s", key.First)
	}
}
