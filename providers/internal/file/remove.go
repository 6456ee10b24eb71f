package file

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"

	"github.com/tautcm/taut/internal/safefile"
)

// clear removes the entry, and all that it holds.
func (j *job) clear(ctx context.Context) error {
	if j.entry.kind == absent {
		return nil
	}
	if j.entry.kind == folder && j.entry.real == j.entry.at {
		if j.entry.at.Path() == "/" {
			return errors.New("the root directory is never removed")
		}
		if err := j.entry.at.Verify(); err != nil {
			return err
		}
		if err := j.empty(ctx, j.entry.at, j.goal.path); err != nil {
			return err
		}
	}
	return j.entry.at.Remove()
}

// empty stops at the first entry that the daemon's check did not see as it is now.
func (j *job) empty(ctx context.Context, at *safefile.Place, path string) error {
	return eachChild(ctx, at, func(name string, child *entry) (err error) {
		path := filepath.Join(path, name)
		if j.within != nil {
			child.at.Expect(j.within[path])
		}
		if child.kind == folder {
			if err := child.at.Verify(); err != nil {
				return err
			}
			if err := j.empty(ctx, child.at, path); err != nil {
				return err
			}
		}
		old := j.hold(child.at, child.kind)
		err = child.at.Remove()
		if displaced := old.release(ctx, path, nil, err == nil); displaced != nil {
			change := j.changeAt(path, "ensure", "file", "absent")
			change.Displaced = displaced
			j.removed = append(j.removed, change)
		}
		return err
	})
}

// eachChild visits what a folder holds, following no link.
func eachChild(ctx context.Context, at *safefile.Place, visit func(name string, child *entry) error) error {
	names, err := at.Names()
	for _, name := range names {
		if err = cmp.Or(err, ctx.Err()); err != nil {
			break
		}
		place, placeErr := at.Child(name)
		var child *entry
		if child, err = examine(place, placeErr, false); err == nil && child.kind != absent {
			err = visit(name, child)
		}
		child.close()
	}
	return err
}
