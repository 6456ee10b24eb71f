package facts

import (
	"cmp"
	"context"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tautcm/taut/lang/internal/subprocess"
	"github.com/tautcm/taut/lang/internal/value/semver"
)

// A distribution is a Linux as one version of Facter sees it. Facter has rules of its own for a few, and
// takes any other for the first that it says it is like. Sites have code that leans on the results, odd
// ones included, so the version that is installed decides.
type distribution struct {
	machine machine
	facter  semver.Version
	// info is os-release.
	info map[string]string
	// lineage names the distribution whose rules apply, and then those that it falls back on.
	lineage []string
}

// parents has the distributions that Facter knows.
var parents = map[string]string{
	"debian": "", "elementary": "debian", "ubuntu": "debian", "linuxmint": "ubuntu", "raspbian": "debian", "devuan": "debian",
	"rhel": "", "fedora": "rhel", "amzn": "rhel", "centos": "rhel", "ol": "rhel", "scientific": "rhel",
	"meego": "rhel", "oel": "rhel", "ovs": "rhel", "mariner": "rhel", "azurelinux": "rhel",
	"sles": "", "opensuse": "sles", "sled": "sles",
	"gentoo": "", "alpine": "", "photon": "", "slackware": "", "mageia": "", "openwrt": "", "archlinux": "",
}

// These versions of Facter changed the rules.
const (
	facterNamesOracle       = "4.4.1"
	facterKnowsSAP          = "4.4.2"
	facterShortensAmazon    = "4.6.0"
	facterKnowsArchAndAzure = "4.8.0"
)

func (m machine) distribution(facterVersion string) *distribution {
	d := &distribution{machine: m, info: m.settings("/etc/os-release", "=")}
	d.facter, _ = semver.Parse(facterVersion) // an odd version counts as an old one
	if len(d.info) == 0 {
		d.info = m.settings("/usr/lib/os-release", "=")
	}
	switch id := strings.ToLower(d.info["ID"]); {
	case strings.Contains(id, "opensuse"):
		d.info["ID"] = "opensuse"
	case strings.Contains(id, "sles_sap") && d.since(facterKnowsSAP):
		d.info["ID"] = "sles"
	}
	if version := d.info["VERSION_ID"]; version != "" && !strings.Contains(version, ".") {
		d.info["VERSION_ID"] += ".0"
	}
	for id := d.identify(); id != ""; id = parents[id] {
		d.lineage = append(d.lineage, id)
		if id == "mariner" && !d.since(facterKnowsArchAndAzure) {
			break
		}
	}
	return d
}

func (d *distribution) since(version string) bool {
	first, _ := semver.Parse(version)
	return d.facter.Compare(first) >= 0
}

func (d *distribution) is(id string) bool { return slices.Contains(d.lineage, id) }

// identify gives "" for a distribution that has no rules of its own.
func (d *distribution) identify() string {
	switch {
	case d.machine.exists("/etc/arch-release") && d.since(facterKnowsArchAndAzure):
		return "archlinux"
	case d.machine.exists("/etc/devuan_version"):
		return "devuan"
	case d.info["ID"] == "" && d.machine.exists(redhatRelease):
		return "rhel"
	}
	for id := range strings.FieldsSeq(strings.ToLower(d.info["ID"] + " " + d.info["ID_LIKE"])) {
		isTooNew := (id == "archlinux" || id == "azurelinux") && !d.since(facterKnowsArchAndAzure)
		if _, isKnown := parents[id]; isKnown && !isTooNew {
			return id
		}
	}
	return ""
}

// families are tried in order. A distribution belongs to the first that has a part of its ID_LIKE, or else of its ID.
var families = []struct {
	name    string
	members string
}{
	{"Redhat", "redhat rhel fedora centos scientific ascendos cloudlinux psbm oraclelinux ovs oel amazon xenserver xcp-ng virtuozzo photon mariner"},
	{"Debian", "debian ubuntu huaweios linuxmint devuan kde"},
	{"Suse", "sles sled suse"},
	{"Gentoo", "gentoo"},
	{"Archlinux", "arch manjaro"},
	{"Mandrake", "mandrake mandriva mageia"},
}

