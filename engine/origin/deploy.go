package origin

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tautcm/taut/internal/statefile"
)

// The marker is there from the start of a deploy until one succeeds. A deploy that is running also holds the
// lock, which the kernel takes from one that is killed.
type marker struct {
	Version int `json:"version"`
	// Program goes without its arguments, which may hold secrets.
	Program   string    `json:"program"`
	StartedAt time.Time `json:"started_at"`
	Failure   string    `json:"failure,omitempty"`
}

const (
	markerVersion = 1
	// lockPoll is how often a deploy that waits for another looks again.
	lockPoll = 50 * time.Millisecond
)

// DeployMarker is the path that changes when `taut deploy` starts or ends.
func DeployMarker(vardir string) string { return filepath.Join(vardir, "deploying") }

func deployLock(vardir string) string { return DeployMarker(vardir) + ".lock" }

// Deploy runs a command that changes the code, after any other Deploy in the same vardir. Unfinished gives a Wait
// while it runs and, if it fails or is killed, until a later one succeeds. No daemon need be running.
// The end of ctx sends the command SIGTERM. If it fails, the error wraps its *exec.ExitError.
func Deploy(ctx context.Context, vardir string, command *exec.Cmd) error {
	lock, err := awaitLock(ctx, vardir)
	if err != nil {
		return fmt.Errorf("cannot mark a deploy in %s: %w", vardir, err)
	}
	defer lock.Close()
	path := DeployMarker(vardir)
	followsFailure := exists(path)
	mark := marker{Version: markerVersion, Program: command.Args[0], StartedAt: time.Now()}
	if err := statefile.Write(path, mark, nil); err != nil {
		return fmt.Errorf("cannot mark a deploy in %s: %w", vardir, err)
	}
	err = command.Start()
	if err != nil && !followsFailure {
		// A command that never ran has left nothing half done.
		return errors.Join(err, os.Remove(path))
	}
	if err == nil {
		stop := context.AfterFunc(ctx, func() { _ = command.Process.Signal(syscall.SIGTERM) })
		err = command.Wait()
		if !stop() && err == nil {
			// It may well exit with 0 when it is asked to stop halfway.
			err = context.Cause(ctx)
		}
	}
	if err == nil {
		return os.Remove(path)
	}
	mark.Failure = err.Error()
	return errors.Join(fmt.Errorf("%s failed: %w", mark.Program, err), statefile.Write(path, mark, nil))
}

// ForgetFailedDeploy ends the wait after a deploy that failed. It leaves one that is running alone.
func ForgetFailedDeploy(vardir string) error {
	if !exists(DeployMarker(vardir)) {
		return nil
	}
	lock, err := tryLock(vardir)
	if lock == nil {
		return err
	}
	defer lock.Close()
	if err := os.Remove(DeployMarker(vardir)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func markedDeploy(vardir string) *Wait {
	path := DeployMarker(vardir)
	if !exists(path) {
		return nil
	}
	// The lock is taken before the marker is written and outlasts it, so a marker that was read between
	// two looks at a free lock is that of a deploy which has ended badly.
	wasRunning := isLocked(vardir)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	mark := marker{Program: "its command"}
	_, _ = statefile.Decode(path, data, markerVersion, &mark) // it counts, whatever it holds
	if mark.Failure == "" && (wasRunning || isLocked(vardir)) {
		return &Wait{Reason: "taut deploy is running " + mark.Program}
	}
	outcome := "was killed while it ran " + mark.Program
	if mark.Failure != "" {
		outcome = fmt.Sprintf("ran %s, which failed (%s)", mark.Program, mark.Failure)
	}
	return &Wait{Reason: "taut deploy " + outcome + "; deploy again", Stale: true, Lasting: true}
}

func awaitLock(ctx context.Context, vardir string) (*os.File, error) {
	if err := os.MkdirAll(vardir, 0o700); err != nil {
		return nil, err
	}
	for {
		if lock, err := tryLock(vardir); lock != nil || err != nil {
			return lock, err
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(lockPoll):
		}
	}
}

// tryLock returns nil if another has the lock. Unlike flock's, this kind can be asked about without being taken.
func tryLock(vardir string) (*os.File, error) {
	file, err := os.OpenFile(deployLock(vardir), os.O_RDWR|os.O_CREATE|syscall.O_NOFOLLOW, 0o600)
	if err != nil {
		return nil, err
	}
	if err = unix.FcntlFlock(file.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_WRLCK}); err == nil {
		return file, nil
	}
	file.Close()
	if errors.Is(err, unix.EAGAIN) {
		return nil, nil
	}
	return nil, err
}

func isLocked(vardir string) bool {
	file, err := os.Open(deployLock(vardir))
	if err != nil {
		return false
	}
	defer file.Close()
	lock := unix.Flock_t{Type: unix.F_RDLCK}
	return unix.FcntlFlock(file.Fd(), unix.F_OFD_GETLK, &lock) == nil && lock.Type != unix.F_UNLCK
}
