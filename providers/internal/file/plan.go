package file

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"go.uber.org/zap"

	"github.com/tautcm/taut/internal/safefile"
	"github.com/tautcm/taut/providers/internal/accounts"
	"github.com/tautcm/taut/providers/resource"
)

// An action is what is done to an entry, apart from its owner and mode.
type action uint8

const (
	keep action = iota
	// create makes the goal's kind of entry, instead of whatever is there.
	create
	rewrite
	remove
	// spare stands for removing a folder without force, which Puppet counts as a change and does not do.
	spare
)

// A step is what one entry needs.
type step struct {
	goal   goal
	seen   safefile.Version
	action action
	// access holds Keep wherever the entry is right.
	access safefile.Access
	// change describes the action, and adjustments the access.
	change      *resource.Change
	adjustments []resource.Change
	// context has the parts of the SELinux context that are managed, and relabellings describes those that differ.
	context      safefile.Label
	relabellings []resource.Change
	// unknown is the error for an owner or group that does not exist. As in Puppet, the rest is still done.
	unknown *unknownAccount

	drift resource.Kind
	// hadFolder says that the folder that holds the entry was there.
	hadFolder bool
	// open says that someone is writing the entry, or a file within it.
	open bool
	// within holds all that the daemon saw in a folder that is to go.
	within map[string]safefile.Version
}

type unknownAccount struct {
	change resource.Change
	err    error
}

var noAccess = safefile.Access{UID: safefile.Keep, GID: safefile.Keep, Mode: safefile.Keep}

func (s *step) appendChanges(changes []resource.Change) []resource.Change {
	if s.change != nil {
		changes = append(changes, s.label(*s.change))
	}
	if s.unknown != nil && s.action != create {
		changes = append(changes, s.label(s.unknown.change))
	}
	for _, adjustment := range s.adjustments {
		changes = append(changes, s.label(adjustment))
	}
	for _, relabelling := range s.relabellings {
		changes = append(changes, s.label(relabelling))
	}
	return changes
}

// plan returns nil for an entry that is in sync.
func (f *file) plan(ctx context.Context, g goal, e *entry) (*step, error) {
	s := step{goal: g, seen: e.version(), access: noAccess, hadFolder: e.at != nil}
	if err := f.planAction(ctx, &s, e); err != nil {
		return nil, err
	}
	if err := f.judgeStandIn(&s, e); err != nil {
		return nil, err
	}
	// Asking even when all is well spares a later repair the look for writers.
	if c, isCopied := g.content.(*copied); isCopied {
		if err := c.source.Unfinished(); err != nil && (s.action == create || s.action == rewrite) {
			return nil, err
		}
	}
	if s.action == create || s.action != remove && s.action != spare && e.kind != absent {
		if err := f.planAccess(ctx, &s, e); err != nil {
			return nil, err
		}
		if err := f.planLabel(&s, e); err != nil {
			return nil, err
		}
	}
	if s.action == keep && s.adjustments == nil && s.relabellings == nil && s.unknown == nil {
		return nil, nil
	}
	planned := new(s)
	planned.drift = f.driftKind(planned, e)
	return planned, f.survey(ctx, planned, e)
}

func (f *file) changeAt(path, property, from, to string) resource.Change {
	change := resource.Change{Property: property, From: from, To: to}
	if path != f.path {
		change.Subject = subject(path)
	}
	return change
}

func (f *file) planAction(ctx context.Context, s *step, e *entry) error {
	g := &s.goal
	kindIsRight := g.ensure == unmanaged || g.ensure == e.kind || g.ensure == present && e.kind != absent
	switch {
	case e.kind != absent && !f.replace:
		if g.target != "" && e.dangles() { // Puppet takes a broken link for none.
			return f.planTarget(s, e)
		}
	case !kindIsRight && g.ensure == absent:
		f.planRemoval(s, e)
	case !kindIsRight:
		if g.ensure == present {
			g.ensure = regular
		}
		s.action, s.change = create, new(f.changeAt(g.path, "ensure", e.kind.String(), g.ensure.String()))
		if g.ensure == link {
			s.change.To = "link to " + g.target
		}
	case e.kind == absent:
	case g.target != "" && (f.recursion == nil || g.path != f.path):
		return f.planTarget(s, e)
	case e.kind == regular && g.content != nil:
		if same, err := g.content.matches(ctx, e); same || err != nil {
			return err
		}
		s.action, s.change = rewrite, new(f.changeAt(g.path, "content", "", ""))
		f.describeContent(ctx, s.change, g, e)
	}
	return nil
}

