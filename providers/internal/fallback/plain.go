package fallback

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/resource"
)

// plain syncs resources through --sync-command, which knows one resource at a time and nothing more.
type plain struct {
	settings kit.Settings
	crew     *crew[*speaker]
	shared   *sharedWatches

	mu sync.Mutex
	// types holds those that the code with this id has been shown to have.
	types  map[string]typeFacts
	codeID string
}

// typeFacts are what the protocol cannot tell of a type, and its source can.
type typeFacts struct {
	refreshes bool
	// remembers marks providers that carry stale records from one request into the next.
	remembers bool
}

func newPlain(settings kit.Settings) *plain {
	open := func(place *workplace) *speaker { return newSpeaker(settings, place) }
	return &plain{settings: settings, crew: newCrew(settings.Log, open), shared: newSharedWatches(settings)}
}

func (p *plain) Close() error {
	p.crew.disband()
	return p.shared.services.Close()
}

func (p *plain) Prepare(ctx context.Context, site *kit.Site, declarations []*graph.Resource) []kit.Prepared {
	if len(declarations) == 0 {
		p.crew.commitWith(site, nil)
		return nil
	}
	c, err := pinCode(ctx, p.settings, site, declarations)
	if err != nil {
		return failAll(declarations, err)
	}
	entangled, notified := Entangled(site), notifiedByName(site)
	results := make([]kit.Prepared, len(declarations))
	for i, declaration := range declarations {
		if results[i].Err = RefuseAlone(declaration); results[i].Err != nil {
			continue
		}
		if entangled[declaration] {
			results[i].Err = errors.New("another resource may rewrite it, which the plain protocol cannot do; leave --sync-command out")
			continue
		}
		facts, err := p.learn(ctx, site, c, declaration)
		var unknown *unknownTypeError
		switch {
		case errors.As(err, &unknown):
			results[i].Err = err
		case err != nil:
			return failAll(declarations, err)
		case facts.refreshes && notified[declaration]:
			results[i].Err = errNoRefresh
		default:
			results[i].Unit, results[i].Err = p.unit(site, c, declaration, facts)
		}
	}
	p.crew.commitWith(site, c)
	return results
}

var errNoRefresh = errors.New("the plain protocol cannot refresh it; leave --sync-command out, or order it with require and before")

// RefuseAlone refuses a declaration that would destroy things if it were applied without its catalog.
func RefuseAlone(declaration *graph.Resource) error {
	var what string
	switch typeName := declaration.TypeName(); {
	case typeName == "concat_file", typeName == "concat_fragment", typeName == "resources":
		what = typeName
	case isTrue(declaration, "purge_ssh_keys"):
		what = "purge_ssh_keys"
	case isTrue(declaration, "purge"):
		what = "purge"
	default:
		return nil
	}
	return fmt.Errorf("%s needs the whole catalog, and the plain protocol carries one resource at a time", what)
}

func notifiedByName(site *kit.Site) map[*graph.Resource]bool {
	notified := map[*graph.Resource]bool{}
	for _, r := range site.Catalog.Resources {
		if len(r.Params.Texts("subscribe")) > 0 {
			notified[r] = true
		}
		for _, text := range r.Params.Texts("notify") {
			if ref, err := graph.ParseRef(text); err == nil {
				notified[site.Find(ref)] = true
			}
		}
	}
	return notified
}

type unknownTypeError struct{ name string }

func (e *unknownTypeError) Error() string {
	return "the sync command does not know the resource type " + e.name + "; is its module on the module path?"
}

