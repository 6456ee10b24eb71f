package file

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/tautcm/taut/internal/safefile"
	"github.com/tautcm/taut/internal/writers"
	"github.com/tautcm/taut/providers/resource"
)

// closingTime is how long after its last write a file is expected to be closed. A check waits that out,
// since most writers close at once, and the engine would look again only much later.
const closingTime = 20 * time.Millisecond

// driftKind says what sort of difference a step puts right.
func (f *file) driftKind(s *step, e *entry) resource.Kind {
	switch {
	case s.action == keep && s.adjustments == nil && s.unknown == nil:
		return resource.Mislabelled
	case s.action == keep || s.action == rewrite:
		return resource.Wrong
	case s.action == create && e.kind == absent:
		return resource.Missing
	case s.action != create && (s.goal.path != f.path || f.undeclared):
		return resource.Extra
	}
	return resource.Differs
}

// survey notes, for the daemon, whether anyone is writing what a step would displace, and all that a folder
// holds if the step would remove it.
func (f *file) survey(ctx context.Context, s *step, e *entry) error {
	switch {
	case !f.provider.settings.Daemon || s.action == keep:
	case s.action == rewrite && f.isLikelyClosing(s, e):
	case e.kind == regular:
		s.open = f.isBeingWritten(e)
	case e.kind == folder && e.real == e.at && f.force && (s.action == remove || s.action == create):
		s.within = map[string]safefile.Version{}
		return f.surveyFolder(ctx, s, e.at, s.goal.path)
	}
	return nil
}

// isLikelyClosing picks out a file that has only just been overwritten, and is cheap to draft anew. Its writer
// can close it while the draft is synced, so the look for writers is left to the one before the rename.
func (f *file) isLikelyClosing(s *step, e *entry) bool {
	if f.overtaken > 0 || f.validateCommand != "" || f.backup != (backup{}) {
		return false
	}
	isFresh := e.stat.Size > 0 && time.Since(time.Unix(e.stat.Ctim.Unix())).Abs() < closingTime
	switch c := s.goal.content.(type) {
	case text:
		return isFresh && len(c) <= maxDescribed
	case *copied:
		return isFresh && c.source.Stat.Size <= maxDescribed
	}
	return false
}

func (f *file) surveyFolder(ctx context.Context, s *step, at *safefile.Place, path string) error {
	err := eachChild(ctx, at, func(name string, child *entry) error {
		path := filepath.Join(path, name)
		s.within[path] = child.version()
		switch {
		case child.kind == folder:
			return f.surveyFolder(ctx, s, child.at, path)
		case child.kind == regular && f.isBeingWritten(child):
			s.open, s.within[path] = true, child.version().Growing()
		}
		return nil
	})
	if safefile.IsMissing(err) {
		return nil
	}
	return err
}

func (f *file) isBeingWritten(e *entry) bool {
	opened, err := e.real.Open()
	if err != nil {
		return false
	}
	defer opened.Close()
	return f.hasWriter(opened, e)
}

func (f *file) hasWriter(opened *os.File, e *entry) bool {
	deadline := time.Unix(e.stat.Ctim.Unix()).Add(closingTime)
	// However many files of a tree are open, and whatever their times, one check waits only so long.
	if limit := f.began.Add(closingTime); deadline.After(limit) {
		deadline = limit
	}
	return writers.Outlast(opened, deadline)
}

// label gives a change the step's kind of drift.
func (s *step) label(change resource.Change) resource.Change {
	change.Kind, change.Open = s.drift, s.open
	if s.drift == resource.Extra {
		change.Path = s.goal.path
	}
	return change
}
