package selinux

import (
	"errors"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/tautcm/taut/internal/safefile"
)

// contextQuery answers a context that is written to it with its canonical form, or with EINVAL.
const contextQuery = "/sys/fs/selinux/context"

// Canonical returns a label as the kernel would report it: with a type in place of its alias, and a range in its
// shortest form. It also says whether the loaded policy allows the label. If the kernel cannot be asked, the
// label is taken as it is.
func Canonical(label safefile.Label) (canonical safefile.Label, isValid bool) {
	query, err := unix.Open(contextQuery, unix.O_RDWR|unix.O_CLOEXEC|unix.O_NOCTTY, 0)
	if err != nil {
		return label, true
	}
	defer unix.Close(query)
	if _, err := unix.Write(query, []byte(label.String()+"\x00")); err != nil {
		return label, !errors.Is(err, unix.EINVAL)
	}
	answer := make([]byte, os.Getpagesize())
	size, err := unix.Read(query, answer)
	if err != nil {
		return label, true
	}
	return safefile.ParseLabel(strings.TrimSuffix(string(answer[:size]), "\x00")), true
}

// LoadedDefault is Default in its canonical form, as matchpathcon(3) gives it. A default that the loaded policy
// does not allow is an error: a privileged process could set it, and confined programs would lose the file.
// The kernel is not asked about the label that the file has now.
func (p Policy) LoadedDefault(path string, fileType uint32, current safefile.Label) (safefile.Label, error) {
	label, err := p.Default(path, fileType)
	if err != nil || label == (safefile.Label{}) || label == current {
		return label, err
	}
	canonical, isValid := Canonical(label)
	if !isValid {
		return safefile.Label{}, errors.New("the loaded policy does not allow " + label.String())
	}
	return canonical, nil
}
