package entries

import (
	"context"
	"errors"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/tautcm/taut/internal/displaced"
	. "github.com/tautcm/taut/providers/internal/providertest"
	"github.com/tautcm/taut/providers/resource"
)

func newDaemonKind(t *testing.T) *Kind[*Lines] {
	t.Helper()
	kind := newLinesKind(t)
	kind.Settings.Daemon = true
	return kind
}

func check(t *testing.T, r resource.Resource) []resource.Change {
	t.Helper()
	changes, err := r.Check(t.Context(), resource.Everything)
	if err != nil {
		t.Fatal(err)
	}
	return changes
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAMissingFileIsMadeAsItWasButNotBeforeItIsSeenMissing(t *testing.T) {
	path := t.TempDir() + "/file"
	Write(t, path, "ours\n")
	r := appending(newDaemonKind(t), File{Path: path, NewMode: 0o644}, "ours", func() {})
	check(t, r)
	Write(t, path, "")
	changes := check(t, r)
	must(t, os.Remove(path))
	if _, err := r.Apply(t.Context(), changes); !errors.Is(err, resource.ErrOvertaken) {
		t.Errorf("got %v", err)
	}
	if changes = check(t, r); changes[0].Kind != resource.Missing {
		t.Errorf("got %+v", changes)
	}
	_, err := r.Apply(t.Context(), changes)
	must(t, err)
	if info, _ := os.Stat(path); info.Mode() != 0o600 {
		t.Errorf("the mode is %v", info.Mode())
	}
}

func TestAnOpenAppenderIsReportedAndLosesNothing(t *testing.T) {
	path := t.TempDir() + "/file"
	Write(t, path, "")
	r := appending(newDaemonKind(t), File{Path: path}, "ours", func() {})
	changes := check(t, r)
	appender, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	must(t, err)
	defer appender.Close()
	if _, err := r.Apply(t.Context(), changes); changes[0].Open || !errors.Is(err, resource.ErrOvertaken) {
		t.Errorf("with a writer that came after the check: %+v, %v", changes, err)
	}
	if changes = check(t, r); !changes[0].Open {
		t.Errorf("got %+v", changes)
	}
	_, err = r.Apply(t.Context(), changes)
	must(t, err)
	_, err = appender.WriteString("theirs\n")
	must(t, err)
	WantFile(t, path, "ours\ntheirs\n")
}

func emptying(kind *Kind[*Lines], path string) *Resource[*Lines] {
	return kind.ResourceIn(func(ctx context.Context, session *Session[*Lines]) ([]resource.Change, error) {
		opened, err := session.Open(ctx, File{Path: path})
		if err != nil {
			return nil, err
		}
		opened.Edit().All = nil
		return Removed(), nil
	})
}

func TestNoEditIsMadeUnlessTheOldTextIsKept(t *testing.T) {
	kind, path := newLinesKind(t), t.TempDir()+"/file"
	Write(t, path, "old\n")
	Write(t, kind.Settings.Vardir+"/displaced", "in the way")
	if _, err := Sync(t, emptying(kind, path)); err == nil || !strings.Contains(err.Error(), "cannot be kept") {
		t.Errorf("got %v", err)
	}
	WantFile(t, path, "old\n")
}

func TestAnEditThatWasCutShortIsAFaultThatNamesTheCopy(t *testing.T) {
	for left, isFault := range map[string]bool{"old text\n": false, "new\n": false, "new\ntext\n": true} {
		kind, path := newLinesKind(t), t.TempDir()+"/file"
		edit, err := displaced.BeginEdit(kind.Settings.Vardir, path, "old text\n", "new\n")
		must(t, err)
		edit.Abandon()
		Write(t, path, left)
		if _, err = emptying(kind, path).Check(t.Context(), resource.Everything); (err != nil) != isFault {
			t.Fatalf("with %q left: got %v", left, err)
		}
		if isFault {
			kept := regexp.MustCompile(`is in (\S+):`).FindStringSubmatch(err.Error())[1]
			WantFile(t, kept, "old text\n")
			Write(t, path, "old text\n")
		}
		_, err = Sync(t, emptying(kind, path))
		if copies, _ := os.ReadDir(kind.Settings.Vardir + "/displaced/edits-v1"); err != nil || len(copies) > 0 {
			t.Errorf("with %q left: got %v, and the copies %v", left, err, copies)
		}
	}
}
