package reloader

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"

	"go.uber.org/zap"

	"github.com/tautcm/taut/engine/api"
	"github.com/tautcm/taut/engine/origin"
	"github.com/tautcm/taut/engine/plan"
	"github.com/tautcm/taut/engine/revision"
	"github.com/tautcm/taut/internal/writers"
	"github.com/tautcm/taut/lang"
)

// Settings are those that can change while the daemon runs.
type Settings struct {
	Input     origin.Input
	Selection plan.Selection
	// Unapplied, if set, names other settings that have changed, and need a restart.
	Unapplied error
}

// A source is one Input, with all that depends on it. A revision is compiled again by the source that made it.
type source struct {
	settings Settings
	compiler *lang.Compiler
	origin   origin.Origin
	// store is nil until the node's name is known.
	store *revision.Store
	// newest is the last revision that came from the origin. It is in force unless it was reverted.
	newest *revision.Revision

	// trial is nil but for the source of one, which stands in for the source replaces.
	trial    *revision.Trial
	replaces *source
}

// own is the source of the node's own environment.
func (s *source) own() *source { return cmp.Or(s.replaces, s) }

func newSource(settings Settings) (*source, error) {
	compiler := lang.NewCompiler(settings.Input.Code)
	from, err := origin.New(settings.Input, compiler)
	return &source{settings: settings, compiler: compiler, origin: from}, err
}

// openStore finds the revisions that were kept for this node and input, unless that has been done.
func (w *worker) openStore(ctx context.Context, s *source) error {
	if s.store != nil {
		return nil
	}
	if s.trial != nil {
		if err := w.openStore(ctx, s.own()); err != nil {
			return err
		}
		s.store = s.own().store.ForTrial(s.trial.Environment)
		w.loadNewest(s)
		return nil
	}
	certname, err := s.origin.Certname(ctx)
	if err != nil {
		return err
	}
	if s.store, err = revision.OpenStore(w.config.Vardir, certname, s.origin.Key(), w.files, w.config.Log); err != nil {
		return err
	}
	w.shownStore.Store(s.store)
	w.loadNewest(s)
	return nil
}

func (w *worker) loadNewest(s *source) {
	for _, kept := range s.store.List() {
		var err error
		if s.newest, err = s.store.Load(kept.Serial); err == nil {
			return
		}
		w.config.Log.Error("cannot use revision "+api.ShortID(kept.ID), zap.Error(err))
	}
}

// followSettings takes in a change to puppet.conf. It says what to wait for if the file is being written.
func (w *worker) followSettings() (wait error) {
	if !hasChanged(w.settingsRead) {
		return nil
	}
	read := origin.File(w.config.SettingsFile)
	if _, isOpen := writers.Open(w.config.SettingsFile); isOpen {
		return fmt.Errorf("not compiling while %s is open for writing", w.config.SettingsFile)
	}
	w.settingsRead = read
	settings, err := w.config.Reread()
	if err == nil {
		err = w.changeSettings(settings)
	}
	if err == nil {
		err = settings.Unapplied
	}
	var stale []error
	if err != nil {
		stale = []error{err}
		w.config.Reporter.Announce(zap.ErrorLevel, api.Event{Kind: api.EventStale, Message: err.Error()})
	}
	w.show(func(state *State) { state.Stale = stale })
	return nil
}

func (w *worker) changeSettings(settings Settings) error {
	earlier, own := w.source, w.source.own()
	if reflect.DeepEqual(settings.Selection, own.settings.Selection) && reflect.DeepEqual(settings.Input, own.settings.Input) {
		return nil
	}
	next, err := newSource(settings)
	if err != nil {
		return err
	}
	isSameInput := next.origin.Key() == own.origin.Key()
	if isSameInput {
		next.store, next.newest = own.store, own.newest
	}
	if earlier.trial != nil {
		if next, err = newTrialSource(next, *earlier.trial); err != nil {
			return err
		}
		if isSameInput {
			next.store, next.newest = earlier.store, earlier.newest
		}
	}
	w.source, w.atRest = next, false
	w.retire(earlier)
	w.retire(own)
	w.config.Log.Info("following the changes to " + w.config.SettingsFile)
	// noop must hold even if what is deployed is unfinished, does not compile, or takes long to.
	return w.reselect(w.lifetime)
}

// selectionFor is what both today's settings and those of a catalog's source allow. So noop takes effect on any
// catalog, and one that was compiled under noop is never enforced.
func (w *worker) selectionFor(s *source) plan.Selection {
	then, now := s.settings.Selection, w.source.settings.Selection
	both := plan.Selection{Noop: then.Noop || now.Noop, Tags: then.Tags, SkipTags: then.SkipTags}
	for _, tag := range now.SkipTags {
		if !slices.Contains(both.SkipTags, tag) {
			both.SkipTags = append(slices.Clip(both.SkipTags), tag)
		}
	}
	common := slices.DeleteFunc(slices.Clone(now.Tags), func(tag string) bool { return !slices.Contains(then.Tags, tag) })
	switch {
	case len(now.Tags) == 0:
	case len(then.Tags) == 0:
		both.Tags = now.Tags
	case len(common) > 0:
		both.Tags = common
	default:
		both.Noop = true // an empty list would allow everything
	}
	return both
}

// retire ends a source's Ruby process, unless the source is still in use.
func (w *worker) retire(s *source) {
	if s != w.source && s != w.source.own() && (w.inForce == nil || s != w.inForce.source) {
		s.compiler.Close()
	}
}