func (d *distribution) family() string {
	switch {
	case d.is("rhel"):
		return "RedHat"
	case d.is("sles"):
		return "Suse"
	}
	like := cmp.Or(d.info["ID_LIKE"], d.info["ID"], "linux")
	for _, family := range families {
		for member := range strings.FieldsSeq(family.members) {
			if strings.Contains(strings.ToLower(like), member) {
				return family.name
			}
		}
	}
	return capitalize(like)
}

func (d *distribution) name() string {
	name := d.info["NAME"]
	lower, words := strings.ToLower(name), strings.Fields(name)
	startsWith := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(lower, prefix) })
	}
	switch {
	case d.is("linuxmint"):
		return capitalize(d.info["ID"])
	case len(words) == 0:
		return cmp.Or(firstTwo(vendorWords(d.machine.read(redhatRelease))), "Linux")
	case startsWith("red", "oracle"):
		return firstTwo(words)
	case startsWith("arch", "manjaro"):
		return capitalize(firstTwo(words))
	case strings.HasSuffix(lower, "mariner"):
		return words[len(words)-1]
	case strings.HasSuffix(lower, "azure linux") && d.since(facterKnowsArchAndAzure):
		return firstTwo(words[1:])
	case startsWith("virtuozzo"):
		return words[0] + "Linux"
	case startsWith("sles") && d.since(facterKnowsSAP):
		return "SLES"
	}
	return words[0]
}

func firstTwo(words []string) string { return strings.Join(words[:min(2, len(words))], "") }

const (
	redhatRelease = "/etc/redhat-release"
	amazonRelease = "/etc/system-release"
)

const (
	afterRelease = `(Rawhide)$|release (\d[\d.]*)|Amazon Linux (\d+)`
	wholeText    = `(?s)(.+)`
	inBrackets   = `\(([^(]*)\)[^(]*$`
	twoWords     = `([A-Za-z]+)\s[A-Za-z]`
)

// submatches compiles the pattern on use, since a machine needs few of them, and seldom.
func submatches(pattern, text string) []string {
	return regexp.MustCompile(pattern).FindStringSubmatch(text)
}

// releaseFiles say where a distribution keeps its version. If it is not there, VERSION_ID serves.
var releaseFiles = map[string]struct {
	path    string
	version string
}{
	"alpine":     {"/etc/alpine-release", wholeText},
	"amzn":       {amazonRelease, afterRelease},
	"azurelinux": {"/etc/azurelinux-release", `AZURELINUX_BUILD_NUMBER=([\d.]+)`},
	"devuan":     {"/etc/devuan_version", wholeText},
	"gentoo":     {"/etc/gentoo-release", afterRelease},
	"linuxmint":  {"/etc/linuxmint/info", `(?m)^RELEASE=(\d+)`},
	"mageia":     {"/etc/mageia-release", `Mageia release ([\d.]+)`},
	"mariner":    {"/etc/mariner-release", `CBL-Mariner ([\d.]+)`},
	"meego":      {"/etc/meego-release", afterRelease},
	"oel":        {"/etc/enterprise-release", afterRelease},
	"ol":         {"/etc/oracle-release", afterRelease},
	"openwrt":    {"/etc/openwrt_version", `(?m)^(\d+.\d+.*)`},
	"ovs":        {"/etc/ovs-release", afterRelease},
	"photon":     {"/etc/lsb-release", `DISTRIB_RELEASE="(\d+\.\d+)`},
	"rhel":       {redhatRelease, `release\s*(\S+)`},
	"slackware":  {"/etc/slackware-version", `Slackware ([\d.]+)`},
}

// release gives os.release by the rules of the first of the distributions that has any. It may be nil.
func (d *distribution) release(kernelRelease string, lineage ...string) tree {
	version := d.info["VERSION_ID"]
	for _, id := range lineage {
		file, hasFile := releaseFiles[id]
		switch {
		case id == "archlinux":
			return splitRelease(kernelRelease)
		case id == "ubuntu":
			return wholeRelease(version) // 22.04 is a major release
		case id == "debian":
			release := splitRelease(d.machine.read("/etc/debian_version"))
			if minor, hasMinor := release["minor"].(string); hasMinor {
				release["minor"] = withoutLeadingZero(minor)
			}
			return release
		case id == "sles":
			release := splitRelease(version)
			if release != nil {
				release["minor"] = version[strings.LastIndex(version, ".")+1:]
			}
			return release
		case hasFile:
			var found string
			if groups := submatches(file.version, d.machine.read(file.path)); groups != nil {
				found = cmp.Or(groups[1:]...)
			}
			if id == "amzn" && found != "2" && d.since(facterShortensAmazon) {
				found = ""
			}
			return splitRelease(cmp.Or(found, version))
		}
	}
	return wholeRelease(version)
}

