package facts

import (
	"cmp"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// A machine is a file system to read facts from. What cannot be read is a fact that is not there.
type machine struct{ root string }

// gather does not look at all for a fact that is blocked whole. The caller leaves out other blocked facts.
func (m machine) gather(blocked *blocklist, live state, facterVersion string) tree {
	var uname unix.Utsname
	_ = unix.Uname(&uname) // it fails only for a bad address
	t := tree{}
	t.set("path", os.Getenv("PATH"))
	t["timezone"] = live.zone
	kernelRelease := unix.ByteSliceToString(uname.Release[:])
	kernel(t, kernelRelease)
	// The node's name and stdlib's facts rest on these two.
	m.operatingSystem(t, unix.ByteSliceToString(uname.Machine[:]), kernelRelease, facterVersion)
	t.setNames(live.names)
	for _, part := range []struct {
		gather func(tree)
		// facts are its structured facts, and any legacy ones that are not blocked with them.
		facts []string
	}{
		{func(t tree) { t.setNetwork(live.network) }, []string{"networking", "mtu_"}},
		{m.selinux, []string{"os"}},
		{m.identity, []string{"identity", "fips_enabled", "aio_agent_version"}},
		{m.uptime, []string{"system_uptime", "load_averages"}},
		{m.ssh, []string{"ssh"}},
		{m.memory, []string{"memory"}},
		{m.processors, []string{"processors", "processor0"}},
		{m.dmi, []string{"dmi"}},
		{m.virtual, []string{"virtual", "is_virtual"}},
		{func(t tree) { m.disks(t, live.mounts) }, []string{"disks", "partitions", "filesystems"}},
		{func(t tree) { m.mountpoints(t, live.mounts) }, []string{"mountpoints"}},
	} {
		if slices.ContainsFunc(part.facts, blocked.allows) {
			part.gather(t)
		}
	}
	return t
}

// isThisOne reports whether the programs that this process starts would speak of the machine.
func (m machine) isThisOne() bool { return m.root == "/" }

func (m machine) lookup(ctx context.Context, answerFile string, age time.Duration) lookup {
	if !m.isThisOne() {
		return m.inHostsFile
	}
	return systemResolver.asking(ctx, answerFile, age)
}

func (m machine) read(path string) string {
	data, _ := os.ReadFile(filepath.Join(m.root, path))
	return strings.TrimSpace(string(data))
}

func (m machine) exists(path string) bool {
	_, err := os.Stat(filepath.Join(m.root, path))
	return err == nil
}

func (m machine) list(dir string) (names []string) {
	entries, _ := os.ReadDir(filepath.Join(m.root, dir))
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// rows splits a file into lines of words, without comments and empty lines.
func (m machine) rows(path string) (rows [][]string) {
	for line := range strings.Lines(m.read(path)) {
		line, _, _ = strings.Cut(line, "#")
		if words := strings.Fields(line); len(words) > 0 {
			rows = append(rows, words)
		}
	}
	return rows
}

// settings reads lines of a name, a separator and a value that may be quoted.
func (m machine) settings(path, separator string) map[string]string {
	return parseSettings(m.read(path), separator)
}

func parseSettings(lines, separator string) map[string]string {
	settings := map[string]string{}
	for line := range strings.Lines(lines) {
		if name, text, ok := strings.Cut(line, separator); ok {
			settings[strings.TrimSpace(name)] = strings.Trim(strings.TrimSpace(text), `"'`)
		}
	}
	return settings
}

// number reads the integer that a text starts with, or 0.
func number(text string) int64 {
	n, _ := strconv.ParseInt(text[:len(text)-len(strings.TrimLeft(text, "0123456789"))], 10, 64)
	return n
}

var digits = regexp.MustCompile(`\d+`)

func kernel(t tree, release string) {
	parts := strings.Split(release, ".")
	t["kernel"], t["kernelrelease"] = "Linux", release
	t["kernelversion"] = strings.Join(digits.FindAllString(release, 3), ".")
	t["kernelmajversion"] = strings.Join(parts[:min(2, len(parts))], ".")
}

func (m machine) identity(t tree) {
	uid, gid := os.Geteuid(), os.Getegid()
	t.set("identity.uid", int64(uid))
	t.set("identity.gid", int64(gid))
	t.set("identity.privileged", uid == 0)
	t.set("identity.user", cmp.Or(m.account("/etc/passwd", uid, 0), os.Getenv("USER")), "id")
	t.set("identity.group", m.account("/etc/group", gid, 0), "gid")
	t["fips_enabled"] = m.read("/proc/sys/crypto/fips_enabled") == "1"
	t.set("aio_agent_version", m.read("/opt/puppetlabs/puppet/VERSION"))
}

// account returns one field of the passwd or group entry with that id.
func (m machine) account(path string, id, field int) string {
	for line := range strings.Lines(m.read(path)) {
		if fields := strings.Split(line, ":"); len(fields) > max(field, 2) && fields[2] == strconv.Itoa(id) {
			return fields[field]
		}
	}
	return ""
}

func (m machine) uptime(t tree) {
	seconds := number(m.read("/proc/uptime"))
	hours, days := seconds/3600, seconds/86400
	text := fmt.Sprintf("%d days", days)
	switch days {
	case 0:
		text = fmt.Sprintf("%d:%02d hours", hours, seconds/60%60)
	case 1:
		text = "1 day"
	}
	t.set("system_uptime.seconds", seconds, "uptime_seconds")
	t.set("system_uptime.hours", hours, "uptime_hours")
	t.set("system_uptime.days", days, "uptime_days")
	t.set("system_uptime.uptime", text, "uptime")
	if loads := strings.Fields(m.read("/proc/loadavg")); len(loads) >= 3 {
		for i, period := range []string{"1m", "5m", "15m"} {
			load, _ := strconv.ParseFloat(loads[i], 64)
			t.set("load_averages."+period, load)
		}
	}
}

// sshAlgorithms are in the order of their numbers in SSHFP records, from 1.
var sshAlgorithms = []string{"rsa", "dsa", "ecdsa", "ed25519"}

func (m machine) ssh(t tree) {
	for _, dir := range []string{"/etc/ssh", "/usr/local/etc/ssh", "/etc", "/usr/local/etc", "/etc/opt/ssh"} {
		for _, name := range sshAlgorithms {
			words := strings.Fields(m.read(dir + "/ssh_host_" + name + "_key.pub"))
			if len(words) < 2 {
				continue
			}
			key, err := base64.StdEncoding.DecodeString(words[1])
			if err != nil {
				continue
			}
			algorithm := slices.Index(sshAlgorithms, name) + 1
			short := fmt.Sprintf("SSHFP %d 1 %x", algorithm, sha1.Sum(key))
			long := fmt.Sprintf("SSHFP %d 2 %x", algorithm, sha256.Sum256(key))
			t.set("ssh."+name, tree{"type": words[0], "key": words[1], "fingerprints": tree{"sha1": short, "sha256": long}})
			t["ssh"+name+"key"], t["sshfp_"+name] = words[1], short+"\n"+long
		}
	}
}
