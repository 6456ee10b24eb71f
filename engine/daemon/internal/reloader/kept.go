package reloader

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/tautcm/taut/engine/api"
	"github.com/tautcm/taut/engine/daemon/internal/reload"
	"github.com/tautcm/taut/engine/origin"
	"github.com/tautcm/taut/engine/revision"
	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/localzone"
)

// These tasks enforce a revision that the node keeps, whatever is deployed.

// prepareKept compiles a revision again from its own code and data.
func (w *worker) prepareKept(ctx context.Context, s *source, kept *revision.Revision, gatherFacts bool) (*candidate, error) {
	c := &candidate{source: s, draft: s.origin.Kept(kept, gatherFacts), view: w.config.Member.Snapshot(ctx)}
	return c, w.prepareAs(ctx, c, kept)
}

// prepareStored takes a revision's catalog as it was last compiled.
func (w *worker) prepareStored(ctx context.Context, s *source, kept *revision.Revision) (*candidate, error) {
	c := &candidate{source: s, draft: origin.Stored(kept)}
	return c, w.prepareAs(ctx, c, kept)
}

func (w *worker) prepareAs(ctx context.Context, c *candidate, kept *revision.Revision) error {
	c.files = w.files.Restore(kept.Files)
	c.newRevision = w.inForce == nil || w.inForce.revision.Serial != kept.Serial
	if err := w.prepare(ctx, c); err != nil {
		return err
	}
	c.revision = c.draft.Revision(c.plan.Compiled, c.files.Manifest(), kept, kept.Serial)
	return nil
}

func (w *worker) compileKept(ctx context.Context, task reload.Task) reload.Outcome {
	kept := w.inForce.revision
	start := time.Now()
	c, err := w.prepareKept(ctx, w.inForce.source, kept, task.GatherFacts)
	w.config.Reporter.Metrics().CountCompile(start, err)
	if err != nil {
		if ctx.Err() == nil {
			w.inForce.factReads = c.draft.FactReads()
		}
		return failed(fmt.Errorf("revision %s, which is in force, cannot take in new exports or facts: %w", api.ShortID(kept.ID), err))
	}
	return w.enforce(c)
}

// reselect narrows the plan in force to the settings' noop and tags, if that changes anything.
func (w *worker) reselect(ctx context.Context) error {
	if w.inForce == nil || reflect.DeepEqual(w.selectionFor(w.inForce.source), w.inForce.selection) {
		return nil
	}
	earlier := *w.inForce
	c, err := w.prepareStored(ctx, earlier.source, earlier.revision)
	if err != nil {
		return fmt.Errorf("cannot apply the new noop or tags to the revision in force: %w", err)
	}
	w.enforce(c)
	w.inForce.isStale, w.inForce.view, w.inForce.hasOldExports = earlier.isStale, earlier.view, earlier.hasOldExports
	w.inForce.adopted, w.inForce.paused = earlier.adopted, earlier.paused
	w.inForce.factReads = earlier.factReads
	return nil
}

// recall finds out, before any task, what an earlier process left in force, and adds that to the rules.
func (w *worker) recall(lifetime context.Context, rules *reload.Config) {
	w.lifetime = lifetime
	if w.openStore(lifetime, w.source) != nil { // the first compile tries again, and says why not
		return
	}
	rules.TrialEnds = w.recallTrial()
	if revert, isReverted := w.source.reverted(); isReverted {
		rules.Reverted = errReverted(revert)
	}
	rules.CanRestore = w.source.newest != nil
}

func (s *source) reverted() (revision.Revert, bool) {
	if s.store == nil {
		return revision.Revert{}, false
	}
	return s.store.Reverted()
}

func errReverted(revert revision.Revert) error {
	return fmt.Errorf("revision %s was reverted; it is passed over until another is deployed, or `taut reload --now`", api.ShortID(revert.From))
}

// passOver stays on the revision that an operator reverted to, or returns to it from other settings.
func (w *worker) passOver(ctx context.Context, revert revision.Revert) reload.Outcome {
	if w.inForce == nil || w.inForce.source != w.source {
		kept, err := w.source.store.Load(revert.To)
		if err != nil {
			return failed(err)
		}
		c, err := w.prepareOlder(ctx, kept)
		if err != nil {
			return failed(err)
		}
		outcome := w.enforce(c)
		outcome.Result, outcome.Err = reload.PassedOver, errReverted(revert)
		return outcome
	}
	return reload.Outcome{Result: reload.PassedOver, Err: errReverted(revert)}
}

