package differential

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"

	"github.com/tautcm/taut/internal/testenv"

	"github.com/tautcm/taut/integration/internal/harness"
)

const tablesPerRound = 40

// knownDifferences are those of docs/entries.md: Puppet's header, and empty lines, one of which an edit may
// have left last.
var knownDifferences = regexp.MustCompile(`(?m)^(# HEADER.*)?\n`)

// Each table is the target of a few mounts of its own, none of which is ever mounted.
func TestRandomUntidyFstabsAreEditedAsByPuppet(t *testing.T) {
	testenv.Programs(t, "puppet")
	testenv.Modules(t, "mount_core")
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	harness.Shell(t, ": >/etc/fstab; mkdir /srv/modules; ln -s "+testenv.SystemModules+"/mount_core /srv/modules")
	eachRound(t, func(t *testing.T, d dice) {
		tables, declarations := make([]string, tablesPerRound), make([]string, tablesPerRound)
		for i := range tables {
			tables[i], declarations[i] = randomFstab(d, i), randomMounts(d, i)
		}
		harness.WriteFile(t, "/srv/site.pp", strings.Join(declarations, ""))
		want, got := editTables(t, "puppet", tables), editTables(t, harness.Taut, tables)
		for i := range tables {
			if want[i] != got[i] {
				t.Errorf("%q\n%s\n%s", tables[i], declarations[i], udiff.Unified("puppet", "taut", want[i], got[i]))
			}
		}
	})
}

func editTables(t *testing.T, engine string, tables []string) []string {
	for i, text := range tables {
		harness.WriteFile(t, tablePath(i), text)
	}
	result := harness.Run(t, engine, "apply", "--detailed-exitcodes", "--modulepath", "/srv/modules", "/srv/site.pp")
	if result.Status != 2 {
		t.Fatalf("%s: %v", engine, result)
	}
	edited := make([]string, len(tables))
	for i := range tables {
		edited[i] = knownDifferences.ReplaceAllString(harness.ContentOf(tablePath(i)), "")
	}
	return edited
}

func tablePath(table int) string { return fmt.Sprint("/srv/tables/", table) }

// randomFstab leaves out what Puppet fails on or spoils: an indented entry, and a short one that is managed.
func randomFstab(d dice, table int) string {
	var text strings.Builder
	for range d.IntN(8) {
		words := []string{
			d.pick("/dev/sda1", "UUID=0A-1b", `LABEL="x"`, "filer:/export/", `//filer/a\040b`, "/dev/é"),
			fmt.Sprintf("/t%d/%s%s", table, d.pick("a", "b", `c\040d`, "e#f"), d.sometimes(4, "/", "//")),
			d.pick("ext4", "none", "swap", "nfs,nfs4"), d.pick("defaults", "ro,bind", "x=#y"),
			d.pick("0", "1", "00"), d.pick("0", "2"), d.pick("#", "#note"), "more",
		}
		count := 4 + d.IntN(5)
		if d.oneIn(6) {
			count, words[1] = 1+d.IntN(3), "/unmanaged"
		}
		line := words[0]
		for _, word := range words[1:count] {
			line += d.pick(" ", "\t", "   ", " \t ") + word
		}
		if d.oneIn(4) {
			line = d.pick("", " ", "#", "#"+line, "\t# "+line)
		}
		text.WriteString(line + d.pick("\n", "\n", "\r\n", " \n", "\n\n"))
	}
	return strings.TrimSuffix(text.String(), d.pick("", "\n"))
}

func randomMounts(d dice, table int) string {
	var code strings.Builder
	for _, name := range d.shuffled([]string{"a", "b/", "c d", "e#f"})[:1+d.IntN(4)] {
		attributes := []string{
			d.pick("ensure => present,", "ensure => unmounted,", "ensure => absent,", ""),
			d.pick("device => '/dev/sda1',", "device => '//filer/a b',"), d.pick("fstype => ext4,", "fstype => swap,"),
			d.sometimes(2, "options => 'defaults',", "options => ['ro'],", "options => [],"),
			d.sometimes(3, "dump => 1,", "dump => '0',"), d.sometimes(3, "pass => 2,", "pass => '0',"),
			d.sometimes(5, "atboot => false,"),
		}
		fmt.Fprintf(&code, "mount { '/t%d/%s': %s target => '%s' }\n", table, name, strings.Join(attributes, " "), tablePath(table))
	}
	return code.String()
}
