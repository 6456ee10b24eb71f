package lang

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tautcm/taut/lang/internal/environment"
	"github.com/tautcm/taut/lang/internal/value"
)

// settings gives the values of $settings::name.
func (c *Compiler) settings(env *environment.Environment, certname string) *value.Hash {
	texts := map[string]string{"strict": "warning", "strict_variables": "false", "storeconfigs": "true", "tasks": "false"}
	maps.Copy(texts, c.options.Settings)
	maps.Copy(texts, map[string]string{
		"certname": certname, "environment": env.Name, "manifest": env.Manifest, "noop": strconv.FormatBool(c.options.Noop),
		"modulepath": strings.Join(env.ModulePath, ":"),
	})
	settings := value.NewHash(len(texts))
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		if text := texts[name]; text == "true" || text == "false" {
			settings.Set(value.String(name), value.Bool(text == "true"))
		} else {
			settings.Set(value.String(name), value.String(text))
		}
	}
	return settings
}
