package file

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/tautcm/taut/internal/safefile"
)

// An entry is what stands at a path.
type entry struct {
	// at is the path itself. It is nil if the folder that should hold it is missing, and unreachable says why.
	at          *safefile.Place
	unreachable error
	// real is what kind and stat describe: at, unless a link there is followed.
	real *safefile.Place
	kind kind
	stat unix.Stat_t
	// link is the version of a link at the path that is followed.
	link safefile.Version
	// whole is a small file's content, if it was read to compare it. That spares reading it to describe it.
	whole []byte
}

const maxKeptInEntry = 4 << 10

// version tells whether the entry has changed between a check and the apply. A folder is the same
// whatever comes and goes in it.
func (e *entry) version() safefile.Version {
	if e.kind == folder {
		return safefile.VersionOf(&e.stat).Growing()
	}
	return safefile.VersionOf(&e.stat)
}

// expect makes every change to the entry conditional on its having this version.
func (e *entry) expect(seen safefile.Version) {
	e.real.Expect(seen)
	if e.link != (safefile.Version{}) {
		e.at.Expect(e.link)
	}
}

// examine takes over a place, or the error from locating it. The caller closes the entry in any case.
func examine(at *safefile.Place, err error, follow bool) (*entry, error) {
	e := &entry{at: at, real: at, kind: absent, unreachable: err}
	if err == nil {
		e.stat, err = at.Stat()
	}
	if err == nil && follow && kindOf(e.stat.Mode) == link {
		e.link = e.version()
		var real *safefile.Place
		if real, err = safefile.Follow(at.Path()); err == nil {
			e.real = real
			e.stat, err = real.Stat()
		}
	}
	if err == nil {
		e.kind = kindOf(e.stat.Mode)
		return e, nil
	}
	if e.stat = (unix.Stat_t{}); safefile.IsMissing(err) {
		return e, nil
	}
	return e, err
}

func (f *file) locate(g *goal) (*entry, error) {
	at, err := safefile.Locate(g.path)
	return examine(at, err, f.follows(g))
}

// follows is false for a link that is itself the goal: seen through, it would never be in sync.
func (f *file) follows(g *goal) bool { return f.follow && g.target == "" }

func (e *entry) dangles() bool {
	if e.kind != link {
		return false
	}
	_, err := os.Stat(e.at.Path())
	return safefile.IsMissing(err)
}

func (e *entry) close() {
	if e.real != e.at {
		e.real.Close()
	}
	if e.at != nil {
		e.at.Close()
	}
}
