package facts

import (
	"slices"
)

// structuredFacts are the gathered facts that Facter shows by default. All others are legacy facts.
var structuredFacts = []string{
	"aio_agent_version", "disks", "dmi", "filesystems", "fips_enabled", "identity", "is_virtual", "kernel",
	"kernelmajversion", "kernelrelease", "kernelversion", "load_averages", "memory", "mountpoints", "networking", "os",
	"partitions", "path", "processors", "ssh", "system_uptime", "timezone", "virtual",
}

// indivisibleFacts are hashes that Facter resolves in one piece, so that no part of one can be blocked.
var indivisibleFacts = []string{
	"disks", "load_averages", "mountpoints", "networking.interfaces", "os.distro.release", "os.release", "partitions", "ssh",
}

// visible leaves out the blocked facts, and the legacy ones unless they are wanted.
func (t tree) visible(blocked *blocklist, withLegacy bool) tree {
	shown := tree{}
	for name, v := range t {
		if slices.Contains(structuredFacts, name) {
			shown.put(name, withoutBlocked(name, v, blocked))
			continue
		}
		older, isAlias := v.(alias)
		if withLegacy && !blocked.blocksLegacy(name) && (!isAlias || !blocked.blocks(older.of)) {
			shown[name] = v
		}
	}
	return shown
}

// withoutBlocked returns nil if nothing of the fact is left.
func withoutBlocked(name string, v any, blocked *blocklist) any {
	if blocked.blocks(name) {
		return nil
	}
	parts, isTree := v.(tree)
	if !isTree || len(parts) == 0 || slices.Contains(indivisibleFacts, name) {
		return v
	}
	left := tree{}
	for part, item := range parts {
		left.put(part, withoutBlocked(name+"."+part, item, blocked))
	}
	if len(left) == 0 {
		return nil
	}
	return left
}
