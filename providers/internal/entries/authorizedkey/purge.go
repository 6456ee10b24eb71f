package authorizedkey

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/entries"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/resource"
)

// A Purger makes the resources behind purge_ssh_keys for one catalog.
type Purger struct {
	// Context belongs in that of each unit that purges.
	Context string

	kind *entries.Kind[*entries.Table]
	// claims holds the declared keys by their comment.
	claims map[string][]claim
}

// A claim is a declaration's hold on one line that has its name as a comment.
type claim struct {
	// file is zero if the declaration does not say plainly which it means.
	file keyFile
	key  string
}

// NewPurger notes the keys that the site declares.
func NewPurger(settings kit.Settings, site *kit.Site) *Purger {
	claims, described := map[string][]claim{}, map[string]bool{}
	for _, declaration := range site.OfType(typeName) {
		params := declaration.Params
		firstLine, _, _ := strings.Cut(strings.TrimSpace(declaration.Name()), "\n")
		name, c := strings.TrimSpace(firstLine), claim{key: entries.Scalar(params, "key")}
		isPlain := entries.Native(params, "parsed", "user", "target") == nil && params.Has("user") &&
			!graph.HasDeferred(params.Get("user")) && !graph.HasDeferred(params.Get("target"))
		if file, err := readKeyFile(params); err == nil && isPlain {
			c.file = file
		}
		claims[name] = append(claims[name], c)
		described[fmt.Sprintf("%q %#v", name, c)] = true
	}
	return &Purger{Context: entries.Digest(described), kind: newKind(settings), claims: claims}
}

// Purge returns a resource, which is also a resource.Watcher, that removes the other keys from a user's
// files. It asks for the files each time, since they may lie in a home that is made or moved.
func (p *Purger) Purge(user string, files func(context.Context) []string) *entries.Resource[*entries.Table] {
	return p.kind.Resource(func(ctx context.Context, session *entries.Session[*entries.Table]) ([]resource.Change, error) {
		paths := files(ctx)
		for _, path := range paths {
			if _, err := session.Open(ctx, keyFile{user, path, true}); err != nil {
				return nil, err
			}
		}
		var changes []resource.Change
		for _, path := range paths {
			file := keyFile{user, path, true}
			opened, _ := session.Open(ctx, file) // It is open.
			changes = append(changes, entries.PurgeBut(opened, typeName, func(name string, lines [][]string) int {
				return p.claimed(ctx, file, name, lines)
			})...)
		}
		return changes, nil
	}, files)
}

// claimed picks, of a file's keys with one comment, the one that a declaration manages. It gives -1 for none.
func (p *Purger) claimed(ctx context.Context, file keyFile, name string, lines [][]string) int {
	at := slices.IndexFunc(p.claims[name], func(c claim) bool { return c.reaches(ctx, file) })
	if at < 0 {
		return -1
	}
	for i, fields := range slices.Backward(lines) {
		if fields[keyColumn] == p.claims[name][at].key {
			return i
		}
	}
	return len(lines) - 1 // The declaration corrects or removes this one.
}

// reaches reports whether the declaration manages its key in a file, or may take it from there.
func (c claim) reaches(ctx context.Context, file keyFile) bool {
	switch {
	case c.file == keyFile{}, c.file.path == file.path:
		return true
	case c.file.user == file.user && (c.key == "" || c.file.path == "" && strings.HasSuffix(file.path, "/"+usualFile)):
		return true // The user's home may be about to move.
	}
	account, err := c.file.account(ctx)
	if err != nil && c.file.path == "" {
		return false
	}
	declared, declaredErr := os.Stat(c.file.of(account).Path)
	purged, purgedErr := os.Stat(file.path)
	return declaredErr == nil && purgedErr == nil && os.SameFile(declared, purged)
}
