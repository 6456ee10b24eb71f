package fallback

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/rubyproc"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/resource"
	"github.com/tautcm/taut/watchers"
)

//go:embed ruby
var script embed.FS

// embedded syncs resources through the script in the ruby folder.
type embedded struct {
	settings kit.Settings
	process  *rubyproc.Process
	latest   atomic.Pointer[snapshot]
	// prepared is when a catalog was last prepared, in Unix seconds.
	prepared atomic.Int64
	warner   *kit.Warner

	// What the process was last told. They are used only within an exchange.
	started string
	loaded  string
	born    time.Time

	// The last catalog that was described, which spares an unchanged reload the process's turn.
	describing  sync.Mutex
	describedAs string
	described   map[graph.Ref]description
}

// A description is what Puppet's type says of one declaration.
type description struct {
	Exception  string   `json:"exception"`
	Key        string   `json:"key"`
	Refreshes  bool     `json:"refreshes"`
	Generates  bool     `json:"generates"`
	Prefetches bool     `json:"prefetches"`
	Paths      []string `json:"paths"`
	Automatic  []struct {
		Before  graph.Ref `json:"before"`
		After   graph.Ref `json:"after"`
		Refresh bool      `json:"refresh"`
	} `json:"automatic"`
}

type logLine struct {
	Level   string `json:"level"`
	Message string `json:"message"`
}

type loadReply struct {
	Exception string                    `json:"exception"`
	Resources map[graph.Ref]description `json:"resources"`
	Logs      []logLine                 `json:"logs"`
}

func newEmbedded(settings kit.Settings) *embedded {
	return &embedded{settings: settings, warner: kit.NewWarner(settings.Log), process: rubyproc.New(rubyproc.Config{
		Name:   "the Ruby sync process",
		Script: &rubyproc.Script{Files: script, Main: "ruby/main.rb"},
	})}
}

func (e *embedded) Close() error {
	e.process.Close()
	return nil
}

func (e *embedded) Prepare(ctx context.Context, site *kit.Site, declarations []*graph.Resource) []kit.Prepared {
	if len(declarations) == 0 {
		return nil
	}
	e.prepared.Store(time.Now().Unix())
	s := takeSnapshot(e.settings, site, declarations)
	descriptions, err := e.describe(ctx, s, declarations[0].Ref)
	if err != nil {
		return failAll(declarations, err)
	}
	editors := editors(site)
	results := make([]kit.Prepared, len(declarations))
	for i, declaration := range declarations {
		d := descriptions[declaration.Ref]
		if d.Exception != "" {
			results[i].Err = errors.New(secretsOf(declaration.Params).hide(d.Exception))
			continue
		}
		results[i].Unit = e.unit(site, s, declaration, d, editors[declaration])
	}
	e.latest.Store(s)
	return results
}

func (e *embedded) unit(site *kit.Site, s *snapshot, declaration *graph.Resource, d description, editors []graph.Ref) resource.Unit {
	unit := resource.Unit{Traits: traits(declaration), Identity: graph.Ref{Type: declaration.Ref.Type, Title: d.Key}.String()}
	r := &rubyResource{
		PathWatcher: kit.WatchPaths(e.settings.Files, watchers.Itself, d.Paths...),
		provider:    e, snapshot: s, ref: declaration.Ref, editors: editors,
		timeout: timeout(e.settings, declaration), secrets: secretsOf(declaration.Params),
	}
	if _, native := site.Catalog.Types.Native(declaration.Ref.Type); !native {
		unit.Context = s.code
	}
	if d.Generates || editors != nil {
		unit.Context += s.digest
		unit.Traits.Aggregates = editors != nil || isTrue(declaration, "purge") || declaration.Ref.Type == "Concat_file"
		r.secrets = s.secrets
	}
	if d.Prefetches && !d.Generates && editors == nil {
		unit.Traits.Group = "fallback " + declaration.Ref.Type
	}
	r.noop, _ = declaration.Params.Bool("noop", site.Noop) // The engine refuses a bad value.
	s.versions[r.ref] += unit.Context
	for _, edge := range d.Automatic {
		unit.Automatic = append(unit.Automatic, graph.Dependency{Before: site.Find(edge.Before), After: site.Find(edge.After), Refresh: edge.Refresh})
	}
	unit.Resource = r
	if d.Refreshes {
		unit.Resource = refreshing{r}
	}
	return unit
}

func isTrue(declaration *graph.Resource, attribute string) bool {
	value, err := declaration.Params.Bool(attribute, false)
	return value || err != nil
}

func (e *embedded) describe(ctx context.Context, s *snapshot, first graph.Ref) (map[graph.Ref]description, error) {
	e.describing.Lock()
	defer e.describing.Unlock()
	if e.describedAs == s.start+s.digest {
		return e.described, nil
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var reply loadReply
	err := e.exchange(ctx, s, first, func(conn *rubyproc.Conn) (err error) {
		defer startClock(allowance(e.settings), cancel)()
		reply, err = e.load(conn, s)
		return err
	})
	if err != nil {
		return nil, s.secrets.hideError(err)
	}
	for _, line := range reply.Logs {
		e.warner.Warn(first, s.secrets.hide(line.Message))
	}
	e.describedAs, e.described = s.start+s.digest, reply.Resources
	for _, d := range reply.Resources {
		if d.Exception != "" {
			e.describedAs = "" // The cause may be on the machine, and gone next time.
		}
	}
	return reply.Resources, nil
}

// longestLife is under the usual run interval, so that each periodic reload renews the facts and the
// choice of providers, which Puppet makes once in a process.
const longestLife = 20 * time.Minute

var errOutdated = errors.New("the sync process is out of date")

// exchange talks to a process that runs the snapshot's code, replacing one that does not.
func (e *embedded) exchange(ctx context.Context, s *snapshot, neededBy graph.Ref, talk func(*rubyproc.Conn) error) error {
	for {
		err := e.process.Exchange(ctx, fmt.Sprintf("the type of %s", neededBy), func(conn *rubyproc.Conn) error {
			if conn.Fresh {
				e.started, e.loaded, e.born = s.start, "", time.Now()
				if err := conn.Send([]byte(s.start)); err != nil {
					return err
				}
			}
			if e.started != s.start || time.Unix(e.prepared.Load(), 0).Sub(e.born) > longestLife {
				return errOutdated
			}
			return talk(conn)
		})
		if !errors.Is(err, errOutdated) {
			return err
		}
	}
}

func (e *embedded) load(conn *rubyproc.Conn, s *snapshot) (reply loadReply, err error) {
	for _, line := range s.declarations {
		if err := conn.Send(line); err != nil {
			return reply, err
		}
	}
	if err := ask(conn, map[string]string{"action": "load"}, &reply); err != nil {
		return reply, err
	}
	if reply.Exception != "" {
		return reply, fmt.Errorf("the catalog could not be given to Puppet: %s", reply.Exception)
	}
	e.loaded = s.digest
	return reply, nil
}

func ask(conn *rubyproc.Conn, request, reply any) error {
	line, err := json.Marshal(request)
	if err != nil {
		return err
	}
	if err := conn.Send(line); err != nil {
		return err
	}
	if line, err = conn.Receive(); err != nil {
		return err
	}
	return json.Unmarshal(line, reply)
}
