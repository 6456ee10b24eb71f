// Package sources finds what the source attribute of a file or fragment names: a local path, a file in
// a module or a mount, or a web address.
//
// In the daemon, a source in a module is pinned as its resource is prepared, and is from then on read
// from the revision's own copy (pin.go). Any other local source is live (live.go).
package sources

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/tautcm/taut/internal/pinned"
	"github.com/tautcm/taut/internal/safefile"
	"github.com/tautcm/taut/internal/writers"
)

// A Source is one place where content may be.
type Source struct {
	// Name is the source as declared, less any credentials.
	Name string
	// Path is set if the source is on this machine, and URL if it is on the web.
	Path, URL string
	remote    *remote
	// In a module or a mount, links are followed whoever owns them. None may lead out of a mount.
	inModule bool
	mount    *mount
	// pin is set if the source is the revision's own.
	pin *pin
	// writers is nil if a source is read whoever is writing it.
	writers *writers.Memory
	// refusal fails the resource if the list is read as far as this source.
	refusal error
}

// Child is the source of one entry of the folder at s.
func (s Source) Child(name string) Source {
	s.Path = filepath.Join(s.Path, name)
	s.Name = s.Path
	return s
}

// A Found is a source that exists.
type Found struct {
	Source
	// Stat describes a local source. One on the web has only the mode of a regular file.
	Stat unix.Stat_t
	// Target is set for a link that was not followed.
	Target string
	// Offer is what the server says of a source on the web.
	Offer *Offer
	// Pinned is set if the source is the revision's own. Stat then has only what was pinned.
	Pinned *pinned.Entry
	follow bool
}

// Find returns nil if nothing is there. With follow, a link stands for what it leads to.
func (s Source) Find(ctx context.Context, follow bool) (*Found, error) {
	switch {
	case s.refusal != nil:
		return nil, s.refusal
	case s.URL != "":
		return s.findOnWeb(ctx)
	case s.Path == "":
		return nil, nil
	case s.pin != nil:
		return s.pin.find(s)
	}
	found := &Found{Source: s, follow: follow}
	err := found.at(func(place *safefile.Place) (err error) {
		if found.Stat, err = place.Stat(); err == nil && found.Stat.Mode&unix.S_IFMT == unix.S_IFLNK {
			found.Target, err = place.Readlink()
		}
		return err
	})
	if safefile.IsMissing(err) {
		return nil, s.mount.gone()
	} else if err != nil {
		return nil, err
	}
	return found, nil
}

// Open streams the content.
func (f *Found) Open(ctx context.Context) (io.ReadCloser, error) {
	switch {
	case f.URL != "":
		content, _, err := f.Download(ctx)
		return content, err
	case f.Pinned != nil && !f.Pinned.HasContent():
		return nil, fmt.Errorf("cannot open %s: it is not a regular file", f.Path)
	case f.Pinned != nil:
		return f.pin.store.Content(ctx, f.Pinned)
	}
	return f.openLive()
}

func (f *Found) openLive() (content *os.File, err error) {
	err = f.at(func(place *safefile.Place) (err error) {
		content, err = place.Open()
		return err
	})
	return content, err
}

// Names lists a folder.
func (f *Found) Names() (names []string, err error) {
	if f.Pinned != nil {
		return f.pin.names(f.Pinned)
	}
	err = f.at(func(place *safefile.Place) (err error) {
		names, err = place.Names()
		return err
	})
	return names, err
}

func (f *Found) at(use func(*safefile.Place) error) error {
	place, err := f.locate()
	if err != nil {
		return err
	}
	defer place.Close()
	if f.mount != nil {
		root, err := safefile.LocateTrusting(f.mount.folder, true)
		if err != nil {
			return err
		}
		root.Close()
		if !strings.HasPrefix(place.Path()+"/", strings.TrimSuffix(root.Path(), "/")+"/") {
			return fmt.Errorf("the source %s leads out of its mount, %s, through a link", f.Name, f.mount.folder)
		}
	}
	return use(place)
}

func (f *Found) locate() (*safefile.Place, error) {
	switch {
	case f.inModule:
		return safefile.LocateTrusting(f.Path, f.follow)
	case f.mount != nil:
		return safefile.LocateTrusting(f.Path, f.follow || f.Path == f.mount.folder)
	case f.follow:
		return safefile.Follow(f.Path)
	}
	return safefile.Locate(f.Path)
}

// A List holds sources in order of preference.
type List []Source

// First returns the best source that exists. One that cannot be read is an error, not a reason to go on.
func (l List) First(ctx context.Context, follow bool) (*Found, error) {
	for _, source := range l {
		if found, err := source.Find(ctx, follow); found != nil || err != nil {
			return found, err
		}
	}
	return nil, l.NoneExists()
}

// FirstAvailable is First, except that it goes on past a server that does not say whether it has its source,
// as Puppet does. If it finds a source after that, unanswered is the first such server's error.
func (l List) FirstAvailable(ctx context.Context, follow bool) (found *Found, unanswered, err error) {
	for _, source := range l {
		found, err := source.Find(ctx, follow)
		if _, isUnanswered := errors.AsType[unansweredError](err); isUnanswered {
			unanswered = cmp.Or(unanswered, err)
		} else if found != nil || err != nil {
			return found, unanswered, err
		}
	}
	return nil, nil, cmp.Or(unanswered, l.NoneExists())
}

// NoneExists is the error for a list of which no source exists.
func (l List) NoneExists() error {
	var tried []string
	for _, source := range l {
		if source.Path != "" && source.Path != source.Name {
			tried = append(tried, source.Name+" ("+source.Path+")")
		} else {
			tried = append(tried, source.Name)
		}
	}
	return errors.New("no source exists; tried " + strings.Join(tried, ", "))
}

// Paths lists where the local sources are, or would be.
func (l List) Paths() (paths []string) {
	for _, source := range l {
		if source.Path != "" {
			paths = append(paths, source.Path)
		}
	}
	return paths
}

// Fetches reports whether any source is on the web.
func (l List) Fetches() bool {
	for _, source := range l {
		if source.URL != "" {
			return true
		}
	}
	return false
}
