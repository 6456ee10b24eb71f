package file

import (
	"context"
	"fmt"
	"os"
	"strconv"

	"github.com/tautcm/taut/providers/internal/sources"
	"github.com/tautcm/taut/providers/resource"
)

// A goal is how one entry should be.
type goal struct {
	path    string
	ensure  kind
	content content
	target  string
	// lent is the source's ownership and mode, if they stand in for those that are not declared.
	lent *permissions
	// unanswered is the error of a better source, whose server did not say whether it exists.
	unanswered error
}

type permissions struct {
	owners, groups []string
	mode           mode
}

// rootGoal is the goal for the declared path itself. It comes with the source that was chosen, if any.
func (f *file) rootGoal(ctx context.Context, scope resource.Scope) (goal, *sources.Found, error) {
	g := goal{path: f.path, ensure: f.ensure, content: f.content, target: f.target}
	switch {
	case f.generated != nil:
		generated, err := f.generated.Text(ctx, scope)
		g.content = text(generated)
		return g, nil, err
	case f.checksumValue != "" && (g.content != nil || len(f.sources) > 0):
		// The checksum says all that a check needs, so a source is looked for only to be copied.
		g.content = &checksummed{spec: &f.spec, algorithm: f.checksum, sum: f.checksumValue}
		return g, nil, nil
	case len(f.sources) == 0:
		return g, nil, nil
	case scope == resource.Noticed && f.fetched != nil && len(f.sources) == 1:
		// A local event is no reason to ask the server again.
		g.ensure, g.content = regular, f.fetched
		return g, nil, nil
	}
	source, unanswered, err := f.sources.FirstAvailable(ctx, f.follow)
	if err == nil && f.recursion != nil {
		err = unanswered // A purge must not go by a stand-in.
	}
	if err == nil {
		g.unanswered = unanswered
		err = f.copyFrom(&g, source)
	}
	return g, source, err
}

// copyFrom makes a goal that of being like a source, whose kind overrides any ensure but absent.
func (f *file) copyFrom(g *goal, source *sources.Found) error {
	found := kindOf(source.Stat.Mode)
	switch {
	case g.ensure == absent:
		return nil
	case source.URL != "":
		f.fetched = f.renewDownload(source)
		g.ensure, g.content = regular, f.fetched
		return nil
	case found == regular:
		g.content = &copied{source: source, checksum: f.checksum}
	case found == link:
		g.target = source.Target
	case found != folder:
		return fmt.Errorf("the source %s is a %s, which cannot be copied", source.Name, found)
	}
	g.ensure = found
	if f.sourcePermissions != "ignore" {
		g.lent = &permissions{mode: octalMode(source.Stat.Mode)}
		if os.Geteuid() == 0 {
			g.lent.owners = []string{strconv.Itoa(int(source.Stat.Uid))}
			g.lent.groups = []string{strconv.Itoa(int(source.Stat.Gid))}
		}
	}
	return nil
}

// permissionsFor merges what is declared with what the source lends.
func (f *file) permissionsFor(g *goal, exists bool) permissions {
	p := permissions{f.owners, f.groups, f.mode}
	if g.lent == nil || exists && f.sourcePermissions == "use_when_creating" {
		return p
	}
	if p.owners == nil {
		p.owners = g.lent.owners
	}
	if p.groups == nil {
		p.groups = g.lent.groups
	}
	if p.mode == "" {
		p.mode = g.lent.mode
	}
	return p
}
