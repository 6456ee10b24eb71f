package origin

import (
	"bufio"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

// A checkout is a working tree of git's. It is read without git, which a node need not have, and which would
// refuse a folder of another user's or run the programs that its configuration names.
type checkout struct {
	// gitDir holds HEAD and the index.
	gitDir string
	// pointer is the .git file that names gitDir, in a linked worktree or a submodule.
	pointer string
}

// checkoutAt finds the checkout whose top is dir, which must be free of links.
func checkoutAt(dir string) (checkout, bool) {
	dotGit := filepath.Join(dir, ".git")
	switch info, err := os.Stat(dotGit); {
	case err != nil:
		return checkout{}, false
	case info.IsDir():
		return checkout{gitDir: dotGit}, true
	}
	target, isPointer := strings.CutPrefix(readLine(dotGit), "gitdir:")
	return checkout{gitDir: resolveAgainst(dir, strings.TrimSpace(target)), pointer: dotGit}, isPointer
}

func resolveAgainst(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// maxRecord is far more than git, r10k or g10k write to any file that is read whole here.
const maxRecord = 16 << 20

// readRecord never waits for a pipe, or reads a file of any size.
func readRecord(path string) (data []byte, exists bool) {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxRecord {
		return nil, false
	}
	data, err = os.ReadFile(path)
	return data, err == nil
}

func readLine(path string) string {
	data, _ := readRecord(path)
	return strings.TrimSpace(string(data))
}

func (c checkout) headPath() string { return filepath.Join(c.gitDir, "HEAD") }

// commonDir holds the branches, which the worktrees of one repository share.
func (c checkout) commonDir() string {
	return resolveAgainst(c.gitDir, readLine(filepath.Join(c.gitDir, "commondir")))
}

var objectName = regexp.MustCompile(`\A(?:[0-9a-f]{40}|[0-9a-f]{64})\z`)

// maxRefDepth is git's own limit on references that name references.
const maxRefDepth = 5

// head returns the commit that is checked out, or "" if there is none yet, and the files that decide it.
func (c checkout) head() (commit string, sources []string) {
	sources = []string{c.headPath()}
	if c.pointer != "" {
		sources = append(sources, c.pointer)
	}
	text := readLine(c.headPath())
	for range maxRefDepth {
		name, isSymbolic := strings.CutPrefix(text, "ref: ")
		if !isSymbolic || !filepath.IsLocal(name) {
			break
		}
		common := c.commonDir()
		loose, packed := filepath.Join(common, name), filepath.Join(common, "packed-refs")
		sources = append(sources, loose, packed)
		if text = readLine(loose); text == "" {
			text = packedRef(packed, name)
		}
	}
	if !objectName.MatchString(text) {
		return "", sources
	}
	return text, sources
}

func packedRef(path, name string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	for lines := bufio.NewScanner(file); lines.Scan(); {
		if commit, ref, _ := strings.Cut(lines.Text(), " "); ref == name {
			return commit
		}
	}
	return ""
}

// busy says what git has begun in the working tree and not finished, or returns "".
func (c checkout) busy() string {
	if lock := filepath.Join(c.gitDir, "index.lock"); exists(lock) {
		return "git holds " + lock + "; if no git is running, remove that file"
	}
	// Between its steps, or stopped at a conflict, git holds no lock.
	for _, name := range []string{"MERGE_HEAD", "rebase-merge", "rebase-apply"} {
		if state := filepath.Join(c.gitDir, name); exists(state) {
			return "git is in the middle of a merge or a rebase (" + state + "); finish it or abort it"
		}
	}
	return ""
}

// stepGap is how long git or r10k may take from writing the working tree to leaving the next sign of their work.
const stepGap = 2 * time.Second

// justWritten reports whether the working tree was written a moment ago, and after the given time.
func (c checkout) justWritten(after time.Time) bool {
	written := modified(filepath.Join(c.gitDir, "index"))
	return written.After(after) && time.Since(written).Abs() < stepGap
}

// isFromR10k goes by the objects that each of r10k's clones borrows, and the remote that it then gives them.
func (c checkout) isFromR10k() bool {
	return exists(filepath.Join(c.gitDir, "objects/info/alternates")) &&
		(c.justWritten(time.Time{}) || strings.Contains(readLine(filepath.Join(c.gitDir, "config")), `[remote "cache"]`))
}

// modified is zero for a missing file.
func modified(path string) time.Time {
	info, err := os.Stat(path)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
