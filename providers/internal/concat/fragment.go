package concat

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/pinned"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/internal/sources"
)

type fragment struct {
	name, order string
	content     string
	sources     sources.List
	sensitive   bool
	// origin is nil unless another node is behind the fragment, and unproven says that it is new or changed.
	origin   *graph.Origin
	unproven bool
	// accompanied is true if its export brings other work, which may be what makes its source.
	accompanied bool
	// claimed is true if some file joins the fragment.
	claimed bool
	err     error
}

func parseFragment(declaration *graph.Resource, resolver *sources.Resolver) *fragment {
	params := declaration.Params
	f := &fragment{name: declaration.Name(), order: "10", content: params.Text("content"), sensitive: params.HasSensitive()}
	if params.Has("order") {
		f.order = params.Text("order")
	}
	_, contentIsText := graph.Unwrap(params.Get("content")).(graph.String)
	switch {
	case !params.Has("target") && !params.Has("tag"):
		f.err = errors.New("a fragment needs a target or a tag")
	case params.Has("content") == params.Has("source"):
		f.err = errors.New("a fragment needs either content or a source, and not both")
	case params.Has("content") && !contentIsText:
		f.err = errors.New("content must be a string")
	case strings.ContainsAny(f.order, "/:\n"):
		f.err = fmt.Errorf("order may hold no slash, colon or line break, but is %q", f.order)
	default:
		f.sources, f.err = resolver.Resolve(params.Texts("source"))
	}
	return f
}

func (f *fragment) isUnsupported() bool {
	_, unsupported := errors.AsType[*kit.UnsupportedError](f.err)
	return unsupported
}

// A pool holds all of a catalog's fragments.
type pool struct {
	byDeclaration   map[*graph.Resource]*fragment
	byTarget, byTag map[string][]*fragment
	// anyTagJoins is true since concat 10, where a file with a list of tags joins the fragments of each.
	anyTagJoins bool
}

func gather(site *kit.Site, resolver *sources.Resolver) *pool {
	p := &pool{
		byDeclaration: map[*graph.Resource]*fragment{},
		byTarget:      map[string][]*fragment{},
		byTag:         map[string][]*fragment{},
		anyTagJoins:   site.Catalog.Types.AtLeast("Concat_file", "10.0.0"),
	}
	works := exportsThatWork(site)
	for _, declaration := range site.OfType("Concat_fragment") {
		if site.IsContainer(declaration) { // a defined type has taken the name
			continue
		}
		f := parseFragment(declaration, resolver)
		f.origin, f.unproven = declaration.Origin, site.Unproven[declaration.Origin]
		if f.origin != nil {
			f.sources = f.sources.Anonymous()
		}
		f.accompanied = works[f.origin]
		p.byDeclaration[declaration] = f
		if target := declaration.Params.Text("target"); target != "" {
			p.byTarget[target] = append(p.byTarget[target], f)
		}
		if tag := declaration.Params.Text("tag"); tag != "" {
			p.byTag[tag] = append(p.byTag[tag], f)
		}
	}
	for _, declaration := range site.OfType("Concat_file") {
		for _, f := range p.of(declaration) {
			f.claimed = true
		}
	}
	return p
}

// pin has the fragments that are joined take module files from the revision.
func (p *pool) pin(ctx context.Context, resolver *sources.Resolver) {
	for _, f := range p.byDeclaration {
		if f.claimed && f.err == nil {
			f.sources, f.err = resolver.Pin(ctx, f.sources, sources.Use{Want: pinned.Follow | pinned.Content})
		}
	}
}

// of lists the fragments of a file, by name.
func (p *pool) of(file *graph.Resource) []*fragment {
	fragments := slices.Concat(p.byTarget[file.Name()], p.byTarget[file.Ref.Title], p.byTag[file.Params.Text("tag")])
	if p.anyTagJoins {
		for _, tag := range file.Params.Texts("tag") {
			fragments = append(fragments, p.byTag[tag]...)
		}
	}
	slices.SortFunc(fragments, func(a, b *fragment) int { return cmp.Compare(a.name, b.name) })
	return slices.Compact(fragments)
}

// compareAlpha sorts by order and then by name. The module joins the two with three underscores and
// splits them at the first two, which shows when an order has underscores of its own.
func compareAlpha(a, b *fragment) int {
	orderA, nameA, _ := strings.Cut(a.order+"___"+a.name, "__")
	orderB, nameB, _ := strings.Cut(b.order+"___"+b.name, "__")
	return cmp.Or(cmp.Compare(orderA, orderB), cmp.Compare(nameA, nameB))
}

// compareNumeric sorts orders, and then names, as numbers where they are. Numbers come before words.
func compareNumeric(a, b *fragment) int {
	return cmp.Or(compareNumerals(a.order, b.order), compareNumerals(a.name, b.name))
}

func compareNumerals(a, b string) int {
	isNumber := func(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }
	switch numberA, numberB := isNumber(a), isNumber(b); {
	case numberA && numberB:
		a, b = strings.TrimLeft(a, "0"), strings.TrimLeft(b, "0")
		return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
	case numberA:
		return -1
	case numberB:
		return 1
	}
	return cmp.Compare(a, b)
}
