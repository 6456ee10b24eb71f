package safefile

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

const aclName = "system.posix_acl_access"

// inheritXattrs gives a draft the extended attributes of the file at its target, which may be open as old.
// The ACL is left out when a file is taken from a user, who could have granted themselves access through it.
func (d *draft) inheritXattrs(old *os.File, withACL bool) error {
	if old != nil {
		return copyXattrs(int(old.Fd()), d.fd, withACL)
	}
	from, err := openAt(d.target.folder, d.target.name, readFlags, 0)
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.EACCES) {
		return nil
	} else if err != nil {
		return err
	}
	defer unix.Close(from)
	return copyXattrs(from, d.fd, withACL)
}

func copyXattrs(from, to int, withACL bool) error {
	names, err := sized(func(buffer []byte) (int, error) { return unix.Flistxattr(from, buffer) })
	if errors.Is(err, unix.EOPNOTSUPP) {
		return nil
	} else if err != nil {
		return err
	}
	// The folder's default ACL must not widen access to a file that did not have it.
	if _, err := unix.Fgetxattr(to, aclName, nil); err == nil {
		_ = unix.Fremovexattr(to, aclName)
	}
	for name := range strings.SplitSeq(string(names), "\x00") {
		// IMA and EVM attributes vouch for the old content.
		if name == "" || name == "security.ima" || name == "security.evm" || name == aclName && !withACL {
			continue
		}
		value, err := sized(func(buffer []byte) (int, error) { return unix.Fgetxattr(from, name, buffer) })
		if err == nil {
			err = unix.Fsetxattr(to, name, value, 0)
		}
		if name == labelName {
			continue // The policy may no longer have the old file's context, and then the kernel's choice stands.
		}
		if err != nil && !errors.Is(err, unix.ENODATA) && !errors.Is(err, unix.EOPNOTSUPP) {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// sized makes a call that reports the room it needs when given none.
func sized(call func(buffer []byte) (int, error)) ([]byte, error) {
	size, err := call(nil)
	if err != nil || size == 0 {
		return nil, err
	}
	buffer := make([]byte, size)
	if size, err = call(buffer); err != nil {
		return nil, err
	}
	return buffer[:size], nil
}