func withoutLeadingZero(number string) string {
	if len(number) > 1 && number[0] == '0' && number[1] != '0' {
		return number[1:]
	}
	return number
}

func splitRelease(full string) tree {
	if full == "" {
		return nil
	}
	parts := strings.Split(full, ".")
	release := tree{"full": full, "major": parts[0]}
	if len(parts) > 1 {
		release["minor"] = parts[1]
	}
	return release
}

func wholeRelease(full string) tree {
	if full == "" {
		return nil
	}
	return tree{"full": full, "major": full}
}

// A distro is what os.distro says.
type distro struct {
	id, codename, description string
	release                   tree
}

func (d *distribution) distro() distro {
	switch {
	case d.is("debian"):
		found := distro{id: capitalize(d.info["ID"]), codename: d.debianCodename(), description: d.info["PRETTY_NAME"]}
		switch {
		case d.is("devuan"):
			found.release = d.machine.lsbRelease().release
		case d.is("ubuntu"):
			found.release = d.release("", "ubuntu")
		default:
			found.release = d.release("", "debian")
		}
		return found
	case d.is("amzn"):
		found := fromReleaseLine(d.machine.read(amazonRelease))
		found.codename, found.release = cmp.Or(found.codename, "n/a"), d.release("", "amzn")
		return found
	case d.is("rhel"):
		found := fromReleaseLine(d.machine.read(redhatRelease))
		found.release = d.release("", "rhel")
		if d.is("ol") && d.since(facterNamesOracle) {
			found.id, found.description = capitalize(d.info["ID"]), d.info["PRETTY_NAME"]
		}
		return found
	case d.is("sles"):
		found := distro{"SUSE", cmp.Or(d.info["VERSION_CODENAME"], "n/a"), d.info["PRETTY_NAME"], d.release("", "sles")}
		if strings.HasPrefix(d.info["VERSION_ID"], "12") {
			found.id = "SUSE LINUX"
		}
		return found
	}
	return d.machine.lsbRelease()
}

// debianCodename makes do with a VERSION such as "8 (jessie)" or "14.04.6 LTS, Trusty Tahr".
func (d *distribution) debianCodename() string {
	if codename, isGiven := d.info["VERSION_CODENAME"]; isGiven {
		return codename
	}
	if found := submatches(inBrackets, d.info["VERSION"]); found != nil {
		return found[1]
	}
	if found := submatches(twoWords, d.info["VERSION"]); found != nil {
		return strings.ToLower(found[1])
	}
	return ""
}

// fromReleaseLine reads a line such as "Rocky Linux release 9.3 (Blue Onyx)".
func fromReleaseLine(line string) distro {
	found := distro{id: strings.Join(vendorWords(line), ""), description: line}
	_, rest, _ := strings.Cut(line, "release")
	if codename := submatches(inBrackets, rest); codename != nil {
		found.codename = codename[1]
	}
	return found
}

func vendorWords(releaseLine string) []string {
	vendor, _, _ := strings.Cut(releaseLine, "release")
	return slices.DeleteFunc(strings.Fields(vendor), func(word string) bool { return strings.EqualFold(word, "linux") })
}

// lsbRelease asks the program of that name, which each distribution writes in its own way.
func (m machine) lsbRelease() distro {
	program, err := exec.LookPath("lsb_release")
	if err != nil || !m.isThisOne() {
		return distro{}
	}
	output, _ := subprocess.Output(context.Background(), 3*time.Second, program, "-a") // what it does not print is no fact
	said := parseSettings(string(output), ":")
	return distro{said["Distributor ID"], said["Codename"], said["Description"], splitRelease(said["Release"])}
}
