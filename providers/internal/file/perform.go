package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tautcm/taut/internal/safefile"
	"github.com/tautcm/taut/providers/internal/accounts"
	"github.com/tautcm/taut/providers/internal/command"
	"github.com/tautcm/taut/providers/resource"
)

// validateTimeout keeps a stuck validate_cmd from holding its file for ever.
const validateTimeout = 5 * time.Minute

// A job is a step being taken.
type job struct {
	*file
	*step
	entry *entry
	// removed describes the files that were kept out of a folder as it was removed.
	removed []resource.Change
	// old is the file at the entry's own path, if it is open anyway.
	old *os.File
	// isLabelRefused says that the kernel did not take all of the SELinux context.
	isLabelRefused bool
}

// maxOvertaken is how many applies in a row give way to writes before a file is changed regardless, as
// long as it is the same file. What they wrote is displaced with the rest.
const maxOvertaken = 2

// perform takes a step, or a fresh one if the entry has changed since it was planned. Nothing is changed
// that is no longer as that plan saw it.
func (f *file) perform(ctx context.Context, s *step) ([]resource.Change, error) {
	at, err := safefile.Locate(s.goal.path)
	if err == nil {
		defer at.Lock()()
	}
	e, err := examine(at, err, f.follows(&s.goal))
	defer e.close()
	if err == nil && !f.expected(s).Covers(e.version()) {
		s, err = f.planAgain(ctx, s, e)
	}
	switch {
	case s == nil || err != nil:
		return nil, err
	case e.at == nil && s.hadFolder:
		return nil, overtaken(s)
	case e.at == nil:
		return nil, fmt.Errorf("cannot make %s, since there is no directory %s; declare that too", s.goal.path, filepath.Dir(s.goal.path))
	}
	e.expect(f.expected(s))
	made, err := (&job{file: f, step: s, entry: e}).run(ctx)
	for i := range made {
		made[i].Kind = s.drift
	}
	if errors.Is(err, safefile.ErrChanged) {
		err = overtaken(s)
	}
	return made, err
}

func overtaken(s *step) error { return fmt.Errorf("%s: %w", s.goal.path, resource.ErrOvertaken) }

func (f *file) expected(s *step) safefile.Version {
	if s.open || s.drift == resource.Wrong && f.overtaken >= maxOvertaken {
		return s.seen.Growing()
	}
	return s.seen
}

// planAgain leaves it to the daemon to say when to make any change that may have to wait.
func (f *file) planAgain(ctx context.Context, stale *step, e *entry) (*step, error) {
	s, err := f.plan(ctx, stale.goal, e)
	if s != nil && err == nil && f.provider.settings.Daemon && (s.drift != resource.Wrong || s.open) {
		return nil, overtaken(s)
	}
	return s, err
}

func (j *job) run(ctx context.Context) (made []resource.Change, err error) {
	if err := j.prepareLabel(); err != nil {
		return nil, err
	}
	accessIsSet := false
	if j.action != keep {
		err = j.act(ctx)
		if made = j.removed; err == nil {
			made, accessIsSet = append(made, *j.change), true
		} else if errors.Is(err, safefile.ErrChanged) {
			return made, err
		}
	}
	// The context goes first, since after a new owner or mode the entry is no longer as the check saw it.
	labelIsSet := accessIsSet
	if j.relabellings != nil && !labelIsSet {
		labelErr := j.relabel()
		err, labelIsSet = errors.Join(err, labelErr), labelErr == nil
	}
	// As in Puppet, new content that is refused does not keep the old from getting its owner and mode.
	if j.adjustments != nil && !accessIsSet {
		access := j.access
		access.Relabel = nil
		accessErr := j.entry.real.SetAccess(access)
		err, accessIsSet = errors.Join(err, accessErr), accessErr == nil
	}
	if accessIsSet {
		made = append(made, j.adjustments...)
	}
	if labelIsSet {
		made = append(made, j.relabellingsMade()...)
	}
	if j.unknown != nil {
		err = errors.Join(err, j.unknown.err)
	}
	return made, err
}

