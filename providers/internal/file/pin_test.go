package file

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/pinned"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/internal/providertest"
	"github.com/tautcm/taut/providers/resource"
)

// inRevision prepares a file whose module path is the folders "modules" and "more". A nil set pins nothing.
func (s *scratch) inRevision(files *pinned.Set, name, attributes string) kit.Prepared {
	declaration := s.declare(name, strings.ReplaceAll(attributes, "m:", "puppet:///modules/m/"))
	site := providertest.Site(s, declaration)
	site.Modulepath, site.Files = []string{s.dir + "/modules", s.dir + "/more"}, files
	return New(s.settings).Prepare(s.Context(), site, []*graph.Resource{declaration})[0]
}

func (s *scratch) store() *pinned.Store { return pinned.Open(s.dir + "/store") }

const moduleFiles = `mkdir -p more/m/files/{tree/deep/er,other,loop}; cd more/m/files
	echo one >f; echo a >tree/a; echo b >tree/deep/b; echo c >tree/deep/er/c; echo swap >tree/a.swp; echo o >other/o; echo shadowed >other/a
	chmod 751 f tree/deep; ln -s f link; ln -s a tree/link; ln -s nowhere tree/broken; ln -s . loop/self; mkfifo pipe; touch -d 2001-01-01 f`

// The same declaration is applied from the disk, and from a revision whose module has gone.
func TestAPinnedSourceGivesWhatTheOriginalDid(t *testing.T) {
	for _, attributes := range []string{
		`{"source": "m:f"}`,
		`{"source": ["m:missing", "puppet:///modules/none/f", "m:f", "m:tree"], "source_permissions": "use"}`,
		`{"source": "m:missing"}`,
		`{"source": "m:pipe"}`,
		`{"source": "m:link"}`,
		`{"source": "m:link", "links": "follow"}`,
		`{"source": "m:link", "checksum": "md5", "checksum_value": "5bbf5a52328e7439ae6e719dfe712200"}`,
		`{"source": "m:f", "checksum": "mtime"}`,
		`{"source": "m:f", "checksum": "md5lite"}`,
		`{"source": "m:f", "ensure": "absent"}`,
		`{"source": "m:tree", "force": true}`,
		`{"source": "m:tree", "recurse": true, "source_permissions": "use", "ignore": "*.swp"}`,
		`{"source": "m:tree", "recurse": "remote", "recurselimit": 2, "links": "follow"}`,
		`{"source": ["m:tree", "m:missing", "m:other"], "recurse": true, "sourceselect": "all"}`,
		`{"source": "m:loop", "recurse": true, "links": "follow"}`,
	} {
		s := newScratch(t, moduleFiles)
		outcome := func(r resource.Resource) string {
			s.sh("rm -rf out; echo edited >out")
			_, err := providertest.Sync(t, r)
			listing := s.sh(`test ! -e out -a ! -L out || find out -printf '%p %y %m %l\n' -type f -exec cat {} \; | sort`)
			if err != nil {
				return listing + "\n" + err.Error()[strings.LastIndex(err.Error(), "/"):]
			}
			return listing
		}
		want := outcome(s.inRevision(nil, "out", attributes).Unit.Resource)
		set := s.store().NewSet()
		first := s.inRevision(set, "out", attributes)
		s.sh("mv more gone")
		restored := s.inRevision(s.store().Restore(set.Manifest()), "out", attributes)
		if err := errors.Join(first.Err, restored.Err); err != nil || first.Unit.Context != restored.Unit.Context {
			t.Fatalf("%s: %v, with the contexts %q and %q", attributes, err, first.Unit.Context, restored.Unit.Context)
		}
		if got := outcome(restored.Unit.Resource); got != want {
			t.Errorf("%s gives\n%s\nwant\n%s", attributes, got, want)
		}
	}
}

