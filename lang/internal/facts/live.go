package facts

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/tautcm/taut/internal/localzone"
	"github.com/tautcm/taut/lang/internal/factreads"
	"github.com/tautcm/taut/lang/internal/value"
)

// Subjects are a set of the things whose facts are live.
type Subjects uint8

// These are the host name, addresses and routes, the mount table and the time zone.
const (
	OfNames Subjects = 1 << iota
	OfNetwork
	OfMounts
	OfZone
	ofAnything = OfNames | OfNetwork | OfMounts | OfZone
)

var (
	subjects = map[string]Subjects{
		"hostname": OfNames, "domain": OfNames, "fqdn": OfNames, "networking": OfNames | OfNetwork,
		"interfaces": OfNetwork, "dhcp_servers": OfNetwork, "mountpoints": OfMounts, "partitions": OfMounts, "timezone": OfZone,
	}
	// legacyNetworkFacts may have an underscore and an interface's name after them.
	legacyNetworkFacts = []string{"ipaddress", "ipaddress6", "macaddress", "mtu", "scope6", "netmask", "netmask6", "network", "network6"}
	notInVariable      = regexp.MustCompile(`\W`)
	// mountIdentity is the part of a mount's facts that stays the same while files come and go.
	mountIdentity = []string{"device", "filesystem", "options"}
)

// subjectOf is zero for a fact, or a part of one, that is not live.
func subjectOf(path []string) Subjects {
	switch {
	case len(path) == 0:
		return ofAnything
	case path[0] == "networking" && len(path) > 1 && subjects[path[1]] == OfNames:
		return OfNames
	case path[0] == "networking" && len(path) > 1:
		return OfNetwork
	}
	if name, _, _ := strings.Cut(path[0], "_"); slices.Contains(legacyNetworkFacts, name) {
		return OfNetwork
	}
	return subjects[path[0]]
}

// A state is what the live facts are made from.
type state struct {
	names   hostNames
	network network
	mounts  []mount
	zone    string
}

// readState reads only what is wanted.
func (m machine) readState(wanted Subjects, resolve lookup) (s state) {
	if wanted&OfNames != 0 {
		s.names = m.hostNames(nodename(), resolve)
	}
	if wanted&OfNetwork != 0 {
		s.network = m.readNetwork()
	}
	if wanted&OfMounts != 0 {
		s.mounts = m.mounts()
	}
	if wanted&OfZone != 0 {
		s.zone, _ = localzone.Now().Zone()
	}
	return s
}

// A Baseline is the live facts as they were gathered. It never changes.
type Baseline struct {
	machine      machine
	resolvedFile string
	state        state
	// partitions are the devices that have facts of that name.
	partitions []string
	blocked    blocklist
	imposed    *value.Hash
}

// A Change is how the live facts that were read differ from a Baseline. The zero value is no change.
type Change struct {
	// Facts are the dotted names of those that differ.
	Facts []string
	// Digest is the same for as long as their new values are.
	Digest string
	// Outage names the interfaces that have lost their lease or their link, if that is part of the change.
	Outage []string
}

// SubjectsOf gives what must be watched for the facts that were read.
func (b *Baseline) SubjectsOf(read *factreads.Record) Subjects {
	_, wanted := b.livePaths(read)
	return wanted
}

// IsOutdated reports whether any live fact has changed, be it read or not.
func (b *Baseline) IsOutdated(ctx context.Context) bool {
	return !reflect.DeepEqual(b.state, b.machine.readState(ofAnything, b.machine.lookup(ctx, b.resolvedFile, anyAnswer)))
}

func (b *Baseline) livePaths(read *factreads.Record) (paths [][]string, wanted Subjects) {
	for _, path := range read.Paths() {
		about := subjectOf(path)
		if about == 0 || len(path) > 0 && (b.imposed.At(path[0]) != nil || b.blocked.blocks(path[0])) {
			continue
		}
		// A mount's sizes never keep still. They are news only when the mount itself is.
		if len(path) > 2 && path[0] == "mountpoints" && !slices.Contains(mountIdentity, path[2]) {
			path = path[:2]
		}
		paths, wanted = append(paths, path), wanted|about
	}
	return paths, wanted
}

