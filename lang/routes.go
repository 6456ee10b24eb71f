package lang

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/tautcm/taut/lang/internal/datafile"
	"github.com/tautcm/taut/lang/internal/source"
	"github.com/tautcm/taut/lang/internal/value"
)

// checkRoutes refuses a routes.yaml that has Puppet take its facts, node or catalog from elsewhere than
// taut does. The usual use of the file, to send copies to PuppetDB, changes no catalog.
func (c *Compiler) checkRoutes(files *source.Reader) error {
	path := c.options.Settings["route_file"]
	if path == "" {
		return nil
	}
	routes, err := source.Parse(files, "routes", path, func(data []byte) (value.Value, error) { return datafile.ParseYAML(path, data) })
	if source.IsMissing(err) || errors.Is(err, fs.ErrPermission) {
		return nil
	}
	if err != nil {
		return err
	}
	followed := []struct {
		subject string
		termini []string
	}{
		{"facts", []string{"facter"}},
		{"node", []string{"rest", cmp.Or(c.options.NodeTerminus, "plain")}},
		{"catalog", []string{"rest", "compiler"}},
	}
	for _, application := range []string{"apply", "agent"} {
		for _, route := range followed {
			terminus := nested(routes, application, route.subject, "terminus")
			if terminus != nil && !slices.Contains(route.termini, value.ToString(terminus)) {
				return fmt.Errorf("%s: the %s terminus '%s' for %s is not supported", path, route.subject, value.ToString(terminus), application)
			}
		}
	}
	return nil
}

// nested follows keys through nested hashes, and gives undef where there is none.
func nested(v value.Value, keys ...string) value.Value {
	for _, key := range keys {
		hash, _ := v.(*value.Hash)
		v = hash.At(key)
	}
	return v
}
