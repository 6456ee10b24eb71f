package facts

import (
	"slices"
	"strings"
)

// A FacterFact is a core fact that taut leaves to Facter.
type FacterFact struct {
	Name string
	// aliasOf is set for a legacy fact.
	aliasOf string
	// Cloud names the cloud whose metadata service is asked for the fact. It is empty for any other fact.
	Cloud string
	// Witness is a fact that always has a value if that service answered. It may be this fact, or empty.
	Witness string
}

var localFacterFacts = []FacterFact{
	{Name: "augeas"},
	{Name: "augeasversion", aliasOf: "augeas.version"},
	{Name: "hypervisors"},
	{Name: "lsbrelease", aliasOf: "os.distro.specification"},
	{Name: "ruby"},
	{Name: "rubyplatform", aliasOf: "ruby.platform"},
	{Name: "rubysitedir", aliasOf: "ruby.sitedir"},
	{Name: "rubyversion", aliasOf: "ruby.version"},
	{Name: "xen"},
	{Name: "xendomains", aliasOf: "xen"},
	{Name: "zfs_featurenumbers"},
	{Name: "zfs_version"},
	{Name: "zpool_featureflags"},
	{Name: "zpool_featurenumbers"},
	{Name: "zpool_version"},
}

// cloudFacts are by cloud. The first of each holds its metadata.
var cloudFacts = map[string][]string{
	"Amazon EC2":            {"ec2_metadata", "ec2_userdata", "cloud"},
	"Google Compute Engine": {"gce", "cloud"},
	"Azure":                 {"az_metadata", "cloud"},
}

// azureAssetTag is in the firmware of Azure's machines, and of no others on Hyper-V.
const azureAssetTag = "7783-7084-3265-9085-8269-3286-77"

// cloud returns the cloud that the firmware names, or "".
func (m machine) cloud() string {
	firmware := func(name string) string { return m.read(dmiFolder + name) }
	switch {
	case firmware("sys_vendor") == "Amazon EC2", firmware("bios_vendor") == "Amazon EC2":
		return "Amazon EC2"
	case strings.HasSuffix(firmware("bios_version"), ".amazon"): // the instance types that run on Xen
		return "Amazon EC2"
	case firmware("product_name") == "Google Compute Engine":
		return "Google Compute Engine"
	case firmware("chassis_asset_tag") == azureAssetTag:
		return "Azure"
	}
	return ""
}

// facterFacts lists the facts that Facter may be asked for on this machine.
func facterFacts(cloud string, blocked *blocklist, withLegacy bool) []FacterFact {
	var allowed []FacterFact
	for _, fact := range localFacterFacts {
		isLegacy := fact.aliasOf != ""
		if isLegacy && (!withLegacy || blocked.blocksLegacy(fact.Name) || blocked.blocks(fact.aliasOf)) {
			continue
		}
		if !blocked.blocks(fact.Name) {
			allowed = append(allowed, fact)
		}
	}
	for _, name := range cloudFacts[cloud] {
		if blocked.blocks(name) || name == "cloud" && blocked.blocks("cloud.provider") {
			continue
		}
		fact := FacterFact{Name: name, Cloud: cloud}
		switch metadata := cloudFacts[cloud][0]; {
		case !blocked.blocks(metadata):
			fact.Witness = metadata
		case name != "ec2_userdata": // many machines have none
			fact.Witness = name
		}
		allowed = append(allowed, fact)
	}
	return allowed
}

// FromFacter reports whether Facter is to be asked for the fact.
func (g *Gathered) FromFacter(name string) (FacterFact, bool) {
	i := slices.IndexFunc(g.FacterFacts, func(fact FacterFact) bool { return fact.Name == name })
	if i < 0 {
		return FacterFact{}, false
	}
	return g.FacterFacts[i], true
}

// Blocks reports whether facter.conf blocks a fact that is not a legacy one.
func (g *Gathered) Blocks(name string) bool { return g.blocklist.blocks(name) }
