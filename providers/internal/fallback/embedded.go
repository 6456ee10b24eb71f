package fallback

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/rubyproc"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/resource"
)

// embedded syncs resources through the script in the ruby folder.
type embedded struct {
	settings kit.Settings
	crew     *crew[*scriptSession]
	warner   *kit.Warner
	shared   *sharedWatches
	// latest is the catalog in force, with such Deferred values as are known.
	latest atomic.Pointer[snapshot]
	// described is the last catalog that was described, which spares an unchanged reload the asking.
	described atomic.Pointer[described]
}

type described struct {
	code, catalog string
	resources     map[graph.Ref]description
}

// A description is what Puppet's type says of one declaration.
type description struct {
	Exception  string   `json:"exception"`
	Key        string   `json:"key"`
	Refreshes  bool     `json:"refreshes"`
	Generates  bool     `json:"generates"`
	Prefetches bool     `json:"prefetches"`
	Paths      []string `json:"paths"`
	// Lineage, Defaults and EditsFileOnly are for the type's watchRule; see managed.
	Lineage       []string          `json:"lineage"`
	Defaults      map[string]string `json:"defaults"`
	EditsFileOnly bool              `json:"edits_file_only"`
	Automatic     []struct {
		Before  graph.Ref `json:"before"`
		After   graph.Ref `json:"after"`
		Refresh bool      `json:"refresh"`
	} `json:"automatic"`
}

func newEmbedded(settings kit.Settings) *embedded {
	open := func(place *workplace) *scriptSession { return newScriptSession(settings, place) }
	return &embedded{
		settings: settings, warner: kit.NewWarner(settings.Log), crew: newCrew(settings.Log, open),
		shared: newSharedWatches(settings),
	}
}

func (e *embedded) Close() error {
	e.crew.disband()
	return e.shared.services.Close()
}

func (e *embedded) Prepare(ctx context.Context, site *kit.Site, declarations []*graph.Resource) []kit.Prepared {
	if len(declarations) == 0 {
		e.crew.commitWith(site, nil)
		site.OnCommit(func() { e.latest.Store(nil) })
		return nil
	}
	c, err := pinCode(ctx, e.settings, site, declarations)
	if err != nil {
		return failAll(declarations, err)
	}
	s := takeSnapshot(c, site, declarations)
	descriptions, err := e.describe(ctx, site, s, declarations[0].Ref)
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
	e.crew.commitWith(site, c)
	site.OnCommit(func() {
		if e.crew.isInForce(c) {
			e.latest.Store(s)
		}
	})
	return results
}

func (e *embedded) unit(site *kit.Site, s *snapshot, declaration *graph.Resource, d description, editors []graph.Ref) resource.Unit {
	unit := resource.Unit{Traits: traits(declaration, d.Paths), Identity: graph.Ref{Type: declaration.Ref.Type, Title: d.Key}.String()}
	r := &rubyResource{
		watch:    newWatch(e.managed(declaration, d)),
		provider: e, snapshot: s, ref: declaration.Ref, editors: editors,
		timeout: timeout(e.settings, declaration), secrets: secretsOf(declaration.Params),
	}
	unit.Context, unit.Edits = s.code.needs[r.ref], edits(d.Paths)
	if d.Generates || editors != nil {
		unit.Context += s.digest
		unit.Traits.Aggregates = editors != nil || isTrue(declaration, "purge") || declaration.Ref.Type == "Concat_file"
		r.secrets = s.secrets
	}
	switch {
	case d.Generates || editors != nil:
	case r.firewall != nil:
		unit.Traits.Group = "fallback firewall" // Rules and chains are read together, whichever release of the module it is.
	case d.Prefetches:
		unit.Traits.Group = "fallback " + declaration.Ref.Type
	}
	r.noop, _ = declaration.Params.Bool("noop", site.Noop) // The engine refuses a bad value.
	s.versions[r.ref] += unit.Context
	for _, edge := range d.Automatic {
		unit.Automatic = append(unit.Automatic, graph.Dependency{Before: site.Find(edge.Before), After: site.Find(edge.After), Refresh: edge.Refresh})
	}
	unit.Resource = r
	switch {
	case unit.Traits.Command:
		unit.Resource = rubyCommand{refreshing{r}}
	case d.Refreshes:
		unit.Resource = refreshing{r}
	}
	return unit
}

func (e *embedded) managed(declaration *graph.Resource, d description) managed {
	m := managed{
		settings: e.settings, shared: e.shared, declaration: declaration,
		lineage: d.Lineage, defaults: d.Defaults, paths: d.Paths, editsFileOnly: d.EditsFileOnly,
	}
	if len(d.Lineage) > 0 {
		m.provider = d.Lineage[0]
	}
	return m
}

func isTrue(declaration *graph.Resource, attribute string) bool {
	value, err := declaration.Params.Bool(attribute, false)
	return value || err != nil
}

// describe has a process load the catalog. If that is never committed, the next request loads its own again.
func (e *embedded) describe(ctx context.Context, site *kit.Site, s *snapshot, first graph.Ref) (map[graph.Ref]description, error) {
	last := e.described.Load()
	isKnown := last != nil && last.code == s.code.id && last.catalog == s.digest
	// A process that is to be replaced has its successor load the catalog now, or the next repair would wait for that.
	if isKnown && !e.crew.isDueForRenewal(s.code) {
		return last.resources, nil
	}
	var reply loadReply
	err := e.crew.consult(ctx, site, s.code, func(ctx context.Context, session *scriptSession) error {
		ctx, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		defer startClock(allowance(e.settings), cancel)()
		return session.exchange(ctx, first, func(conn *rubyproc.Conn) (err error) {
			reply, err = session.load(conn, s)
			return err
		})
	})
	if err != nil {
		return nil, s.secrets.hideError(err)
	}
	for _, line := range reply.Logs {
		e.warner.Warn(first, s.secrets.hide(line.Message))
	}
	for _, d := range reply.Resources {
		if d.Exception != "" {
			return reply.Resources, nil // The cause may be on the machine, and gone next time.
		}
	}
	e.described.Store(&described{s.code.id, s.digest, reply.Resources})
	return reply.Resources, nil
}
