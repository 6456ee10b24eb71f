package authorizedkey

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/tautcm/taut/providers/internal/accounts"
)

// asUser does work, which must stay on its goroutine, with a user's rights. The kernel keeps credentials
// for each thread, so the rest of the process stays root.
func asUser(ctx context.Context, account accounts.User, work func() error) error {
	if os.Geteuid() != 0 || account.UID == 0 {
		return work()
	}
	groups, err := accounts.GroupIDs(ctx, account)
	if err != nil {
		return err
	}
	ownGroups, err := unix.Getgroups()
	if err != nil {
		return err
	}
	ownGID, done := os.Getegid(), make(chan error)
	go func() {
		runtime.LockOSThread()
		err := errors.Join(unix.Setgroups(groups), setEffective(unix.SYS_SETRESGID, account.GID), setEffective(unix.SYS_SETRESUID, account.UID))
		if err != nil {
			err = fmt.Errorf("cannot become the user %s: %w", account.Name, err)
		} else {
			err = work()
		}
		// A thread that cannot become root again stays locked, and so ends with the goroutine.
		if errors.Join(setEffective(unix.SYS_SETRESUID, 0), setEffective(unix.SYS_SETRESGID, ownGID), unix.Setgroups(ownGroups)) == nil {
			runtime.UnlockOSThread()
		}
		done <- err
	}()
	return <-done
}

// setEffective makes the bare system call, since the library's wrappers change every thread.
func setEffective(call uintptr, id int) error {
	const unchanged = ^uintptr(0)
	if _, _, errno := unix.RawSyscall(call, unchanged, uintptr(id), unchanged); errno != 0 {
		return errno
	}
	return nil
}
