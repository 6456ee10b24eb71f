package entries

import (
	"os"

	"github.com/tautcm/taut/internal/safefile"
	"github.com/tautcm/taut/providers/internal/selinux"
)

// withDefaultLabel adds the SELinux policy's default context to the access that a write gives the file.
// A new file always needs it: a draft has no name, so the kernel's rules for file names pass it by.
func (f File) withDefaultLabel(place *safefile.Place, update Update, access *safefile.Access) *safefile.Access {
	if !update.Missing && f.KeepsLabel {
		return access
	}
	relabel := selinux.DefaultForFile(place)
	// Puppet labels a link, and not the file that it leads to. The default of that file's own path would keep
	// sshd from keys that were labelled for it.
	if relabel == nil || !update.Missing && isLink(f.Path) {
		return access
	}
	labelled := safefile.Access{UID: safefile.Keep, GID: safefile.Keep, Mode: safefile.Keep}
	if access != nil {
		labelled = *access
	}
	labelled.Relabel = relabel
	return &labelled
}

func isLink(path string) bool {
	_, err := os.Readlink(path)
	return err == nil
}
