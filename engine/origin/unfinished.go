package origin

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tautcm/taut/engine/revision"
	"github.com/tautcm/taut/internal/writers"
)

// A Wait says why a deploy looks half done.
type Wait struct {
	// Reason is a clause, such as "git holds /srv/site/.git/index.lock".
	Reason string
	// Stale is set if the node should show as stale at once.
	Stale bool
	// Lasting is set if the wait is unlikely to end until someone acts.
	Lasting bool
}

// Unfinished says why a deploy looks half done, or returns nil. last is the newest revision, or nil.
//
// Ask before a compile, with the inputs of the one before, and after it with its own: only those can show
// that the environment has lost its main manifest. Ask read.Changed afterwards, or a deploy could end
// between the two questions and satisfy both.
func Unfinished(read Inputs, vardir string, last *revision.Revision) *Wait {
	if wait := markedDeploy(vardir); wait != nil {
		return wait
	}
	var paths []string
	if read != nil {
		paths = read.Paths()
	}
	for _, dir := range foldersAbove(paths) {
		if wait := toolAtWork(dir, last); wait != nil {
			return wait
		}
	}
	for _, part := range partsOf(read) {
		if code, isCode := part.(*codeInputs); isCode {
			if wait := code.unfinished(last); wait != nil {
				return wait
			}
		}
	}
	if path, isOpen := writers.Open(paths...); isOpen {
		return &Wait{Reason: "another process is writing " + path}
	}
	return nil
}

// foldersAbove lists the real folders that the paths lead through or to, whatever links are on the way.
func foldersAbove(paths []string) []string {
	walk := folderWalk{places: map[string]string{"/": "/"}, listed: map[string]bool{}}
	for _, path := range paths {
		if filepath.IsAbs(path) {
			walk.resolve(filepath.Clean(path))
		}
	}
	return walk.folders
}

type folderWalk struct {
	// places gives the real place of each path, or "" if it is no folder.
	places  map[string]string
	listed  map[string]bool
	folders []string
}

func (w *folderWalk) resolve(path string) (folder string) {
	folder, isKnown := w.places[path]
	if isKnown {
		return folder
	}
	w.places[path] = "" // This also ends a loop of links.
	parent := w.resolve(filepath.Dir(path))
	if parent == "" {
		return ""
	}
	place := filepath.Join(parent, filepath.Base(path))
	switch info, err := os.Lstat(place); {
	case err != nil:
	case info.IsDir():
		folder = place
	case info.Mode()&fs.ModeSymlink != 0:
		// The target may be missing just because its checkout is being changed.
		if target, err := os.Readlink(place); err == nil {
			folder = w.resolve(filepath.Clean(resolveAgainst(parent, target)))
		}
	}
	w.places[path] = folder
	if folder != "" && !w.listed[folder] {
		w.listed[folder], w.folders = true, append(w.folders, folder)
	}
	return folder
}

// toolAtWork looks for signs of git, r10k or g10k in one folder.
func toolAtWork(dir string, last *revision.Revision) *Wait {
	git, isCheckout := checkoutAt(dir)
	if isCheckout {
		if reason := git.busy(); reason != "" {
			return &Wait{Reason: reason, Stale: true}
		}
	}
	record, hasRecord := recordIn(dir)
	isR10k := filepath.Base(record.path) == r10kRecord
	switch {
	case !hasRecord:
	case !record.succeeded && isR10k:
		return &Wait{Reason: record.path + " says that r10k's last deploy failed; run it again", Stale: true, Lasting: true}
	case !record.succeeded:
		return &Wait{Reason: record.path + " says that g10k has not finished; if it is not running, run it again"}
	case isR10k && isCheckout && objectName.MatchString(record.signature):
		// r10k checks the new commit out first, then deploys the modules, and only then writes its record.
		commit, _ := git.head()
		if commit == record.signature && git.justWritten(modified(record.path)) {
			// git lets go of its lock before it moves HEAD.
			return &Wait{Reason: "git has only just written " + dir}
		}
		if commit != record.signature && !isAccepted(commit, last) {
			return &Wait{Reason: record.path + " is of another commit than the checkout, so r10k has not finished; if it is not running, run it again"}
		}
	}
	return nil
}

// isAccepted is true of a commit that has become a revision, as when someone ended the wait for it.
func isAccepted(commit string, last *revision.Revision) bool { return last != nil && last.ID == commit }

// unfinished looks for what is absent: the record of a first deploy, or something that the last revision had.
func (c *codeInputs) unfinished(last *revision.Revision) *Wait {
	wait := c.lostSince(last)
	if wait == nil {
		wait = c.firstR10kDeploy(last)
	}
	if wait == nil {
		return nil
	}
	// These go by what a compile found. Once the disk differs from that, only another compile can tell.
	if _, changed := c.record.DeployChanged(); changed || c.stamp.hasChanged() {
		return nil
	}
	return wait
}

func (c *codeInputs) lostSince(last *revision.Revision) *Wait {
	if last == nil || c.layout.Environment != last.Layout.Environment {
		return nil
	}
	lost := func(format string, args ...any) *Wait {
		return &Wait{Reason: fmt.Sprintf(format, args...), Stale: true, Lasting: true}
	}
	isFromGit := filepath.Base(last.Landmark) == "HEAD"
	switch {
	case last.Layout.Manifest != "" && c.layout.Manifest == "":
		return lost("the environment %s has lost its main manifest, %s", last.Environment, last.Layout.Manifest)
	case last.Layout.Dir != "" && c.layout.Dir == "":
		return lost("the environment %s has lost its folder, %s", last.Environment, last.Layout.Dir)
	case c.layout.Dir != last.Layout.Dir || last.Landmark == "":
	case isFromGit && c.stamp.head != "" && c.stamp.commit == "":
		// A clone holds no lock while it fetches. This is the only sign of one where classes come from data.
		return &Wait{Reason: "git has checked nothing out yet in " + c.layout.Dir, Stale: true}
	case !isFromGit && c.stamp.record.path == "":
		return &Wait{Reason: last.Landmark + " is gone, so a deploy has begun and not finished"}
	}
	return nil
}

func (c *codeInputs) firstR10kDeploy(last *revision.Revision) *Wait {
	if c.stamp.record.path != "" || c.stamp.head == "" || isAccepted(c.stamp.commit, last) {
		return nil
	}
	if git := (checkout{gitDir: filepath.Dir(c.stamp.head)}); git.isFromR10k() && exists(filepath.Join(c.layout.Dir, "Puppetfile")) {
		return &Wait{Reason: "r10k has not finished its first deploy of " + c.layout.Dir + "; if it is not running, run it again"}
	}
	return nil
}
