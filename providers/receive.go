package providers

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"go.uber.org/zap"

	"github.com/tautcm/taut/engine/resource"
	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/fallback"
)

// A Receiver serves the plain line protocol: each request is one resource, applied on its own.
type Receiver struct {
	Settings Settings
	// Site says where code comes from. Its index is not used.
	Site Site
	// ParseYAML reads a request's parameters.
	ParseYAML func(text []byte) (graph.Value, error)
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
func (r Receiver) Serve(ctx context.Context, in io.Reader, out io.Writer) (err error) {
	registry := NewRegistry(r.Settings)
	defer func() { err = errors.Join(err, registry.Close()) }()
	requests, replies := bufio.NewReaderSize(interruptible(ctx, in), 64<<10), json.NewEncoder(out)
	replies.SetEscapeHTML(false)
	for {
		line, err := readLine(requests)
		var reply any
		switch {
		case ctx.Err() != nil:
			return errors.New("interrupted before the input ended")
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, errLineTooLong):
			reply = r.reject(err)
		case err != nil:
			return err
		case len(line) == 0:
			continue
		default:
			reply = r.answer(ctx, registry, line)
		}
		if err := replies.Encode(reply); err != nil {
			return err
		}
	}
}

func interruptible(ctx context.Context, in io.Reader) io.Reader {
	reader, writer := io.Pipe()
	stop := context.AfterFunc(ctx, func() { writer.CloseWithError(ctx.Err()) })
	go func() {
		defer stop()
		_, err := io.Copy(writer, in)
		writer.CloseWithError(err)
	}()
	return reader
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
	noop, err := declaration.Params.Bool("noop", r.Settings.Noop)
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
		r.Settings.Log.Info(describeChange(declaration.Ref, change, noop))
	}
	if err != nil {
		r.Settings.Log.Error(declaration.Ref.String(), zap.Error(err))
	}
	return appliedReply{Resource: declaration.Ref, Failed: err != nil, Changed: len(changes) > 0 && !noop, Noop: r.Settings.Noop}
}

func (r Receiver) prepare(ctx context.Context, registry *Registry, declaration *graph.Resource) (unit resource.Unit, err error) {
	site := r.Site
	if site.Index, err = graph.NewIndex(&graph.Catalog{Resources: []*graph.Resource{declaration}}); err != nil {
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

func describeChange(ref graph.Ref, change resource.Change, noop bool) string {
	text := change.Message
	if text == "" {
		text = fmt.Sprintf("%q to %q", change.From, change.To)
	}
	if noop {
		text += " (noop)"
	}
	return fmt.Sprintf("%s: %s: %s\n%s%s", cmp.Or(change.Subject, ref.String()), change.Property, text, change.Diff, change.Output)
}
