package entries

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/tautcm/taut/internal/displaced"
	"github.com/tautcm/taut/internal/safefile"
	"github.com/tautcm/taut/providers/resource"
)

// commit writes what was edited, unless there is an objection, and returns the errors by member.
func (s *Session[D]) commit(ctx context.Context, results []resource.Result, planned [][]resource.Change, waited time.Duration) map[int]error {
	failures := map[int]error{}
	for _, o := range s.edited {
		err := o.objection(planned, waited)
		if err == nil {
			err = o.write(ctx)
		}
		if err == nil {
			o.keepDisplaced(results)
			continue
		}
		for _, member := range o.editors {
			failures[member] = err
		}
	}
	return failures
}

// write keeps a file's old text on disk for as long as an edit could tear it.
func (o *Opened[D]) write(ctx context.Context) error {
	kind := o.session.kind
	update := Update{Old: o.snapshot, Missing: o.Missing, New: o.Document.String(), LastAccess: kind.lastAccess(o.store)}
	if strings.HasPrefix(update.Old.Text, byteOrderMark) {
		update.New = byteOrderMark + update.New
	}
	if update.Old.Path == "" || strings.HasPrefix(update.New, update.Old.Text) {
		return o.store.Write(ctx, update)
	}
	edit, err := displaced.BeginEdit(kind.Settings.Vardir, update.Old.Path, update.Old.Text, update.New)
	if err != nil {
		return fmt.Errorf("leaving %s as it is, since its old text cannot be kept first: %w", o.store, err)
	}
	if err = o.store.Write(ctx, update); errors.Is(err, safefile.ErrTorn) {
		return fmt.Errorf("%w; its old text is in %s", err, edit.Abandon())
	}
	edit.End()
	return err
}

// keepDisplaced keeps the old text unless entries were only added to it. The text is never shown, since
// any of its other lines may hold a secret.
func (o *Opened[D]) keepDisplaced(results []resource.Result) {
	settings := o.session.kind.Settings
	at := slices.IndexFunc(o.editors, func(member int) bool { return !slices.Equal(results[member].Changes, Created()) })
	if settings.Displaced == nil || at < 0 {
		return
	}
	key, err := settings.Displaced.Keep(strings.NewReader(o.snapshot.Text), true)
	if err != nil {
		settings.Log.Warn("the displaced content was not kept", zap.Stringer("path", o.store), zap.Error(err))
		return
	}
	changes := results[o.editors[at]].Changes
	if free := slices.IndexFunc(changes, func(c resource.Change) bool { return c.Displaced == nil }); free >= 0 {
		changes[free].Displaced = &resource.Displaced{Path: o.store.String(), Old: key, Private: true}
	}
}

// lastAccess returns the owner and mode that a store's file had when it was last in sync, or nil.
func (k *Kind[D]) lastAccess(store Store) *safefile.Access {
	k.remembering.Lock()
	defer k.remembering.Unlock()
	if access, known := k.last[store]; known {
		return &access
	}
	return nil
}

// remember notes the access of the files that a check has found in sync.
func (s *Session[D]) remember() {
	k := s.kind
	k.remembering.Lock()
	defer k.remembering.Unlock()
	for store, o := range s.opened {
		if o.err != nil || o.snapshot.Path == "" || o.editors != nil {
			continue
		}
		if k.last == nil {
			k.last = map[Store]safefile.Access{}
		}
		k.last[store] = safefile.AccessToRemake(&o.snapshot.Stat)
	}
}
