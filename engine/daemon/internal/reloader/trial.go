package reloader

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/tautcm/taut/engine/api"
	"github.com/tautcm/taut/engine/daemon/internal/reload"
	"github.com/tautcm/taut/engine/origin"
	"github.com/tautcm/taut/engine/revision"
	"github.com/tautcm/taut/internal/suggest"
)

// These tasks begin and end the trial of another environment.

// newTrialSource gives the settings of the node's own source, with the trial's environment.
func newTrialSource(own *source, trial revision.Trial) (*source, error) {
	settings := own.settings
	code := &settings.Input.Code
	// The data that moved the node to its environment also gives its classes, and a branch need have no copy.
	if configured := configuredEnvironment(own); code.NodeTerminus == "hiera" && configured != trial.OwnEnvironment {
		code.ClassifyIn = configured
	}
	code.Environment, code.ChosenEnvironment, code.PinEnvironment = trial.Environment, trial.Environment, true
	s, err := newSource(settings)
	s.trial, s.replaces = &trial, own
	return s, err
}

func configuredEnvironment(s *source) string {
	return cmp.Or(s.settings.Input.Code.Environment, "production")
}

// triedFrom is the node's own environment if the source is a trial's, and otherwise empty.
func (s *source) triedFrom() string {
	if s.trial == nil {
		return ""
	}
	return s.trial.OwnEnvironment
}

// checkHasEnvironments refuses an input that would be the same whichever environment were named.
func checkHasEnvironments(input origin.Input) error {
	switch {
	case input.CatalogFile != "":
		return errors.New("this daemon enforces a catalog that was compiled elsewhere, and so has no environments")
	case input.Code.Manifest != "" || input.Code.Code != "":
		return errors.New("this daemon was started with a manifest or -e, and not on an environment of its --environmentpath")
	}
	return nil
}

// checkIsDeployed comes before any compile, since a classifier would put classes into an absent environment.
func checkIsDeployed(name string, environmentPath []string) error {
	var names []string
	for _, parent := range environmentPath {
		entries, _ := os.ReadDir(parent) // a directory that is missing has none
		for _, entry := range entries {
			if info, err := os.Stat(filepath.Join(parent, entry.Name())); err == nil && info.IsDir() {
				names = append(names, entry.Name())
			}
		}
	}
	if slices.Contains(names, name) {
		return nil
	}
	return fmt.Errorf("there is no such environment in %s%s", strings.Join(environmentPath, ":"), suggest.Hint(name, names))
}

// try leaves the worker as it was, unless the trial begins.
func (w *worker) try(ctx context.Context, task reload.Task) reload.Outcome {
	if wait := w.followSettings(); wait != nil {
		return reload.Outcome{Result: reload.Held, Err: wait}
	}
	tried, err := w.sourceToTry(ctx, task.Wish.Environment)
	if err != nil {
		return failed(err)
	}
	before := w.deployed
	w.deployed = deployed{source: tried, ownInputs: before.ownInputs}
	if before.source.trial == nil {
		w.ownInputs = before.inputs
	}
	outcome := w.compileCurrent(ctx, task)
	if outcome.Result != reload.Done {
		w.deployed = before
		w.watchInputs()
		if w.inForce != nil && w.inForce.adopted != nil {
			w.inForce.adopted.Adopt() // or the node would go on following whatever the branch collects
		}
	}
	w.retire(tried)
	w.retire(before.source)
	return outcome
}

func (w *worker) watchInputs() {
	if w.inputs == nil {
		w.watch.follow(origin.Join())
		return
	}
	w.watch.follow(w.inputs)
}

func (w *worker) sourceToTry(ctx context.Context, environment string) (*source, error) {
	own := w.source.own()
	if err := checkHasEnvironments(own.settings.Input); err != nil {
		return nil, err
	}
	if err := w.openStore(ctx, own); err != nil {
		return nil, err
	}
	ownEnvironment := configuredEnvironment(own)
	if own.newest != nil {
		ownEnvironment = own.newest.Environment
	}
	ownEnvironment = cmp.Or(w.source.triedFrom(), ownEnvironment)
	if environment == ownEnvironment {
		return nil, errors.New("that is this node's own environment; `taut reload --end-trial` returns to it from a trial, " +
			"and without --for the command reloads every node of it")
	}
	if err := checkIsDeployed(environment, own.settings.Input.Code.EnvironmentPath); err != nil {
		return nil, err
	}
	return newTrialSource(own, revision.Trial{Environment: environment, OwnEnvironment: ownEnvironment})
}

// beginTrial is the last step that can fail before a trial's candidate is enforced.
func (w *worker) beginTrial(c *candidate, wish reload.Wish) error {
	own, trial := c.source.own(), c.source.trial
	hadManifest := own.newest != nil && own.newest.Layout.Manifest != ""
	if hadManifest && c.revision.Layout.Manifest == "" && !wish.Forced {
		return errors.New("it has no main manifest, so its deploy looks unfinished (add --now to try it anyway)")
	}
	trial.Until = time.Now().Add(wish.Length)
	// The trial is on disk first, so that a crash cannot end it once it has taken effect.
	if err := own.store.SetTrial(*trial); err != nil {
		return fmt.Errorf("a restart would end the trial: %w", err)
	}
	w.showTrial(trial)
	w.config.Reporter.Announce(zap.InfoLevel, api.Event{Kind: api.EventTrial, Message: api.Trial(*trial).String(), Revision: c.revision.ID})
	return nil
}

func (w *worker) showTrial(trial *revision.Trial) {
	w.show(func(state *State) { state.Trial = (*api.Trial)(trial) })
}

// recallTrial takes up the trial that an earlier process left, and returns its end, or zero if there is none.
func (w *worker) recallTrial() time.Time {
	own := w.source
	trial, isLeft := own.store.Trial()
	if !isLeft {
		return time.Time{}
	}
	tried, err := newTrialSource(own, trial)
	if err = cmp.Or(checkHasEnvironments(own.settings.Input), err); err == nil {
		err = w.openStore(w.lifetime, tried)
	}
	if err != nil {
		w.config.Log.Warn("the trial of "+trial.Environment+" has ended", zap.Error(errors.Join(err, own.store.ClearTrial())))
		return time.Time{}
	}
	w.source = tried
	w.showTrial(tried.trial)
	if time.Now().Before(trial.Until) {
		w.config.Log.Info(api.Trial(trial).String())
	}
	return trial.Until
}

// endTrial leaves the trial's revision in force, until a later task has one to put in its place.
func (w *worker) endTrial() reload.Outcome {
	tried, own := w.source, w.source.own()
	err := w.openStore(w.lifetime, own)
	if err == nil {
		err = own.store.ClearTrial()
	}
	if err != nil {
		w.config.Log.Error("a restart may take up the trial again", zap.Error(err))
	}
	if w.inForce == nil {
		w.leftInForce = tried.newest
	}
	w.deployed = deployed{source: own, inputs: w.ownInputs, revised: true}
	w.watchInputs()
	w.retire(tried)
	w.showTrial(nil)
	message := "the trial of " + tried.trial.Environment + " has ended; returning to " + tried.trial.OwnEnvironment
	w.config.Reporter.Announce(zap.InfoLevel, api.Event{Kind: api.EventTrialEnded, Message: message})
	return reload.Outcome{CanRestore: own.newest != nil}
}