func TestAnEditChangesOnlyTheUnitsThatUseIt(t *testing.T) {
	s := newScratch(t, moduleFiles)
	store := s.store()
	declared := []struct{ name, attributes string }{
		{"one", `{"source": ["m:better", "m:f", "m:other/o"]}`},
		{"mode", `{"source": "m:f", "source_permissions": "use"}`},
		{"tree", `{"source": "m:tree", "recurse": true, "recurselimit": 2, "ignore": "*.swp"}`},
	}
	contexts := map[string]string{}
	changedUnits := func() (names string) {
		set := store.NewSet()
		for _, d := range declared {
			if context := s.inRevision(set, d.name, d.attributes).Unit.Context; context != contexts[d.name] {
				names, contexts[d.name] = names+" "+d.name, context
			}
		}
		return strings.TrimSpace(names)
	}
	changedUnits()
	for _, step := range [][2]string{
		{"touch f tree/b.swp; echo x >other/o; echo x >tree/deep/er/c", ""},
		{"chmod 700 f tree/a", "mode"},
		{"echo two >f", "one mode"},
		{"touch better", "one"},
		{"touch tree/deep/new", "tree"},
		{"rm tree/a", "tree"},
		{"mkdir -p ../../../modules/m", "one mode tree"},
	} {
		s.sh("cd more/m/files; " + step[0])
		if got := changedUnits(); got != step[1] {
			t.Errorf("%s changes %q, want %q", step[0], got, step[1])
		}
	}
}

func TestWhatCannotBeHadAsItWasPinnedIsNotWritten(t *testing.T) {
	for setup, want := range map[string]string{
		"truncate -s 65M more/m/files/f": "no copy of a file over 64 MB",
		"truncate -s 1M more/m/files/f":  "missing or damaged",
		"echo one >more/m/files/f":       "missing or damaged",
	} {
		s := newScratch(t, "mkdir -p more/m/files; "+setup)
		r := s.inRevision(s.store().NewSet(), "out", `{"source": "m:f"}`).Unit.Resource
		if _, err := providertest.Sync(t, r); err != nil {
			t.Fatal(err)
		}
		s.sh(`cmp out more/m/files/f; echo edited >out
			for f in more/m/files/f $(find store -type f 2>/dev/null); do printf x | dd of=$f conv=notrunc; done`)
		_, err := providertest.Sync(t, r)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "/store") {
			t.Errorf("%s: got %v, want %q", setup, err, want)
		}
		s.want("cat out; ls -A | grep -c taut || true", "edited\n0")
	}
}

func TestAKeptRevisionRefusesAFileThatItLacks(t *testing.T) {
	s := newScratch(t, moduleFiles)
	set := s.store().NewSet()
	s.inRevision(set, "out", `{"source": "m:f"}`)
	err := s.inRevision(s.store().Restore(set.Manifest()), "out", `{"source": "m:tree/a"}`).Err
	if err == nil || !strings.Contains(err.Error(), "files/tree/a") {
		t.Errorf("got %v", err)
	}
}

func TestATreeInsideItsOwnSourceFails(t *testing.T) {
	s := newScratch(t, moduleFiles)
	err := s.inRevision(s.store().NewSet(), "more/m/files/tree/deep", `{"source": "m:tree", "recurse": true}`).Err
	if _, alone := errors.AsType[*kit.ResourceError](err); !alone {
		t.Errorf("got %v", err)
	}
}

func TestALiveSourceIsNotCopiedWhileItIsWritten(t *testing.T) {
	s := newScratch(t, "mkdir from; echo old >from/a; echo old >from/b")
	single, tree := s.file("one", `{"source": "@/from/a"}`), s.file("tree", `{"source": "@/from", "recurse": true}`)
	s.sync(single)
	s.sync(tree)
	writer, err := os.Create(s.dir + "/from/a")
	if err != nil {
		t.Fatal(err)
	}
	defer writer.Close()
	s.sh("echo half >>from/a; echo new >from/b")
	for _, f := range []*file{single, tree} {
		_, err := providertest.Sync(t, f)
		if _, busy := errors.AsType[*resource.BusyError](err); !busy {
			t.Errorf("%s: got %v", f.path, err)
		}
	}
	s.want("cat one tree/a tree/b", "old\nold\nnew")
	_ = writer.Close()
	s.sync(single)
	s.sync(tree)
	s.want("cat one tree/a", "half\nhalf")
}
