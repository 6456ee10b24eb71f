package facts

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tautcm/taut/lang/internal/source"
)

// confFiles are upstream's facter.conf and Debian's. A fact that either blocks is blocked.
var confFiles = []string{"/etc/puppetlabs/facter/facter.conf", "/etc/facter/facter.conf"}

// A conf is what facter.conf says about which facts there are.
type conf struct {
	// paths are the files that exist.
	paths                    []string
	blocklist                blocklist
	externalDirs, customDirs []string
}

// readConf fails where Facter would go on without the file, and so ask for the very facts that it blocks.
func (m machine) readConf(files *source.Reader) (conf, error) {
	var c conf
	for _, name := range confFiles {
		path := filepath.Join(m.root, name)
		root, err := source.Parse(files, "facter.conf", path, func(data []byte) (object, error) {
			text, err := source.Text(path, data)
			if err != nil {
				return nil, err
			}
			return parseHOCON(path, text)
		})
		if isUnavailable(err) {
			continue
		}
		if err == nil {
			err = c.blocklist.add(path, root.section("facts").strings("blocklist"), root.section("fact-groups"))
		}
		if err != nil {
			return c, fmt.Errorf("cannot read Facter's settings: %w", err)
		}
		c.paths = append(c.paths, path)
		c.externalDirs = append(c.externalDirs, root.section("global").strings("external-dir")...)
		c.customDirs = append(c.customDirs, root.section("global").strings("custom-dir")...)
	}
	return c, nil
}

// builtinGroups are the names by which a blocklist may name several of Linux's facts.
var builtinGroups = map[string]string{
	"EC2":              "ec2_metadata ec2_userdata",
	"GCE":              "gce",
	"Xen":              "xen xendomains",
	"ZFS":              "zfs_version zfs_featurenumbers",
	"ZFS storage pool": "zpool_version zpool_featureflags zpool_featurenumbers",
	"augeas":           "augeas augeasversion",
	"desktop management interface": "dmi bios_vendor bios_version bios_release_date boardassettag boardmanufacturer " +
		"boardproductname boardserialnumber chassisassettag chassistype manufacturer productname serialnumber uuid",
	"disks":        "disks blockdevices",
	"file system":  "filesystems mountpoints partitions",
	"fips":         "fips_enabled",
	"id":           "identity id gid",
	"kernel":       "kernel kernelmajversion kernelrelease kernelversion",
	"load_average": "load_averages",
	"memory":       "memory memoryfree memorysize swapfree swapsize",
	"networking": "networking dhcp_servers domain fqdn hostname interfaces ipaddress ipaddress6 macaddress " +
		"netmask netmask6 network network6 scope6",
	"operating system": "os architecture hardwaremodel lsbdistcodename lsbdistdescription lsbdistid lsbdistrelease " +
		"lsbmajdistrelease lsbminordistrelease lsbrelease operatingsystem osfamily selinux",
	"processor":      "processors hardwareisa physicalprocessorcount processorcount",
	"ssh":            "ssh",
	"uptime":         "system_uptime uptime",
	"virtualization": "cloud is_virtual virtual",
}

// A blocklist names the facts that are never gathered. As in Facter, each entry is a regular expression.
type blocklist struct {
	entries []string
	// whole matches a name, or a dotted name below it. start matches the start of a name.
	whole, start *regexp.Regexp
	allLegacy    bool
}

func (b *blocklist) add(path string, names []string, ownGroups object) error {
	groups := map[string][]string{}
	for name, members := range builtinGroups {
		groups[name] = strings.Fields(members)
	}
	for name := range maps.Keys(ownGroups) {
		groups[name] = ownGroups.strings(name)
	}
	for _, name := range names {
		members, isGroup := groups[name]
		switch {
		case name == "legacy":
			b.allLegacy = true
		case isGroup:
			b.entries = append(b.entries, members...)
		default:
			b.entries = append(b.entries, name)
		}
	}
	if len(b.entries) == 0 {
		return nil
	}
	anyEntry := `\A(?:` + strings.Join(b.entries, "|") + `)`
	var wholeErr, startErr error
	b.whole, wholeErr = regexp.Compile(anyEntry + `(?:\.|\z)`)
	b.start, startErr = regexp.Compile(anyEntry)
	if wholeErr != nil || startErr != nil {
		return fmt.Errorf("%s: an entry of the blocklist is not a valid regular expression: %w", path, errors.Join(wholeErr, startErr))
	}
	return nil
}

// blocks takes the name of a structured core fact, which may be dotted, or of a custom or external fact.
func (b *blocklist) blocks(name string) bool { return b.whole != nil && b.whole.MatchString(name) }

// blocksLegacy goes by the start of a name, as Facter does: ipaddress blocks ipaddress_eth0 too.
func (b *blocklist) blocksLegacy(name string) bool {
	return b.allLegacy || b.start != nil && b.start.MatchString(name)
}

// allows takes the name of any gathered fact.
func (b *blocklist) allows(name string) bool {
	if slices.Contains(structuredFacts, name) {
		return !b.blocks(name)
	}
	return !b.blocksLegacy(name)
}

// blocksFile takes the name of a file of external facts.
func (b *blocklist) blocksFile(name string) bool { return slices.Contains(b.entries, name) }

func (b *blocklist) equal(other blocklist) bool {
	return b.allLegacy == other.allLegacy && slices.Equal(b.entries, other.entries)
}
