package entries

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tautcm/taut/internal/safefile"
	"github.com/tautcm/taut/internal/writers"
	"github.com/tautcm/taut/providers/resource"
)

// A File is a Store on disk. As in Puppet it is edited in place, and so keeps its inode, owner and group.
type File struct {
	Path string
	// NewMode is given to the file if it has to be made. With none, it must exist.
	NewMode int
	// KeepsLabel is set for the types whose edits, in Puppet, do not give the file its default SELinux context.
	KeepsLabel bool
}

// Read implements Store.
func (f File) Read(context.Context) (Snapshot, error) {
	place, err := safefile.Follow(f.Path)
	if err != nil {
		return Snapshot{}, err
	}
	defer place.Close()
	defer place.Lock()() // An edit of our own is not to be read halfway.
	file, err := place.Open()
	if err != nil {
		return Snapshot{}, err
	}
	defer file.Close()
	snapshot := Snapshot{Path: place.Path()}
	if err := unix.Fstat(int(file.Fd()), &snapshot.Stat); err != nil {
		return Snapshot{}, err
	}
	data, err := io.ReadAll(file)
	snapshot.Text = string(data)
	return snapshot, err
}

// Write implements Store.
func (f File) Write(_ context.Context, update Update) error { return f.WriteWith(update, nil) }

// WriteWith is Write that also sets the file's owner and mode.
func (f File) WriteWith(update Update, access *safefile.Access) error {
	place, err := safefile.Follow(f.Path)
	if err != nil {
		return err
	}
	defer place.Close()
	defer place.Lock()()
	access = f.withDefaultLabel(place, update, access)
	if update.Missing {
		err = f.create(place, update, access)
	} else {
		err = edit(place, update, access)
	}
	if errors.Is(err, safefile.ErrChanged) {
		return fmt.Errorf("%s: %w", f.Path, resource.ErrOvertaken)
	}
	return err
}

func (f File) create(place *safefile.Place, update Update, access *safefile.Access) error {
	if f.NewMode == 0 {
		return fmt.Errorf("%s does not exist; have a file resource make it first", f.Path)
	}
	options := safefile.Options{Access: access, IfNew: update.LastAccess, Durable: true}
	if options.IfNew == nil {
		options.IfNew = &safefile.Access{UID: safefile.Keep, GID: safefile.Keep, Mode: f.NewMode}
	}
	place.Expect(safefile.Version{})
	return place.Replace(strings.NewReader(update.New), options)
}

func edit(place *safefile.Place, update Update, access *safefile.Access) error {
	err := place.Edit(update.Old.Text, update.New)
	if errors.Is(err, unix.EACCES) {
		// A read-only file can still be replaced by whoever may write to its folder.
		place.Expect(safefile.VersionOf(&update.Old.Stat))
		return place.Replace(strings.NewReader(update.New), safefile.Options{Access: access})
	}
	if err != nil || access == nil {
		return err
	}
	return place.SetAccess(*access)
}

func (f File) String() string { return f.Path }

// closingTime is how long a writer that has only just written is given to close the file.
const closingTime = 20 * time.Millisecond

// isBeingWritten reports whether another program has the file open for writing.
func (s *Snapshot) isBeingWritten() bool {
	if s.Path == "" {
		return false
	}
	place, err := safefile.Locate(s.Path)
	if err != nil {
		return false
	}
	defer place.Close()
	defer place.Lock()()
	file, err := place.Open()
	if err != nil {
		return false
	}
	defer file.Close()
	return writers.Outlast(file, time.Now().Add(closingTime-s.age()))
}

// age is how long ago the file last changed.
func (s *Snapshot) age() time.Duration { return max(0, time.Since(time.Unix(s.Stat.Ctim.Unix()))) }
