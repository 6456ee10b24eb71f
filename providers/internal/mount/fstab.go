package mount

import (
	"slices"
	"strings"

	"github.com/tautcm/taut/providers/internal/entries"
)

// defaultFile is the only one that mount and umount read. A new one is private, as Puppet makes it.
var defaultFile = entries.File{Path: "/etc/fstab", NewMode: 0o600}

// The columns of fstab.
const (
	deviceColumn = iota
	nameColumn
	typeColumn
	optionsColumn
	dumpColumn
	passColumn
)

var layout = &entries.Layout{
	Columns:  []string{"device", "name", "fstype", "options", "dump", "pass"},
	Required: []string{"device", "name", "fstype"},
	Parse:    parseLine,
	Render:   renderLine,
}

// whiteSpace is what parts the fields of a line.
const whiteSpace = " \t\r\n\f\v"

// Puppet knows only the first of these escapes, and writes a broken line for the others.
var (
	escaper   = strings.NewReplacer(" ", `\040`, "\t", `\011`, "\r", `\015`, "\n", `\012`, "\f", `\014`, "\v", `\013`)
	unescaper = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\015`, "\r", `\012`, "\n", `\014`, "\f", `\013`, "\v")
)

// parseLine takes any line of two or more words for an entry. As in Puppet, words after the sixth, such as
// a comment, count as part of the pass.
func parseLine(line string) (name string, fields []string) {
	words := strings.FieldsFunc(line, func(c rune) bool { return strings.ContainsRune(whiteSpace, c) })
	if len(words) < 2 || strings.HasPrefix(words[0], "#") {
		return "", nil
	}
	fields = make([]string, passColumn+1)
	copy(fields, words)
	if len(words) > len(fields) {
		fields[passColumn] = strings.Join(words[passColumn:], "\t")
	}
	fields[deviceColumn] = unescaper.Replace(fields[deviceColumn])
	fields[nameColumn] = canonicalName(fields[nameColumn])
	return fields[nameColumn], fields
}

func renderLine(fields []string) string {
	words := slices.Clone(fields)
	words[deviceColumn] = escaper.Replace(words[deviceColumn])
	words[nameColumn] = escaper.Replace(words[nameColumn])
	// An empty field would make the next one take its place.
	if words[dumpColumn] == "" && words[passColumn] != "" {
		words[dumpColumn] = "0"
	}
	if words[optionsColumn] == "" && words[dumpColumn] != "" {
		words[optionsColumn] = "defaults"
	}
	return strings.Join(words, "\t")
}

// canonicalName is what a mount point is known by, in a declaration and in fstab alike.
func canonicalName(written string) string {
	name := strings.TrimRight(unescaper.Replace(written), "/")
	if name == "" && written != "" {
		return "/"
	}
	return name
}
