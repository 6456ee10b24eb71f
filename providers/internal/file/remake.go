package file

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/tautcm/taut/internal/safefile"
)

// A lastAccess is the owner and mode that an entry had when it was last in sync.
type lastAccess struct {
	uid, gid, mode int
	kind           kind
}

var ownUID, ownGID = os.Geteuid(), os.Getegid()

func defaultMode(k kind) int {
	if k == folder {
		return 0o755
	}
	return 0o644
}

// remember notes the access of an entry that is in sync, in case it has to be made again. Most entries
// have what a new one gets anyway, and cost nothing.
func (f *file) remember(g *goal, e *entry) {
	canBeMade := g.ensure == regular || g.ensure == folder || g.ensure == present
	if !f.provider.settings.Daemon || !canBeMade || e.kind != regular && e.kind != folder {
		return
	}
	if int(e.stat.Uid) == ownUID && int(e.stat.Gid) == ownGID && int(e.stat.Mode&0o1777) == defaultMode(e.kind) {
		delete(f.last, g.path)
		return
	}
	if f.last == nil {
		f.last = map[string]lastAccess{}
	}
	access := safefile.AccessToRemake(&e.stat)
	f.last[g.path] = lastAccess{uid: access.UID, gid: access.GID, mode: access.Mode, kind: e.kind}
}

// recall gives an entry that is made again whichever of its last owner, group and mode are not declared.
// It returns the mode that a symbolic one starts from.
func (f *file) recall(s *step, wanted permissions) (bits int) {
	last, known := f.last[s.goal.path]
	if !known || last.kind != s.goal.ensure {
		return defaultMode(s.goal.ensure)
	}
	if wanted.owners == nil {
		s.access.UID = last.uid
	}
	if wanted.groups == nil {
		s.access.GID = last.gid
	}
	if wanted.mode == "" {
		s.access.Mode = last.mode
		// A folder still takes this bit from its parent, as any new one does.
		var parent unix.Stat_t
		if last.kind == folder && unix.Stat(filepath.Dir(s.goal.path), &parent) == nil {
			s.access.Mode |= int(parent.Mode & unix.S_ISGID)
		}
	}
	return last.mode
}
