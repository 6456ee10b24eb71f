package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/safefile"
	"github.com/tautcm/taut/providers/internal/kit"
)

// A backup is where replaced content goes: beside it under a suffix, or into a filebucket's folder.
type backup struct{ suffix, bucket string }

func (c *Catalog) parseBackup(value string) (backup, error) {
	switch {
	case value == "" || value == "false":
		return backup{}, nil
	case value == "true":
		return backup{suffix: ".puppet-bak"}, nil
	case strings.HasPrefix(value, "."):
		return backup{suffix: value}, nil
	}
	standard := filepath.Join(c.provider.settings.Vardir, "clientbucket")
	switch bucket := c.site.Find(graph.Ref{Type: "Filebucket", Title: value}); {
	case bucket == nil && value == "puppet":
		return backup{bucket: standard}, nil
	case bucket == nil:
		return backup{}, fmt.Errorf("backup names the filebucket %q, which is not declared; a suffix must start with a dot", value)
	case bucket.Params.Text("path") == "false":
		return backup{}, kit.Unsupported("a backup to the remote filebucket %q", value)
	default:
		return backup{bucket: cmp.Or(bucket.Params.Text("path"), standard)}, nil
	}
}

func (j *job) backUp(ctx context.Context) error {
	switch found := j.entry.kind; {
	case found != regular && found != folder && found != link:
		return nil
	case j.backup.suffix != "":
		return j.backUpBeside(ctx)
	case j.backup.bucket == "" || j.entry.real != j.entry.at || found == folder && j.recursion != nil:
		return nil
	}
	return j.backUpInBucket(ctx, j.entry, j.goal.path)
}

// backUpBeside copies the entry or, as in Puppet, what it leads to.
func (j *job) backUpBeside(ctx context.Context) error {
	place, err := safefile.Locate(j.entry.at.Path())
	original, err := examine(place, err, true)
	defer original.close()
	if err != nil || original.kind == absent {
		return err
	}
	place, err = safefile.Locate(j.entry.at.Path() + j.backup.suffix)
	previous, err := examine(place, err, false)
	defer previous.close()
	switch {
	case err != nil || previous.at == nil:
		return cmp.Or(err, previous.unreachable)
	case previous.kind == folder:
		return fmt.Errorf("the directory %s is in the way", place.Path())
	case original.kind == folder:
		if err := place.Remove(); err != nil {
			return err
		}
	}
	return copyEntry(ctx, original, place)
}

func copyEntry(ctx context.Context, from *entry, to *safefile.Place) error {
	access := safefile.Access{UID: safefile.Keep, GID: safefile.Keep, Mode: int(from.stat.Mode & 0o7777)}
	if os.Geteuid() == 0 {
		access.UID, access.GID = int(from.stat.Uid), int(from.stat.Gid)
	}
	switch from.kind {
	case link:
		target, err := from.real.Readlink()
		if err != nil {
			return err
		}
		return to.Symlink(target, access)
	case regular:
		return copyFile(ctx, from, to, access)
	case folder:
		if err := to.Mkdir(safefile.Access{UID: safefile.Keep, GID: safefile.Keep, Mode: 0o700}); err != nil {
			return err
		}
		err := eachChild(ctx, from.real, func(name string, child *entry) error {
			place, err := to.Child(name)
			if err != nil {
				return err
			}
			defer place.Close()
			return copyEntry(ctx, child, place)
		})
		return errors.Join(err, to.SetAccess(access))
	}
	return nil // A pipe or a device has no content to lose.
}

// copyFile is durable, since the original is about to go.
func copyFile(ctx context.Context, from *entry, to *safefile.Place, access safefile.Access) error {
	file, err := from.real.Open()
	if err != nil {
		return err
	}
	defer file.Close()
	return to.Replace(interruptible{ctx, file}, safefile.Options{Access: &access, Durable: true})
}

// backUpInBucket uses Puppet's layout, so that `puppet filebucket --local` can restore from it.
func (j *job) backUpInBucket(ctx context.Context, e *entry, path string) error {
	if e.kind == folder {
		return eachChild(ctx, e.at, func(name string, child *entry) error {
			return j.backUpInBucket(ctx, child, filepath.Join(path, name))
		})
	} else if e.kind != regular {
		return nil
	}
	sum, err := sumOf(ctx, e, "sha256")
	if err != nil {
		return err
	}
	shelf := filepath.Join(j.backup.bucket, strings.Join(strings.Split(sum[:8], ""), "/"), sum)
	listed, _ := os.ReadFile(filepath.Join(shelf, "paths"))
	if slices.Contains(strings.Split(string(listed), "\n"), path) {
		return nil
	}
	if err := os.MkdirAll(shelf, 0o700); err != nil {
		return err
	}
	contents, err := safefile.LocateTrusting(filepath.Join(shelf, "contents"), false)
	if err != nil {
		return err
	}
	defer contents.Close()
	if err := copyFile(ctx, e, contents, safefile.Access{UID: safefile.Keep, GID: safefile.Keep, Mode: 0o600}); err != nil {
		return err
	}
	return safefile.WriteState(filepath.Join(shelf, "paths"), append(listed, path+"\n"...))
}
