package server

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/tautcm/taut/engine"
	"github.com/tautcm/taut/engine/api"
	"github.com/tautcm/taut/engine/daemon/internal/status"
	"github.com/tautcm/taut/engine/internal/sched"
	"github.com/tautcm/taut/graph"
)

// cancelPatience covers the time that a command is given to end before it is killed.
const cancelPatience = 15 * time.Second

// choose selects what a reference means or contains, all that writes a path, or everything if there is none.
func (s *Server) choose(ref string) (sched.Selector, error) {
	if ref == "" {
		return func(*graph.Index, *graph.Resource) bool { return true }, nil
	}
	meant, err := s.interpret(ref)
	if err != nil {
		return nil, err
	}
	isWriter := map[graph.Ref]bool{}
	for _, writer := range meant.writers {
		isWriter[writer.Ref] = true
	}
	return func(index *graph.Index, declaration *graph.Resource) bool {
		if meant.path != "" {
			return isWriter[declaration.Ref]
		}
		// Work in flight may be for a declaration of an earlier catalog.
		current := index.Find(declaration.Ref)
		return current != nil && index.Within(current, index.Find(meant.ref))
	}, nil
}

func (s *Server) handleRetry(r *http.Request) (retried api.Retried, err error) {
	ref := r.FormValue("ref")
	chosen, err := s.choose(ref)
	if err != nil {
		return retried, err
	}
	retried.Troubled = s.Engine.Retry(chosen)
	if ref == "" {
		retried.JournalAccepted, err = s.Journal.AcceptDamage()
		s.Reporter.StateChanged()
	}
	if err != nil {
		return retried, fmt.Errorf("cannot write the journal: %w", err)
	}
	return retried, nil
}

func (s *Server) handleCheck(r *http.Request) (api.Checked, error) {
	timeout, err := time.ParseDuration(r.FormValue("timeout"))
	if err != nil {
		return api.Checked{}, err
	}
	if s.Engine.DAG().Index == nil {
		return api.Checked{}, errNoCatalog
	}
	chosen, err := s.choose(r.FormValue("ref"))
	if err != nil {
		return api.Checked{}, err
	}
	began := time.Now()
	ctx, cancel := context.WithTimeout(r.Context(), timeout)
	defer cancel()
	affected, err := s.Engine.Check(ctx, chosen)
	if errors.Is(err, engine.ErrStopped) || r.Context().Err() != nil {
		return api.Checked{}, errors.New("the daemon stopped before the check had ended")
	}

	isAffected := map[string]bool{}
	for _, ref := range affected {
		isAffected[ref.String()] = true
	}
	snapshot := s.Engine.Snapshot()
	resources := slices.DeleteFunc(snapshot.Resources, func(r engine.Status) bool { return !isAffected[r.Declaration.Ref.String()] })
	checked := api.Checked{Outcome: status.OutcomeOf(resources, err == nil)}
	for _, r := range resources {
		if r.State != sched.StateSkipped && chosen(snapshot.DAG.Index, r.Declaration) {
			checked.Resources++
		}
	}
	checked.Changes = orEmpty(s.Reporter.Last(math.MaxInt, func(event api.Event) bool {
		isChange := event.Kind == string(sched.Changed) || event.Kind == string(sched.Refreshed)
		return isChange && isAffected[event.Resource] && event.Time.After(began)
	}))
	return checked, nil
}

func (s *Server) handleCancel(r *http.Request) (api.Cancelled, error) {
	text := r.FormValue("ref")
	if text == "" {
		return api.Cancelled{}, errors.New("name the work to cancel; `taut status` lists what has been running for long")
	}
	inCatalog, notFound := s.choose(text)
	// Work goes on when its resource leaves the catalog, so it can be ended by name alone.
	ref, _ := typedRef(text)
	chosen := func(index *graph.Index, declaration *graph.Resource) bool {
		return declaration.Ref == ref || notFound == nil && inCatalog(index, declaration)
	}
	ctx, cancel := context.WithTimeout(r.Context(), cancelPatience)
	defer cancel()
	work, err := s.Engine.Cancel(ctx, chosen)
	switch {
	case len(work) == 0 && notFound != nil:
		return api.Cancelled{}, notFound
	case errors.Is(err, context.DeadlineExceeded):
		return api.Cancelled{}, fmt.Errorf("%s is cancelled, but has not ended after %v; it may be stuck in the kernel", text, cancelPatience)
	}
	cancelled := api.Cancelled{Work: []api.Work{}}
	for _, one := range work {
		cancelled.Work = append(cancelled.Work, status.DescribeWork(one))
	}
	return cancelled, err
}
