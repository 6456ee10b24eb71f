package fallback

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/guards"
	"github.com/tautcm/taut/providers/resource"
)

// traits tells the scheduler what sort of thing a declaration manages. The paths are those that it watches.
func traits(declaration *graph.Resource, paths []string) resource.Traits {
	var traits resource.Traits
	params := declaration.Params
	switch ensure := params.Text("ensure"); declaration.Ref.Type {
	case "Exec":
		refreshOnly, _ := params.Bool("refreshonly", false) // Puppet refuses a bad value.
		guarded := refreshOnly || params.Has("creates") || params.Has("onlyif") || params.Has("unless")
		traits.Command, traits.RefreshOnly, traits.Once = true, refreshOnly, !guarded
		traits.ReloadsFirewall = guards.ComparesRuleset(params)
	case "Package":
		traits.Lengthy = true
	case "Firewall", "Firewallchain":
		traits.KeepsOrder = true
		traits.DropsPackets = slices.ContainsFunc([]string{"action", "jump", "policy"}, func(attribute string) bool {
			verdict := strings.ToLower(params.Text(attribute))
			return verdict == "drop" || verdict == "reject"
		})
	case "Resources":
		traits.KeepsOrder = strings.HasPrefix(declaration.Name(), "firewall")
	case "Service":
		traits.ChecksUpstream = true
	case "Mount":
		traits.Mount = ensure == "mounted"
	case "File":
		traits.Directory = ensure == "directory" || ensure == "link" || filepath.IsAbs(ensure) || params.Has("target")
		paths = paths[:min(len(paths), 1)] // A second one is where a link points.
	}
	if purgesFirewalld(declaration) {
		traits.ReloadsFirewall = true
	}
	if len(paths) == 1 && filepath.IsAbs(paths[0]) {
		traits.Path = filepath.Clean(paths[0])
	}
	return traits
}

func purgesFirewalld(declaration *graph.Resource) bool {
	switch declaration.TypeName() {
	case "firewalld_direct_purge":
		return true
	case "firewalld_zone", "firewalld_policy":
		return isTrue(declaration, "purge_rich_rules") || isTrue(declaration, "purge_services") || isTrue(declaration, "purge_ports")
	}
	return false
}

// edits gives a unit's Edits, which only one that names several paths needs.
func edits(paths []string) func(context.Context) []string {
	if len(paths) < 2 {
		return nil
	}
	return func(context.Context) []string { return paths }
}

// classify says what kind of difference Puppet has reported for a resource, or for one that it generated.
// Puppet quotes the values of a difference that it has only seen, and words one that it has made.
func classify(ref graph.Ref, change resource.Change) resource.Change {
	generated := false
	if subject, err := graph.ParseRef(change.Subject); err == nil {
		ref, generated = subject, true
	}
	from, to := strings.Trim(change.From, "'"), strings.Trim(change.To, "'")
	switch {
	case ref.Type == "File" && slices.Contains([]string{"content", "owner", "group", "mode"}, change.Property):
		change.Kind = resource.Wrong
	case change.Property != "ensure":
	case ref.Type == "Service" && (to == "running" || change.Refreshes):
		change.Kind = resource.Stopped
	case from == "absent" || from == "purged" || change.Message == "created":
		change.Kind = resource.Missing
	case generated && (to == "absent" || change.Message == "removed"):
		change.Kind = resource.Extra
		if ref.Type == "File" {
			change.Path = ref.Title
		}
	}
	return change
}