// learn proves that a type exists. One that does not is reported as in sync whatever it is asked,
// while a real one rejects an attribute that it lacks. This also shows that the process is ready.
func (p *plain) learn(ctx context.Context, site *kit.Site, c *code, declaration *graph.Resource) (typeFacts, error) {
	name := declaration.TypeName()
	p.mu.Lock()
	if p.codeID != c.id {
		p.codeID, p.types = c.id, map[string]typeFacts{}
	}
	types := p.types
	known, isKnown := types[name]
	p.mu.Unlock()
	if isKnown {
		return known, nil
	}
	var facts typeFacts
	err := p.crew.consult(ctx, site, c, func(ctx context.Context, s *speaker) error {
		reply, err := s.ask(ctx, plainRequest{
			ref: declaration.Ref, params: `{"noop": true, "taut_type_probe": true}`, timeout: allowance(p.settings),
		})
		if err == nil && !reply.Error {
			return &unknownTypeError{name}
		}
		facts = readTypeFacts(site, s.place.modulepath, name)
		return err
	})
	if err != nil {
		return typeFacts{}, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	types[name] = facts
	return facts, nil
}

// readTypeFacts assumes the worst of a type whose source is not on the module path.
func readTypeFacts(site *kit.Site, modulepath []string, name string) typeFacts {
	if _, native := site.Catalog.Types.Native(graph.Capitalize(name)); native {
		return typeFacts{
			refreshes: name == "exec" || name == "service" || name == "package" || name == "ini_setting",
			remembers: name == "host" || name == "cron" || name == "sshkey" || name == "ssh_authorized_key",
		}
	}
	typeSource := readModules(modulepath, "lib/puppet/type/"+name+".rb")
	if typeSource == "" {
		return typeFacts{refreshes: true, remembers: true}
	}
	return typeFacts{
		refreshes: strings.Contains(typeSource, "refresh"),
		remembers: strings.Contains(readModules(modulepath, "lib/puppet/provider/"+name+"/*.rb"), "ParsedFile"),
	}
}

func readModules(modulepath []string, pattern string) string {
	var all strings.Builder
	for _, folder := range modulepath {
		paths, _ := filepath.Glob(filepath.Join(folder, "*", pattern))
		for _, path := range paths {
			text, _ := os.ReadFile(path)
			all.Write(text)
		}
	}
	return all.String()
}

func (p *plain) unit(site *kit.Site, c *code, declaration *graph.Resource, facts typeFacts) (resource.Unit, error) {
	if declaration.Ref.Type == "Tidy" || declaration.Ref.Type == "File" && isTrue(declaration, "recurse") {
		return resource.Unit{}, errors.New("the plain protocol does not report on the files that tidy and recurse cover; leave --sync-command out")
	}
	if declaration.Params.Has("audit") {
		return resource.Unit{}, errors.New("the plain protocol does not report what audit finds; leave --sync-command out")
	}
	attributes, err := encodeAttributes(declaration.Params)
	if err != nil {
		return resource.Unit{}, err
	}
	noop, err := declaration.Params.Bool("noop", site.Noop)
	if err != nil {
		return resource.Unit{}, err
	}
	m := managed{
		settings: p.settings, shared: p.shared, declaration: declaration,
		provider: declaration.Params.Text("provider"), paths: namedPaths(declaration),
	}
	r := &plainResource{
		watch: newWatch(m),
		crew:  p.crew, code: c, noop: noop, sensitive: declaration.Params.HasSensitive(), attributes: attributes,
		request: plainRequest{ref: declaration.Ref, timeout: timeout(p.settings, declaration), freshState: facts.remembers},
	}
	unit := resource.Unit{Resource: r, Traits: traits(declaration, namedPaths(declaration)), Identity: declaration.Ref.String(), Context: c.needs[declaration.Ref]}
	unit.Edits = edits(namedPaths(declaration))
	if facts.refreshes {
		unit.Resource = unrefreshable{r}
	}
	return unit, nil
}

// namedPaths includes a title that is a path, since the protocol cannot say which attribute it stands for.
func namedPaths(declaration *graph.Resource) (paths []string) {
	if declaration.Ref.Type == "Exec" || declaration.Ref.Type == "Service" {
		return nil
	}
	params := declaration.Params
	for _, text := range []string{params.Text("path"), params.Text("target"), params.Text("incl"), declaration.Ref.Title} {
		if filepath.IsAbs(text) {
			paths = append(paths, text)
		}
	}
	return paths
}