func (w *worker) restore(ctx context.Context) reload.Outcome {
	c, err := w.prepareLeftInForce(ctx)
	if err != nil {
		w.config.Log.Error("cannot use the last good catalog", zap.Error(err))
		return failed(err)
	}
	w.config.Log.Warn("enforcing the last good catalog, from " + localzone.In(c.revision.CompiledAt).Format(time.RFC3339))
	outcome := w.enforce(c)
	outcome.HasOldFacts = c.revision.ReadsLiveFacts && c.draft.FactReads() == nil
	return outcome
}

func (w *worker) prepareLeftInForce(ctx context.Context) (_ *candidate, err error) {
	kept := w.source.newest
	if revert, isReverted := w.source.reverted(); isReverted {
		if kept, err = w.source.store.Load(revert.To); err != nil {
			return nil, err
		}
	}
	if kept == nil {
		return nil, errors.New("no revision is kept for these settings")
	}
	if w.inForce != nil { // a trial has ended, and other nodes' exports have moved on meanwhile
		return w.prepareOlder(ctx, kept)
	}
	return w.prepareStored(ctx, w.source, kept)
}

func (w *worker) revert(ctx context.Context) reload.Outcome {
	c, err := w.prepareEarlier(ctx)
	if err != nil {
		return failed(err)
	}
	// The choice is on disk first, so that a crash cannot undo it once it has taken effect.
	revert := revision.Revert{To: c.revision.Serial, From: c.source.newest.ID}
	if err := c.source.store.SetReverted(revert); err != nil {
		return failed(fmt.Errorf("nothing was reverted, since a restart would undo it: %w", err))
	}
	w.lastRevert = api.Reverted{From: describe(w.inForce.revision), To: describe(c.revision)}
	w.lastRevert.To.InForce = true
	w.lastRevert.Left = declaredOnlyBy(w.config.Engine.DAG().Index, c.plan.Schedule.DAG.Index)
	message := "reverting from revision " + api.ShortID(w.lastRevert.From.ID) + " to " + api.ShortID(c.revision.ID)
	w.config.Reporter.Announce(zap.WarnLevel, api.Event{Kind: api.EventReverted, Message: message, Revision: c.revision.ID})
	outcome := w.enforce(c)
	outcome.Err = errReverted(revert)
	return outcome
}

// prepareEarlier prepares the revision before the one in force, with today's exports and facts.
func (w *worker) prepareEarlier(ctx context.Context) (*candidate, error) {
	switch {
	case w.inForce == nil:
		return nil, errors.New("no revision is in force; see `taut status`")
	case w.source.trial != nil:
		return nil, fmt.Errorf("this node is trying the environment %s; `taut reload --end-trial` takes it back to %s",
			w.source.trial.Environment, w.source.trial.OwnEnvironment)
	case w.source.settings.Selection.Noop:
		return nil, errors.New("a daemon under noop enforces no revision, so there is nothing to revert")
	case w.source.store == nil || w.source.store != w.inForce.source.store:
		return nil, errors.New("no revision of the current environment is in force; see `taut status`")
	}
	store := w.source.store
	all := store.List()
	place := slices.IndexFunc(all, func(kept revision.Summary) bool { return kept.Serial < w.inForce.revision.Serial })
	if place < 0 {
		return nil, errors.New("no revision is kept from before the one in force")
	}
	kept, err := store.Load(all[place].Serial)
	if err != nil {
		return nil, err
	}
	return w.prepareOlder(ctx, kept)
}

// prepareOlder compiles a revision that is not in force, or else takes it as it is, if that is safe.
func (w *worker) prepareOlder(ctx context.Context, kept *revision.Revision) (*candidate, error) {
	c, err := w.prepareKept(ctx, w.source, kept, false)
	if err == nil {
		return c, nil
	}
	// The catalog of its time would withdraw whatever other nodes have exported since.
	if kept.Collects && w.config.Member.HasBus() {
		return nil, fmt.Errorf("cannot go back to revision %s, which does not compile with today's exports: %w", api.ShortID(kept.ID), err)
	}
	w.config.Log.Warn("revision "+api.ShortID(kept.ID)+" is used as it was last compiled", zap.Error(err))
	return w.prepareStored(ctx, w.source, kept)
}

func describe(r *revision.Revision) api.Revision {
	return api.Revision{ID: r.ID, Serial: r.Serial, CreatedAt: r.CreatedAt, Environment: r.Environment}
}

func declaredOnlyBy(newer, older *graph.Index) []string {
	refs := []string{}
	for _, declaration := range newer.Catalog.Resources {
		if !newer.IsContainer(declaration) && older.Find(declaration.Ref) == nil {
			refs = append(refs, declaration.Ref.String())
		}
	}
	return refs
}
