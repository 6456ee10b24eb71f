package sources

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/tautcm/taut/internal/pinned"
)

// A Use says what a resource reads of its sources, and so what is pinned.
type Use struct {
	Want pinned.Want
	// Depth is how many levels of a folder are read.
	Depth int
	// Skips, if set, leaves out an entry of a folder, given its path from the source down.
	Skips func(relative string) bool
	// All is true if the sources after the first that exists are read too.
	All bool
}

// Pin returns a list whose sources in modules are the revision's own, whatever happens on the disk later.
// It leaves out those that can then never be reached. With no revision, it returns the list as it is.
func (r *Resolver) Pin(ctx context.Context, list List, use Use) (List, error) {
	if r.files == nil || !slices.ContainsFunc(list, func(s Source) bool { return s.inModule }) {
		return list, nil
	}
	result := slices.Clone(list)
	for i := range result {
		source := &result[i]
		if !source.inModule {
			continue
		}
		entries, err := r.pinTree(ctx, source.Path, use)
		if r.isTooLate(err) {
			return list, nil
		} else if err != nil {
			return nil, err
		}
		source.pin = &pin{r.files.Store(), entries}
		if !use.All && !entries[0].IsMissing() {
			return result[:i+1], nil
		}
	}
	return result, nil
}

// isTooLate reports whether a path was not pinned because only a Deferred value names it. It is then read where it is.
func (r *Resolver) isTooLate(err error) bool {
	_, unpinned := errors.AsType[*pinned.UnpinnedError](err)
	return unpinned && r.late
}

func (r *Resolver) pinPath(ctx context.Context, path string, want pinned.Want) (*pinned.Entry, error) {
	if r.late {
		return r.files.Pinned(path, want)
	}
	return r.files.Pin(ctx, path, want)
}

// pinTree returns the entries of a path and of what is used beneath it, sorted, so that its own is first.
func (r *Resolver) pinTree(ctx context.Context, root string, use Use) (entries []*pinned.Entry, err error) {
	var visit func(relative string, depth int) error
	visit = func(relative string, depth int) error {
		want := use.Want
		if depth < use.Depth {
			want |= pinned.Names
		}
		entry, err := r.pinPath(ctx, filepath.Join(root, relative), want)
		if err != nil {
			return err
		}
		if entries = append(entries, entry); entry.Loops && depth > 0 {
			return nil
		}
		for _, name := range entry.Names {
			if child := filepath.Join(relative, name); use.Skips == nil || !use.Skips(child) {
				if err := visit(child, depth+1); err != nil {
					return err
				}
			}
		}
		return nil
	}
	err = visit("", 0)
	slices.SortFunc(entries, func(a, b *pinned.Entry) int { return cmp.Compare(a.Path, b.Path) })
	return entries, err
}

// A pin is what a revision holds of one source. It needs nothing else of that revision, and so serves
// any later one that has the same files.
type pin struct {
	store   *pinned.Store
	entries []*pinned.Entry
}

func (p *pin) find(s Source) (*Found, error) {
	i, held := slices.BinarySearchFunc(p.entries, s.Path, func(e *pinned.Entry, path string) int { return cmp.Compare(e.Path, path) })
	if !held || p.entries[i].IsMissing() {
		return nil, nil
	}
	entry := p.entries[i]
	if entry.Problem != "" {
		return nil, errors.New(entry.Problem)
	}
	stat := unix.Stat_t{
		Mode: entry.Mode, Uid: entry.UID, Gid: entry.GID, Size: entry.Size,
		Mtim: unix.Timespec{Sec: entry.Mtime}, Ctim: unix.Timespec{Sec: entry.Ctime},
	}
	return &Found{Source: s, Stat: stat, Target: entry.Target, Pinned: entry}, nil
}

func (p *pin) names(folder *pinned.Entry) ([]string, error) {
	if folder.Loops && folder != p.entries[0] {
		return nil, fmt.Errorf("%s leads back to a directory that holds it", folder.Path)
	}
	return folder.Names, nil
}

// Pinned lists all that is pinned of the sources.
func (l List) Pinned() (entries []*pinned.Entry) {
	for _, source := range l {
		if source.pin != nil {
			entries = append(entries, source.pin.entries...)
		}
	}
	return entries
}

// Live lists the Paths that are not pinned, and so must be watched.
func (l List) Live() (paths []string) {
	for _, source := range l {
		if source.Path != "" && source.pin == nil {
			paths = append(paths, source.Path)
		}
	}
	return paths
}
