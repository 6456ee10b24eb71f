package entries

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/tautcm/taut/internal/displaced"
	"github.com/tautcm/taut/internal/testenv"
	. "github.com/tautcm/taut/providers/internal/providertest"
	"github.com/tautcm/taut/providers/resource"
)

func newLinesKind(t *testing.T) *Kind[*Lines] {
	t.Helper()
	return &Kind[*Lines]{Name: "test", Parse: ParseLines, Settings: Settings(t)}
}

// appending is an entry that wants a line in a store. It calls meanwhile between reading and writing.
func appending(kind *Kind[*Lines], store Store, line string, meanwhile func()) *Resource[*Lines] {
	return kind.Resource(func(ctx context.Context, session *Session[*Lines]) ([]resource.Change, error) {
		opened, err := session.Open(ctx, store)
		if err != nil || slices.Contains(opened.Document.All, line+"\n") {
			return nil, err
		}
		if err := OneLine("line", line); err != nil {
			return nil, err
		}
		meanwhile()
		opened.Edit().Insert(len(opened.Document.All), line)
		return Created(), nil
	}, nil)
}

func apply(t *testing.T, r resource.Resource) {
	t.Helper()
	if changes, err := r.Apply(t.Context(), nil); err != nil || len(changes) != 1 {
		t.Errorf("got %v, %v; want one change", changes, err)
	}
}

type countingStore struct {
	text          string
	reads, writes int
}

func (s *countingStore) String() string { return "memory" }

func (s *countingStore) Read(context.Context) (Snapshot, error) {
	s.reads++
	return Snapshot{Text: s.text}, nil
}

func (s *countingStore) Write(_ context.Context, update Update) error {
	s.text, s.writes = update.New, s.writes+1
	return nil
}

func TestBatchSharesOneReadAndOneWrite(t *testing.T) {
	kind, store := newLinesKind(t), &countingStore{text: byteOrderMark + "foreign"}
	var members []resource.Resource
	for _, line := range []string{"a", "bad\nline", "b", "a"} {
		members = append(members, appending(kind, store, line, func() {}))
	}
	batcher := members[0].(resource.Batcher)
	checked := batcher.CheckBatch(t.Context(), members, resource.Everything)
	if store.reads != 1 || store.writes != 0 || checked[0].Changes == nil || checked[1].Err == nil || checked[3].Changes != nil {
		t.Errorf("after the check: %+v, %+v", store, checked)
	}
	applied := batcher.ApplyBatch(t.Context(), members, nil)
	if *store != (countingStore{byteOrderMark + "foreign\na\nb\n", 2, 1}) || applied[1].Err == nil || applied[2].Err != nil {
		t.Errorf("after applying: %+v, %+v", store, applied)
	}
}

func TestNoUpdateIsLostBetweenTypesOrNames(t *testing.T) {
	dir := t.TempDir()
	Write(t, dir+"/file", "")
	if err := os.Symlink("file", dir+"/link"); err != nil {
		t.Fatal(err)
	}
	kinds := []*Kind[*Lines]{newLinesKind(t), newLinesKind(t), newLinesKind(t)}
	var running sync.WaitGroup
	const count = 12
	for i := range count {
		store := File{Path: dir + []string{"/file", "/link"}[i%2]}
		running.Go(func() { apply(t, appending(kinds[i%3], store, fmt.Sprint(i), func() {})) })
	}
	running.Wait()
	if text, _ := os.ReadFile(dir + "/file"); strings.Count(string(text), "\n") != count {
		t.Errorf("the file holds %q", text)
	}
}

func TestOutsideEditAfterTheReadIsKept(t *testing.T) {
	path := t.TempDir() + "/file"
	Write(t, path, "old\n")
	apply(t, appending(newLinesKind(t), File{Path: path}, "ours", sync.OnceFunc(func() { Write(t, path, "theirs\n") })))
	WantFile(t, path, "theirs\nours\n")
}

func TestHalfWrittenFileIsLeftToFinish(t *testing.T) {
	path := t.TempDir() + "/file"
	writer, err := os.Create(path)
	if err != nil {
		t.Fatal(err)
	}
	attempts := 0
	apply(t, appending(newLinesKind(t), File{Path: path}, "ours", func() {
		if attempts++; attempts == 2 {
			fmt.Fprintln(writer, "theirs")
			writer.Close()
		}
	}))
	WantFile(t, path, "theirs\nours\n")
}

func TestOverwrittenTextIsKept(t *testing.T) {
	kind, path := newLinesKind(t), t.TempDir()+"/file"
	kind.Settings.Displaced = displaced.New(kind.Settings.Vardir)
	Write(t, path, "an edit\n")
	changes, err := kind.Resource(func(ctx context.Context, session *Session[*Lines]) ([]resource.Change, error) {
		opened, err := session.Open(ctx, File{Path: path})
		opened.Edit().All = nil
		return Removed(), err
	}, nil).Apply(t.Context(), nil)
	if err != nil || changes[0].Displaced == nil {
		t.Fatal(changes, err)
	}
	WantFile(t, displaced.Path(kind.Settings.Vardir, changes[0].Displaced.Old), "an edit\n")
}

func TestBindMountIsWrittenInPlace(t *testing.T) {
	if !testenv.InHost(t) {
		return
	}
	dir := t.TempDir()
	Write(t, dir+"/outside", "theirs\n")
	Write(t, dir+"/hosts", "")
	if err := unix.Mount(dir+"/outside", dir+"/hosts", "", unix.MS_BIND, ""); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = unix.Unmount(dir+"/hosts", 0) }()
	apply(t, appending(newLinesKind(t), File{Path: dir + "/hosts"}, "ours", func() {}))
	WantFile(t, dir+"/outside", "theirs\nours\n")
}
