// Package resources provides the resources type, which purges what a catalog does not declare.
package resources

import (
	"errors"
	"strings"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/entries"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/resource"
)

// New returns the provider. It removes things through the native providers, given by type.
func New(settings kit.Settings, native map[string]kit.Provider) kit.Provider {
	return kit.Each(func(site *kit.Site, declaration *graph.Resource) (unit resource.Unit, err error) {
		purge, purgeErr := kit.YesOrNo(declaration.Params, "purge", false)
		spared, sparedErr := readSparedUsers(declaration.Params)
		if err := errors.Join(purgeErr, sparedErr); err != nil {
			return unit, err
		}
		typeName := graph.Capitalize(declaration.Name())
		if !purge {
			if native[typeName] == nil && settings.SyncCommand == "" {
				return unit, kit.Unsupported("the type %s", strings.ToLower(typeName)) // Puppet knows whether it exists
			}
			return kit.Inert(), nil
		}
		switch purger, isEntry := native[typeName].(entries.Purger); {
		case isEntry:
			unit = purger.Purge(site)
		case typeName == "User" || typeName == "Group":
			unit = purgeAccounts(settings, site, spared, typeName, native[typeName])
		case typeName == "Ssh_authorized_key":
			// Puppet has no file to look in either: purge_ssh_keys is the way.
			return kit.Inert(), nil
		default:
			return unit, kit.Unsupported("purging the type %s", strings.ToLower(typeName))
		}
		unit.Traits.Aggregates = true
		return unit, nil
	})
}
