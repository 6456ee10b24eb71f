package authorizedkey

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/tautcm/taut/internal/safefile"
	"github.com/tautcm/taut/providers/internal/accounts"
	"github.com/tautcm/taut/providers/internal/entries"
)

// A keyFile is a user's authorized_keys. It is usually in a folder that the user controls, so it is
// read and written with that user's rights: a link there then leads only where the user could go.
type keyFile struct {
	user string
	// path is empty for the usual place in the user's home.
	path   string
	asUser bool
}

const (
	fileMode  = 0o600
	usualFile = ".ssh/authorized_keys"
)

func (k keyFile) String() string { return cmp.Or(k.path, "~"+k.user+"/"+usualFile) }

func (k keyFile) of(account accounts.User) entries.File {
	return entries.File{Path: cmp.Or(k.path, filepath.Join(account.Home, usualFile)), NewMode: fileMode}
}

func (k keyFile) account(ctx context.Context) (accounts.User, error) {
	if k.user == "" {
		return accounts.User{}, fmt.Errorf("user is required to write %s, as its owner %w", k.path, accounts.ErrUnknown)
	}
	return accounts.LookupUser(ctx, k.user)
}

// located gives the file's path, or nothing if that depends on an account which does not exist.
func (k keyFile) located(ctx context.Context) []string {
	if account, err := k.account(ctx); err == nil || k.path != "" {
		return []string{k.of(account).Path}
	}
	return nil
}

func (k keyFile) watched(ctx context.Context) []string { return append(k.located(ctx), accountFile) }

func (k keyFile) Read(ctx context.Context) (snapshot entries.Snapshot, err error) {
	account, err := k.account(ctx)
	switch {
	case errors.Is(err, accounts.ErrUnknown) && k.path == "":
		return snapshot, fs.ErrNotExist
	case err != nil && !errors.Is(err, accounts.ErrUnknown):
		return snapshot, err
	}
	known, file := err == nil, k.of(account)
	// Root can read whatever no user's link leads to, and more cheaply.
	snapshot, err = file.Read(ctx)
	if _, untrusted := errors.AsType[*safefile.UntrustedLinkError](err); known && k.asUser && (untrusted || errors.Is(err, fs.ErrPermission)) {
		err = asUser(ctx, account, func() (err error) {
			snapshot, err = file.Read(ctx)
			return err
		})
	}
	return snapshot, err
}

func (k keyFile) Write(ctx context.Context, update entries.Update) error {
	account, err := k.account(ctx)
	if err != nil {
		return err
	}
	file := k.of(account)
	update.LastAccess = nil // A key file is always made as its user's, and private.
	if !k.asUser {
		if err := onlyWeCanWrite(filepath.Dir(file.Path)); err != nil {
			return fmt.Errorf("drop_privileges is false, but %w", err)
		}
		gid, err := accounts.GID(ctx, k.user)
		if err != nil {
			gid = safefile.Keep // No group has the user's name.
		}
		return file.WriteWith(update, &safefile.Access{UID: account.UID, GID: gid, Mode: fileMode})
	}
	err = asUser(ctx, account, func() error {
		if err := makeFolder(filepath.Dir(file.Path)); err != nil {
			return err
		}
		return file.WriteWith(update, &safefile.Access{UID: safefile.Keep, GID: safefile.Keep, Mode: fileMode})
	})
	if errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("as the user %s: %w; give the file to that user, or set drop_privileges => false", k.user, err)
	}
	return err
}

func makeFolder(path string) error {
	if _, err := os.Stat(path); !safefile.IsMissing(err) {
		return err
	}
	place, err := safefile.Locate(path)
	if err != nil {
		return err
	}
	defer place.Close()
	return place.Mkdir(safefile.Access{UID: safefile.Keep, GID: safefile.Keep, Mode: 0o700})
}

func onlyWeCanWrite(folder string) error {
	folder, err := filepath.EvalSymlinks(folder)
	for ; err == nil && folder != "/"; folder = filepath.Dir(folder) {
		var stat unix.Stat_t
		if err = unix.Stat(folder, &stat); err == nil && (int(stat.Uid) != os.Geteuid() || stat.Mode&0o022 != 0) {
			return fmt.Errorf("other users can change %s", folder)
		}
	}
	return err
}