func (f *file) planRemoval(s *step, e *entry) {
	path := s.goal.path
	switch {
	case e.kind != folder || f.force:
		s.action, s.change = remove, new(f.changeAt(path, "ensure", e.kind.String(), "absent"))
	case f.spared[path]:
		// Saying so at each event would refresh the subscribers each time.
	default:
		s.action, s.change = spare, new(f.changeAt(path, "ensure", e.kind.String(), "absent"))
		s.change.Message = "left in place, since removing a directory needs force => true"
	}
}

func (f *file) planTarget(s *step, e *entry) (err error) {
	current := e.kind.String()
	if e.kind == link {
		if current, err = e.at.Readlink(); current == s.goal.target || err != nil {
			return err
		}
	}
	s.goal.ensure = link
	s.action, s.change = create, new(f.changeAt(s.goal.path, "target", current, s.goal.target))
	return nil
}

func (f *file) planAccess(ctx context.Context, s *step, e *entry) (err error) {
	wanted := f.permissionsFor(&s.goal, e.kind != absent)
	result, uid, gid, bits := e.kind, int(e.stat.Uid), int(e.stat.Gid), int(e.stat.Mode&0o7777)
	if s.action == create {
		result, uid, gid = s.goal.ensure, safefile.Keep, safefile.Keep
	}
	if s.access.UID, err = f.planAccount(ctx, s, ownerAccount, wanted.owners, uid); err != nil {
		return err
	}
	if s.unknown == nil || s.action != create {
		if s.access.GID, err = f.planAccount(ctx, s, groupAccount, wanted.groups, gid); err != nil {
			return err
		}
	}
	if s.action == create {
		bits = f.recall(s, wanted)
	}
	if wanted.mode == "" || result == link {
		return nil
	}
	base := bits
	if result != folder && (s.access.UID != safefile.Keep || s.access.GID != safefile.Keep) {
		base = safefile.AfterChown(bits)
	}
	next, err := wanted.mode.applyTo(base, result == folder)
	if err != nil {
		return err
	}
	if next != base || s.action != keep {
		s.access.Mode = next
	}
	if next != bits && s.action != create {
		s.adjustments = append(s.adjustments, f.changeAt(s.goal.path, "mode", fmt.Sprintf("%04o", bits), fmt.Sprintf("%04o", next)))
	}
	return nil
}

// An account is how either the owner or the group is looked up.
type account struct {
	property string
	id       func(context.Context, string) (int, error)
	name     func(context.Context, int) string
}

var (
	ownerAccount = &account{"owner", accounts.UID, accounts.UserName}
	groupAccount = &account{"group", accounts.GID, accounts.GroupName}
)

// planAccount returns the id to set, or Keep.
func (f *file) planAccount(ctx context.Context, s *step, a *account, names []string, current int) (int, error) {
	ids := make([]int, 0, 4)
	for _, name := range names {
		if name == "root" {
			ids = append(ids, 0) // Most files are root's, and a look-up costs as much as the rest of the check.
			continue
		}
		id, err := a.id(ctx, name)
		if errors.Is(err, accounts.ErrUnknown) {
			s.unknown = &unknownAccount{
				change: f.changeAt(s.goal.path, a.property, a.name(ctx, current), name),
				err:    fmt.Errorf("cannot set the %s of %s: %w", a.property, s.goal.path, err),
			}
			return safefile.Keep, nil
		} else if err != nil {
			return 0, err
		}
		ids = append(ids, id)
	}
	switch {
	case len(ids) == 0 || slices.Contains(ids, current):
		return safefile.Keep, nil
	case a == ownerAccount && os.Geteuid() != 0:
		if ids[0] != os.Geteuid() {
			f.provider.warnOfOwners.Do(func() {
				f.provider.settings.Log.Warn("only root can give a file to another owner; owners are left as they are", zap.String("path", f.redact(s.goal.path)))
			})
		}
		return safefile.Keep, nil
	case s.action != create:
		s.adjustments = append(s.adjustments, f.changeAt(s.goal.path, a.property, a.name(ctx, current), names[0]))
	}
	return ids[0], nil
}
