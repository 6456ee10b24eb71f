package safefile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// ErrTorn says that an edit failed halfway, and that the old text could not be written back.
var ErrTorn = errors.New("it is left half written")

// Edit turns the file at the place from one text into another within its inode, so that hard links, bind
// mounts and open appenders see the result. It fails with ErrChanged unless the file holds the old text.
//
// After any error but ErrTorn the file holds the old text. A crash can tear it too, so the caller keeps
// a copy first, unless the edit only appends.
func (p *Place) Edit(old, next string) error {
	flags := unix.O_RDWR | unix.O_NOFOLLOW | unix.O_NOCTTY
	appends := strings.HasPrefix(next, old)
	if appends {
		flags |= unix.O_APPEND // Another appender's line is then never overwritten.
	}
	file, err := p.openHolding(old, flags)
	if err != nil {
		return p.fail("write", err)
	}
	defer file.Close()
	if appends {
		return p.fail("write", appendTo(file, next[len(old):]))
	}
	return p.fail("write", overwrite(file, old, next))
}

// openHolding opens the regular file at the place, if it has this text.
func (p *Place) openHolding(text string, flags int) (*os.File, error) {
	stat, err := p.Stat()
	switch {
	case IsMissing(err):
		return nil, ErrChanged
	case err != nil:
		return nil, err
	case stat.Mode&unix.S_IFMT != unix.S_IFREG:
		return nil, errNotRegular
	case stat.Nlink > 1 && p.admitsForeignHardLinks():
		return nil, errHardLink
	}
	fd, err := openAt(p.folder, p.name, flags, 0)
	if IsMissing(err) {
		return nil, ErrChanged
	} else if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), "")
	if err := p.confirm(file, &stat, text); err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}

// confirm checks that an open file is the one that was examined, has the text, and is still at the place.
func (p *Place) confirm(file *os.File, examined *unix.Stat_t, text string) error {
	var opened unix.Stat_t
	if err := unix.Fstat(int(file.Fd()), &opened); err != nil {
		return err
	} else if opened.Ino != examined.Ino || opened.Mode != examined.Mode {
		return ErrChanged
	}
	held, err := io.ReadAll(io.LimitReader(file, int64(len(text))+1))
	if err != nil {
		return err
	}
	current, err := p.Version()
	if err == nil && (string(held) != text || current != VersionOf(&opened)) {
		return ErrChanged
	}
	return err
}

func appendTo(file *os.File, text string) error {
	written, err := file.WriteString(text)
	if err == nil {
		err = file.Sync()
	}
	if err == nil || written == 0 {
		return err
	}
	end, undoErr := file.Seek(0, io.SeekCurrent)
	if undoErr == nil {
		undoErr = file.Truncate(end - int64(written))
	}
	return errors.Join(err, undoErr)
}

// overwrite writes from the first byte that differs. The file is never empty meanwhile.
func overwrite(file *os.File, old, next string) error {
	start := 0
	for start < min(len(old), len(next)) && old[start] == next[start] {
		start++
	}
	if growth := len(next) - len(old); growth > 0 {
		// Where room can be reserved, a full disk fails before any old text is touched.
		err := unix.Fallocate(int(file.Fd()), unix.FALLOC_FL_KEEP_SIZE, int64(len(old)), int64(growth))
		if errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) {
			return err
		}
	}
	if _, err := file.Seek(int64(start), io.SeekStart); err != nil {
		return err
	}
	written, err := file.WriteString(next[start:])
	if err == nil && len(next) < len(old) {
		err = file.Truncate(int64(len(next)))
	}
	if err != nil && written == 0 {
		return err
	}
	if err == nil {
		err = file.Sync() // A network file system reports a full disk only now.
	}
	if err == nil {
		return nil
	}
	_, undoErr := file.WriteAt([]byte(old[start:]), int64(start))
	if errors.Join(undoErr, file.Truncate(int64(len(old))), file.Sync()) != nil {
		return fmt.Errorf("%w: %s", ErrTorn, err.Error())
	}
	return err
}
