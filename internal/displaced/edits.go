package displaced

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/tautcm/taut/internal/safefile"
)

// An Edit is the copy of a file's text that is on disk for as long as the file is edited in place. One that
// outlasts its process, or is abandoned, says that the file may be half written.
//
// The copy is a plain file, named by the digest of the file's path and by its process. Beside it is the
// digest of the text that the edit was to leave.
type Edit struct{ copy string }

const resultSuffix = ".result"

// thisProcess tells the edits that are under way from those that were cut short.
var thisProcess = "-" + rand.Text()[:8] + "-"

func editsFolder(vardir string) string { return filepath.Join(vardir, "displaced", "edits-v1") }

func editPrefix(path string) string { return digest([]byte(path))[:32] }

// BeginEdit keeps the old text of the file at path, durably.
func BeginEdit(vardir, path, old, next string) (Edit, error) {
	e := Edit{filepath.Join(editsFolder(vardir), editPrefix(path)+thisProcess+rand.Text()[:8])}
	err := safefile.WriteState(e.copy, []byte(old))
	if err == nil {
		err = os.WriteFile(e.copy+resultSuffix, []byte(digest([]byte(next))), 0o600)
	}
	if err != nil {
		e.End()
	}
	return e, err
}

// End drops the copy, once the file is known to hold either text whole.
func (e Edit) End() {
	_ = os.Remove(e.copy) // CheckEdits clears away what is left.
	_ = os.Remove(e.copy + resultSuffix)
}

// Abandon leaves the copy for CheckEdits to find, and returns its path.
func (e Edit) Abandon() string {
	folder, name := filepath.Split(e.copy)
	abandoned := folder + strings.Replace(name, thisProcess, "-torn-", 1)
	if os.Rename(e.copy, abandoned) != nil {
		return e.copy
	}
	_ = os.Rename(e.copy+resultSuffix, abandoned+resultSuffix)
	return abandoned
}

// CheckEdits returns an error that names the copy if an edit of the file at path was cut short, unless
// the file's text is the whole of the old or of the new.
func CheckEdits(vardir, path, text string) error {
	entries, _ := os.ReadDir(editsFolder(vardir)) // BeginEdit reports a folder that cannot be used.
	var faults []error
	for _, entry := range entries {
		name := entry.Name()
		if !strings.HasPrefix(name, editPrefix(path)) || strings.Contains(name, thisProcess) || strings.HasSuffix(name, resultSuffix) {
			continue
		}
		e := Edit{filepath.Join(editsFolder(vardir), name)}
		old, err := os.ReadFile(e.copy)
		result, _ := os.ReadFile(e.copy + resultSuffix)
		if safefile.IsMissing(err) || err == nil && string(old) == text || string(result) == digest([]byte(text)) {
			e.End()
			continue
		}
		faults = append(faults, fmt.Errorf(
			"an edit of %s was cut short, and may have left it half written; its old text is in %s: copy that back, or remove it to keep the file as it is",
			path, e.copy))
	}
	return errors.Join(faults...)
}
