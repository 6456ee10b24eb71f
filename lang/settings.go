package lang

import (
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/tautcm/taut/internal/puppetconf"
	"github.com/tautcm/taut/lang/internal/source"
	"github.com/tautcm/taut/lang/internal/value"
)

// withDefaults completes the settings, except that code and facts come only from where the caller says.
func withDefaults(version int, given map[string]string) map[string]string {
	texts := map[string]string{"basemodulepath": "", "vendormoduledir": "", "pluginfactdest": "", "factpath": "", "route_file": ""}
	maps.Copy(texts, given)
	return puppetconf.WithDefaults(version, texts)
}

// withoutCertname leaves out the settings that wait for the node's name. An environment is opened before
// its facts are known, so environment.conf can use those only if the certname is set.
func withoutCertname(settings map[string]string) map[string]string {
	known := maps.Clone(settings)
	maps.DeleteFunc(known, func(_, text string) bool { return strings.Contains(text, puppetconf.UnknownCertname) })
	return known
}

// nodeSettings completes the settings with what is known only once the environment and the facts are.
func (c *Compiler) nodeSettings(n *node) map[string]string {
	env, certname := n.config.Environment, n.config.Node.Name
	texts := make(map[string]string, len(c.options.Settings))
	for name, text := range c.options.Settings {
		texts[name] = strings.ReplaceAll(text, puppetconf.UnknownCertname, certname)
	}
	texts["certname"] = certname
	texts["noop"] = strconv.FormatBool(c.options.Noop)
	texts["environment"] = env.Name
	texts["manifest"] = env.Manifest
	texts["modulepath"] = strings.Join(env.ModulePath, ":")
	texts["config_version"] = env.ConfigVersion
	texts["code"] = c.options.Code
	if _, isSet := texts["http_user_agent"]; !isSet {
		texts["http_user_agent"] = "Puppet/" + c.release().Puppet
	}
	if domain, isKnown := nested(n.gathered, "networking", "domain").(value.String); isKnown && texts["srv_domain"] == "" {
		texts["srv_domain"] = string(domain)
	}
	return texts
}

// settingsOf gives a node's settings as texts and as values. They are many, and do not change between
// the compiles of one deploy.
func (c *Compiler) settingsOf(n *node) (map[string]string, *value.Hash) {
	type both struct {
		texts  map[string]string
		values *value.Hash
	}
	key := fmt.Sprintf("settings of %q in %q", n.config.Node.Name, n.config.Environment.Name)
	settings, _ := source.Derive(n.config.Files, key, func() (both, error) {
		texts := c.nodeSettings(n)
		return both{texts, settingValues(c.options.PuppetVersion, texts)}, nil
	})
	return settings.texts, settings.values
}

// settingValues gives the values of $settings::name.
func settingValues(version int, texts map[string]string) *value.Hash {
	values := value.NewHash(len(texts))
	for name, v := range puppetconf.Values(version, texts) {
		values.Set(value.String(name), settingValue(v))
	}
	return values
}

func settingValue(v any) value.Value {
	switch v := v.(type) {
	case string:
		return value.String(v)
	case bool:
		return value.Bool(v)
	case int64:
		return value.Int(v)
	case float64:
		return value.Float(v)
	case []any:
		items := make(value.Array, len(v))
		for i, item := range v {
			items[i] = settingValue(item)
		}
		return items
	}
	return nil
}
