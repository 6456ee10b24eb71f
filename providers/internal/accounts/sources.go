package accounts

import (
	"errors"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/tautcm/taut/providers/internal/parsed"
)

// SUSE ships its nsswitch.conf under /usr, and its C library reads that unless /etc has one.
var (
	nsswitch       = parsed.New("/etc/nsswitch.conf", parseNsswitch)
	vendorNsswitch = parsed.New("/usr/etc/nsswitch.conf", parseNsswitch)
)

// action is what may stand between two sources, such as [SUCCESS=merge].
var action = regexp.MustCompile(`\[[^\]]*\]`)

func parseNsswitch(text string) map[string][]string {
	sources := map[string][]string{}
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		if title, list, ok := strings.Cut(line, ":"); ok {
			sources[strings.TrimSpace(title)] = strings.Fields(action.ReplaceAllString(list, " "))
		}
	}
	return sources
}

// sourcesOf lists what the name service asks about a database, in order. With none, only the files count.
func sourcesOf(title string) []string {
	all, err := nsswitch.Get()
	if errors.Is(err, fs.ErrNotExist) {
		all, _ = vendorNsswitch.Get()
	}
	// The C library gives these the sources of another, unless they have a line of their own.
	standIn := map[string]string{"shadow": "passwd", "initgroups": "group"}[title]
	if _, hasLine := all[title]; !hasLine {
		return all[standIn]
	}
	return all[title]
}

// isDirectory is true of every source that has more than the file in /etc.
func isDirectory(source string) bool { return source != "files" && source != "compat" }

// hasDirectory reports whether the name service may know accounts that the file lacks.
func (db *database) hasDirectory(file table) bool {
	return file.includes || slices.ContainsFunc(sourcesOf(db.title), isDirectory)
}

// asksDirectoryFirst reports whether the name service may answer otherwise than the file, for an account that
// the file has.
func (db *database) asksDirectoryFirst(file table) bool {
	return file.includes || slices.IndexFunc(sourcesOf(db.title), isDirectory) == 0
}

// userdbFolders hold the records that systemd's source reads from files.
var userdbFolders = []string{"/etc/userdb", "/run/userdb", "/run/host/userdb", "/usr/local/lib/userdb", "/usr/lib/userdb"}

func hasUserdb() bool {
	return slices.ContainsFunc(userdbFolders, func(folder string) bool {
		records, _ := os.ReadDir(folder)
		return len(records) > 0
	})
}
