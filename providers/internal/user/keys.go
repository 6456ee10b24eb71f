package user

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/accounts"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/resource"
)

// readKeyFiles lists the files of purge_ssh_keys. Those in the home folder are relative.
func readKeyFiles(params graph.Params) ([]string, error) {
	if on, err := kit.Flag(params, "purge_ssh_keys", false); on {
		return []string{".ssh/authorized_keys"}, nil
	} else if err == nil {
		return nil, nil
	}
	files := params.Texts("purge_ssh_keys")
	for i, file := range files {
		switch first, rest, hasSlash := strings.Cut(file, "/"); {
		case filepath.IsAbs(file):
		case (first == "~" || first == "%h") && hasSlash:
			files[i] = strings.TrimLeft(rest, "/")
		default:
			return nil, fmt.Errorf("purge_ssh_keys must be true, false, or paths that start with /, ~/ or %%h/, not %q", file)
		}
	}
	return files, nil
}

// locate places the key files, of which an account that does not exist has none.
func (u *user) locate(ctx context.Context, files []string) []string {
	account, err := accounts.UserNamed(ctx, u.name)
	if err != nil {
		return nil
	}
	if declared := u.wanted["home"]; declared != nil {
		account.Home = declared[0]
	}
	var paths []string
	for _, file := range files {
		if !filepath.IsAbs(file) {
			file = filepath.Join(account.Home, file)
		}
		if filepath.IsAbs(file) {
			paths = append(paths, file)
		}
	}
	return paths
}

// A purgingUser is an account together with the purge of its key files.
type purgingUser struct {
	kit.Watches
	account *user
	keys    resource.Resource
	// strays are the purges that the last Check found.
	strays []resource.Change
}

func (p *purgingUser) Check(ctx context.Context, scope resource.Scope) ([]resource.Change, error) {
	changes, err := p.account.Check(ctx, scope)
	if err != nil {
		return nil, err
	}
	purges, err := p.keys.Check(ctx, scope)
	p.strays = purges
	if err != nil && len(changes) == 0 {
		return nil, err // Otherwise the account's changes may be the cure, and Apply looks again.
	}
	return append(changes, purges...), nil
}

func (p *purgingUser) Apply(ctx context.Context, changes []resource.Change) (made []resource.Change, err error) {
	own := slices.DeleteFunc(slices.Clone(changes), func(c resource.Change) bool { return c.Subject != "" })
	if len(own) > 0 {
		made, err = p.account.Apply(ctx, own)
	}
	purges, purgeErr := p.keys.Check(ctx, resource.Everything)
	purges = slices.DeleteFunc(purges, func(purge resource.Change) bool {
		// An account that has just been made may have found a home with keys in it.
		cameWithAccount := len(own) > 0 && !hasSubject(p.strays, purge.Subject)
		return !cameWithAccount && !hasSubject(changes, purge.Subject)
	})
	if len(purges) > 0 {
		purges, purgeErr = p.keys.Apply(ctx, purges)
	}
	return append(made, purges...), errors.Join(err, purgeErr)
}

func hasSubject(changes []resource.Change, subject string) bool {
	return slices.ContainsFunc(changes, func(change resource.Change) bool { return change.Subject == subject })
}
