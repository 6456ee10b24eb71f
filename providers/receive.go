package providers

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"

	"go.uber.org/zap"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/fallback"
	"github.com/tautcm/taut/providers/resource"
)

// A Receiver serves the plain line protocol: each request is one resource, applied on its own.
type Receiver struct {
	Settings Settings
	// Site says where code comes from, and whether to change nothing. Its index is not used.
	Site Site
	// ParseYAML reads a request's parameters.
	ParseYAML func(text []byte) (graph.Value, error)
	// SettleTypes decides who implements a request's type, from the modules on the module path.
	SettleTypes func(ctx context.Context, catalog *graph.Catalog, modulepath []string) (graph.Types, error)
}

type appliedReply struct {
	Resource  graph.Ref `json:"resource"`
	Failed    bool      `json:"failed"`
	Changed   bool      `json:"changed"`
	Noop      bool      `json:"noop"`
	Error     bool      `json:"error"`
	Exception *string   `json:"exception"`
}

type rejectedReply struct {
	Failed    bool   `json:"failed"`
	Changed   bool   `json:"changed"`
	Error     bool   `json:"error"`
	Exception string `json:"exception"`
}

// Serve writes a line of JSON for each line that is not blank, until the input ends. A bad request is
// no error. When the context ends, Serve returns even if a read is still waiting.
func (r Receiver) Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	registry, answering, ended := NewRegistry(r.Settings), &sync.Mutex{}, make(chan error, 1)
	go func() { ended <- r.serve(ctx, registry, answering, in, out) }()
	var err error
	select {
	case err = <-ended:
	case <-ctx.Done():
		err = errInterrupted
	}
	answering.Lock()
	defer answering.Unlock()
	return errors.Join(err, registry.Close())
}

var errInterrupted = errors.New("interrupted before the input ended")

// serve holds answering from reading a request to replying.
func (r Receiver) serve(ctx context.Context, registry *Registry, answering *sync.Mutex, in io.Reader, out io.Writer) error {
	requests, replies := bufio.NewReaderSize(in, 64<<10), json.NewEncoder(out)
	replies.SetEscapeHTML(false)
	for {
		line, err := readLine(requests)
		answering.Lock()
		switch {
		case ctx.Err() != nil:
			err = errInterrupted
		case errors.Is(err, errLineTooLong):
			err = replies.Encode(r.reject(err))
		case err == nil && len(line) > 0:
			err = replies.Encode(r.answer(ctx, registry, line))
		}
		answering.Unlock()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

func (r Receiver) reject(err error) rejectedReply {
	r.Settings.Log.Error(err.Error())
	return rejectedReply{Failed: true, Error: true, Exception: err.Error()}
}

func (r Receiver) answer(ctx context.Context, registry *Registry, line []byte) any {
	declaration, err := parseRequest(line, r.ParseYAML)
	if err != nil {
		return r.reject(err)
	}
	noop, err := declaration.Params.Bool("noop", r.Site.Noop)
	if err != nil {
		return r.reject(declaration.Errorf("%w", err))
	}
	unit, err := r.prepare(ctx, registry, declaration)
	if err != nil {
		return r.reject(err)
	}
	changes, err := unit.Resource.Check(ctx, resource.Everything)
	if err != nil {
		changes = nil
	} else if len(changes) > 0 && !noop {
		changes, err = unit.Resource.Apply(ctx, changes)
	}
	for _, change := range changes {
		r.Settings.Log.Info(logLine(declaration.Ref, change, noop))
	}
	if err != nil {
		r.Settings.Log.Error(declaration.Ref.String(), zap.Error(err))
	}
	return appliedReply{Resource: declaration.Ref, Failed: err != nil, Changed: len(changes) > 0 && !noop, Noop: r.Site.Noop}
}

func (r Receiver) prepare(ctx context.Context, registry *Registry, declaration *graph.Resource) (unit resource.Unit, err error) {
	site := r.Site
	catalog := &graph.Catalog{Resources: []*graph.Resource{declaration}}
	if catalog.Types, err = r.SettleTypes(ctx, catalog, site.Modulepath); err != nil {
		return unit, err
	}
	if site.Index, err = graph.NewIndex(catalog); err != nil {
		return unit, err
	}
	if site.IsContainer(declaration) {
		return unit, declaration.Errorf("a class, stage or defined type has to be compiled; use taut apply")
	}
	for _, param := range declaration.Params {
		switch param.Name {
		case "require", "before", "notify", "subscribe", "schedule", "stage":
			return unit, declaration.Errorf("%s refers to another resource, and each request stands alone", param.Name)
		}
		if graph.HasDeferred(param.Value) {
			return unit, declaration.Errorf("%s is Deferred, and requests are not evaluated", param.Name)
		}
	}
	if err := fallback.RefuseAlone(declaration); err != nil {
		return unit, declaration.Errorf("%w", err)
	}
	units, err := registry.Prepare(ctx, &site)
	if err != nil {
		return unit, err
	}
	return units[0], nil
}

func logLine(ref graph.Ref, change resource.Change, noop bool) string {
	text := cmp.Or(change.Message, change.Describe("changed"))
	if noop {
		text = change.Describe("would change") + " (noop)"
	}
	return fmt.Sprintf("%s: %s\n%s%s", cmp.Or(change.Subject, ref.String()), text, change.Diff, change.Output)
}
