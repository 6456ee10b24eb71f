package cron

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/tautcm/taut/internal/safefile"
	"github.com/tautcm/taut/providers/internal/accounts"
)

// The folders in which crontab(1) may keep its tables. Which one is settled when it is compiled, and it does not say.
const (
	debianSpool = "/var/spool/cron/crontabs" // Also busybox's.
	suseSpool   = "/var/spool/cron/tabs"
	redHatSpool = "/var/spool/cron"
)

var spools = []string{debianSpool, suseSpool, redHatSpool}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func isDebian() bool { return exists("/etc/debian_version") }

// spool is the folder that this machine most likely uses, or will once cron is installed.
func spool() string {
	switch {
	case isDebian():
		return debianSpool
	case exists(suseSpool):
		return suseSpool
	case exists(debianSpool) && !exists("/etc/redhat-release"):
		return debianSpool
	}
	return redHatSpool
}

// purgeable lists the crontabs that Puppet's purge would read: the caller's own, and those in the folder where
// Puppet expects them. On SUSE that folder has none, and sites rely on their users' jobs being left alone.
func purgeable(ctx context.Context) ([]userTab, error) {
	folder := redHatSpool
	if isDebian() {
		folder = debianSpool
	}
	files, err := os.ReadDir(folder)
	if err != nil && !safefile.IsMissing(err) && !errors.Is(err, fs.ErrPermission) {
		return nil, err
	}
	users := []userTab{userTab(accounts.UserName(ctx, os.Geteuid()))}
	for _, file := range files {
		info, err := os.Stat(filepath.Join(folder, file.Name()))
		if err != nil || !info.Mode().IsRegular() {
			continue
		}
		// The folder also has temporary files, and the tables of users who are gone, which cron does not run.
		account, err := accounts.UserNamed(ctx, file.Name())
		if err != nil && !errors.Is(err, accounts.ErrUnknown) {
			return nil, err
		}
		if account.Name == file.Name() {
			users = append(users, userTab(account.Name))
		}
	}
	slices.Sort(users)
	return slices.Compact(users), nil
}
