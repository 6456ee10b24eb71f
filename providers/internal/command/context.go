package command

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/tautcm/taut/providers/internal/accounts"
)

// systemPath is where the system's own tools are, whatever PATH we were started with.
const systemPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// Installed reports whether a Command would find the program.
func Installed(name string) bool {
	_, err := locate(name, "", os.Environ())
	return err == nil
}

// IsExecutable reports whether path is a file that someone may run.
func IsExecutable(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

func locate(name, dir string, env []string) (string, error) {
	if strings.Contains(name, "/") {
		return name, nil
	}
	searchPath := systemPath
	for _, setting := range env {
		if own, ok := strings.CutPrefix(setting, "PATH="); ok {
			searchPath = own + ":" + systemPath
		}
	}
	for _, folder := range filepath.SplitList(searchPath) {
		if !filepath.IsAbs(folder) {
			folder = filepath.Join(dir, folder)
		}
		// A relative folder counts only inside a working folder that was asked for.
		if program := filepath.Join(folder, name); filepath.IsAbs(program) && IsExecutable(program) {
			return program, nil
		}
	}
	return "", fmt.Errorf("the program %s is not installed, or not on the PATH", name)
}

func environment(edits []string) []string {
	env := os.Environ()
	// A child that inherited NOTIFY_SOCKET could speak to systemd in our name.
	for _, edit := range append([]string{"NOTIFY_SOCKET"}, edits...) {
		name, _, sets := strings.Cut(edit, "=")
		env = slices.DeleteFunc(env, func(setting string) bool { return strings.HasPrefix(setting, name+"=") })
		if sets {
			env = append(env, edit)
		}
	}
	return env
}

// credential is nil if the command runs as we do.
func (c Command) credential(ctx context.Context) (*syscall.Credential, error) {
	if c.User == "" && c.Group == "" {
		return nil, nil
	}
	ours := syscall.Credential{Uid: uint32(os.Geteuid()), Gid: uint32(os.Getegid()), NoSetGroups: true}
	wanted := ours
	if c.User != "" {
		user, err := accounts.LookupUser(ctx, c.User)
		if err != nil {
			return nil, err
		}
		gids, err := accounts.GroupIDs(ctx, user)
		if err != nil {
			return nil, err
		}
		wanted = syscall.Credential{Uid: uint32(user.UID), Gid: uint32(user.GID)}
		for _, gid := range gids {
			wanted.Groups = append(wanted.Groups, uint32(gid))
		}
	}
	if c.Group != "" {
		gid, err := accounts.GID(ctx, c.Group)
		if err != nil {
			return nil, err
		}
		wanted.Gid = uint32(gid)
	}
	switch {
	case ours.Uid == 0:
		return &wanted, nil
	case wanted.Uid == ours.Uid && (c.Group == "" || wanted.Gid == ours.Gid):
		return nil, nil
	}
	return nil, errors.New("only root can run a command as another user or group")
}

// start enters the working folder before giving up root, as Puppet does, so that it may be one that the
// user could not enter. Go does the reverse, so the child inherits the folder from a thread of its own.
func start(cmd *exec.Cmd) error {
	if cmd.Dir == "" || cmd.SysProcAttr.Credential == nil {
		return cmd.Start()
	}
	started := make(chan error)
	go func() {
		runtime.LockOSThread() // Never unlocked, so the thread ends with this goroutine.
		if syscall.Unshare(syscall.CLONE_FS) == nil && syscall.Chdir(cmd.Dir) == nil {
			cmd.Dir = ""
		}
		started <- cmd.Start()
	}()
	return <-started
}
