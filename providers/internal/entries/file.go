package entries

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/tautcm/taut/internal/safefile"
)

// A File is a Store on disk.
type File struct {
	Path string
	// NewMode is given to the file if it has to be made. With none, it must exist.
	NewMode int
}

// Read implements Store.
func (f File) Read(context.Context) (string, error) {
	data, err := safefile.ReadFile(f.Path)
	return string(data), err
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
	err = place.Replace(strings.NewReader(update.New), safefile.Options{
		Access: access,
		IfNew:  &safefile.Access{UID: safefile.Keep, GID: safefile.Keep, Mode: f.NewMode},
		Validate: func(draft string) error {
			// Syncing first leaves next to no time between the last look and the rename.
			if file, err := os.Open(draft); err == nil {
				_ = file.Sync() // Replace syncs again, and reports a failure.
				file.Close()
			}
			return f.unchanged(place, update)
		},
	})
	// A bind mount, as /etc/hosts is in a container, cannot be replaced, nor can a user's file in root's folder.
	if errors.Is(err, unix.EBUSY) || errors.Is(err, unix.EACCES) || errors.Is(err, unix.EROFS) {
		if _, statErr := place.Stat(); statErr == nil {
			return f.overwrite(place, update, access)
		}
	}
	return err
}

func (f File) unchanged(place *safefile.Place, update Update) error {
	var text strings.Builder
	file, err := place.Open()
	switch {
	case err == nil:
		defer file.Close()
		if update.Patient && beingWritten(file) {
			return fmt.Errorf("%s: %w", f.Path, ErrOvertaken)
		}
		if _, err := file.WriteTo(&text); err != nil {
			return err
		}
	case !safefile.IsMissing(err):
		return err
	case f.NewMode == 0:
		return fmt.Errorf("%s does not exist; have a file resource make it first", f.Path)
	}
	if text.String() != update.Old {
		return fmt.Errorf("%s: %w", f.Path, ErrOvertaken)
	}
	return nil
}

// beingWritten reports whether any process has the file open for writing, which is when the kernel
// refuses a read lease. The rest of what such a process writes would go to the file that was replaced.
func beingWritten(file *os.File) bool {
	_, err := unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_RDLCK)
	if err == nil {
		_, _ = unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_UNLCK) // Closing releases it too.
	}
	return errors.Is(err, unix.EAGAIN)
}

func (f File) overwrite(place *safefile.Place, update Update, access *safefile.Access) error {
	if err := f.unchanged(place, update); err != nil {
		return err
	}
	file, err := os.OpenFile(place.Path(), os.O_WRONLY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	// Growing the file first means that a full disk fails before any old text is touched.
	if len(update.New) > len(update.Old) {
		if _, err := file.WriteAt([]byte(update.New[len(update.Old):]), int64(len(update.Old))); err != nil {
			return errors.Join(err, file.Truncate(int64(len(update.Old))))
		}
	}
	if _, err := file.WriteString(update.New); err != nil {
		return err
	}
	if err := errors.Join(file.Truncate(int64(len(update.New))), file.Sync()); err != nil || access == nil {
		return err
	}
	return place.SetAccess(*access)
}

func (f File) String() string { return f.Path }