// Compare looks at the machine again, as far as what was read needs. It runs no fact program and no Ruby.
func (b *Baseline) Compare(ctx context.Context, read *factreads.Record) Change {
	paths, wanted := b.livePaths(read)
	if wanted == 0 {
		return Change{}
	}
	// An outage may take the domain with it, so names alone need a look at the network too.
	if wanted&OfNames != 0 {
		wanted |= OfNetwork
	}
	return b.compareWith(b.machine.readState(wanted, b.machine.lookup(ctx, b.resolvedFile, anyAnswer)), paths)
}

func (b *Baseline) compareWith(now state, paths [][]string) Change {
	was := b.facts(b.state)
	change := differences(was, b.facts(now), paths)
	if len(change.Facts) == 0 {
		return change
	}
	mended, lost := now.network.withoutOutage(b.state.network)
	if len(lost) == 0 {
		return change
	}
	now.network = mended
	if now.names.hostname == b.state.names.hostname {
		now.names = b.state.names
	}
	if differences(was, b.facts(now), paths).Digest != change.Digest {
		change.Outage = lost
	}
	return change
}

// facts gives the live facts of a state, without what is measured anew at each look.
func (b *Baseline) facts(s state) *value.Hash {
	t := tree{"timezone": s.zone}
	t.setNames(s.names)
	t.setNetwork(s.network)
	for _, mount := range s.mounts {
		t.branch("mountpoints")[mount.path] = mount.facts()
	}
	for _, device := range b.partitions {
		t.branch("partitions").branch(device)
	}
	t.setPartitionMounts(s.mounts)
	return t.visible(&b.blocked, true).hash().Without(b.imposed.Keys()...)
}

func differences(was, is *value.Hash, paths [][]string) (change Change) {
	if len(paths) == 1 && len(paths[0]) == 0 {
		paths = nil
		for _, name := range was.Merge(is).Keys() {
			paths = append(paths, []string{value.ToString(name)})
		}
	}
	digest := sha256.New()
	for _, path := range paths {
		if now := partOf(is, path); !value.Same(partOf(was, path), now) {
			change.Facts = append(change.Facts, strings.Join(path, "."))
			fmt.Fprintf(digest, "%q %q\n", path, value.ToString(now))
			change.Digest = string(digest.Sum(nil))
		}
	}
	return change
}

// partOf follows the path as far as there are hashes.
func partOf(facts *value.Hash, path []string) value.Value {
	v := facts.At(path[0])
	if v == nil {
		v = respelt(facts, path[0])
	}
	for _, key := range path[1:] {
		hash, isHash := v.(*value.Hash)
		if !isHash {
			break
		}
		v = hash.At(key)
	}
	return v
}

// respelt finds the fact ipaddress_br-lan by the name that it has in ERB, ipaddress_br_lan.
func respelt(facts *value.Hash, variable string) value.Value {
	for key, v := range facts.All() {
		if name := value.ToString(key); len(name) == len(variable) && notInVariable.ReplaceAllString(name, "_") == variable {
			return v
		}
	}
	return nil
}

// measurements start the names of the facts that differ at each look, apart from a mount's sizes.
var measurements = []string{"memory", "swap", "uptime", "system_uptime", "load_averages", "processors"}

// keepMeasurements gives t the measurements of an earlier gathering. A catalog that holds one would
// otherwise change with each new address, and a service that it restarts might bring the next.
func (t tree) keepMeasurements(earlier tree) {
	for name, v := range earlier {
		if slices.ContainsFunc(measurements, func(start string) bool { return strings.HasPrefix(name, start) }) {
			t[name] = v
		}
	}
	mounts, _ := t["mountpoints"].(tree)
	earlierMounts, _ := earlier["mountpoints"].(tree)
	for path := range maps.Keys(mounts) {
		was, wasMounted := earlierMounts[path].(tree)
		differs := func(key string) bool { return !value.Same(toValue(was[key]), toValue(mounts.branch(path)[key])) }
		if wasMounted && !slices.ContainsFunc(mountIdentity, differs) && !differs("size_bytes") {
			mounts[path] = was
		}
	}
}