func (j *job) act(ctx context.Context) error {
	path, found := j.goal.path, j.entry.kind
	switch {
	case j.action == spare:
		if j.spared == nil {
			j.spared = map[string]bool{}
		}
		j.spared[path] = true
		return nil
	case found == device:
		return fmt.Errorf("%s is a device, which is never removed or replaced", path)
	case found == folder && !j.force:
		return fmt.Errorf("%s is a directory; replacing it needs force => true", path)
	case j.goal.ensure == link && j.goal.target == "":
		return errors.New("a link needs a target")
	}
	if err := j.backUp(ctx); err != nil {
		return fmt.Errorf("leaving %s as it is, since it cannot be backed up: %w", path, err)
	}
	old := j.hold(j.entry.at, found)
	if old != nil && j.entry.real == j.entry.at {
		j.old = old.old
	}
	err := j.supplant(ctx)
	j.change.Displaced = old.release(ctx, path, j.goal.content, err == nil)
	return err
}

// supplant puts the goal in the entry's place, in one step wherever the kernel can.
func (j *job) supplant(ctx context.Context) error {
	at := j.entry.at
	switch {
	case j.action == remove:
		return j.clear(ctx)
	case j.action == rewrite || j.goal.ensure == regular:
		return j.write(ctx)
	case j.goal.ensure == folder || j.entry.kind == folder:
		if err := j.clear(ctx); err != nil {
			return err
		}
	}
	if j.goal.ensure == folder {
		return at.Mkdir(j.access)
	}
	return at.Symlink(j.goal.target, j.linkAccess(ctx))
}

// linkAccess gives a link its owner's group where Puppet would, by making it as that user: in a folder
// that they can write to.
func (j *job) linkAccess(ctx context.Context) safefile.Access {
	access := j.access
	if access.UID <= 0 || access.GID != safefile.Keep {
		return access
	}
	var parent unix.Stat_t
	owner, err := accounts.LookupUser(ctx, strconv.Itoa(access.UID))
	if err != nil || unix.Stat(filepath.Dir(j.entry.at.Path()), &parent) != nil || parent.Mode&unix.S_ISGID != 0 {
		return access
	}
	gids, _ := accounts.GroupIDs(ctx, owner)
	writeBit := uint32(unix.S_IWOTH)
	if int(parent.Uid) == owner.UID {
		writeBit = unix.S_IWUSR
	} else if slices.Contains(gids, int(parent.Gid)) {
		writeBit = unix.S_IWGRP
	}
	if parent.Mode&writeBit != 0 {
		access.GID = owner.GID
	}
	return access
}

func (j *job) write(ctx context.Context) error {
	wanted, e := j.goal.content, j.entry
	validates := wanted != nil && j.validateCommand != ""
	if wanted == nil {
		wanted = text("")
	}
	stream, err := wanted.open(ctx)
	if err != nil {
		return err
	}
	defer stream.Close()
	options := safefile.Options{Access: &j.access, Old: j.old}
	if j.action == rewrite && e.real != e.at {
		// The link gives way to a file, which must be no more open than the one that it led to.
		options.IfNew = &safefile.Access{UID: int(e.stat.Uid), GID: int(e.stat.Gid), Mode: int(e.stat.Mode & 0o777)}
	}
	heedsWriters := j.provider.settings.Daemon && e.kind == regular && !j.open
	if validates || heedsWriters || e.kind == folder {
		options.Validate = func(draft string) (err error) {
			if validates {
				err = j.validate(ctx, draft)
			}
			if err == nil && heedsWriters && j.oldIsBeingWritten() {
				err = safefile.ErrChanged
			}
			if err == nil && e.kind == folder {
				err = j.clear(ctx) // only now that its replacement is sure
			}
			return err
		}
	}
	return e.at.Replace(interruptible{ctx, stream}, options)
}

func (j *job) oldIsBeingWritten() bool {
	if j.old == nil {
		return j.isBeingWritten(j.entry)
	}
	return j.hasWriter(j.old, j.entry)
}

func (j *job) validate(ctx context.Context, draft string) error {
	line := strings.ReplaceAll(j.validateCommand, cmp.Or(j.validatePlaceholder, "%"), draft)
	result, err := command.Command{Argv: command.Line(line), Env: command.ManifestEnv(), Timeout: validateTimeout}.Run(ctx)
	switch output := strings.TrimSpace(result.Output); {
	case err != nil:
		return fmt.Errorf("validate_cmd for %s: %w", j.goal.path, err)
	case result.Status == 0:
		return nil
	case j.sensitive || output == "": // A checker tends to quote what it objects to.
		err = fmt.Errorf("validate_cmd refused the new content of %s: it %s", j.goal.path, result.Ending())
	default:
		err = fmt.Errorf("validate_cmd refused the new content of %s: it %s: %s", j.goal.path, result.Ending(), output)
	}
	return &resource.CommandError{Err: err}
}
