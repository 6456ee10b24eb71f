package sources

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/tautcm/taut/providers/internal/kit"
)

func newResolver(t *testing.T, config string) *Resolver {
	t.Helper()
	dir := t.TempDir()
	command := exec.Command("sh", "-ec", `
		mkdir -p mount/web1 mountain one/m/files two/m/files two/n/files
		for f in mount/f mount/web1/f mountain/f one/m/files/f two/m/files/f two/m/files/hidden two/n/files/f; do printf $f >$f; done
		ln -s f mount/near; ln -s ../mountain/f mount/far; ln -s ../mountain mount/out; ln -s mount linked`)
	command.Dir = dir
	err := errors.Join(command.Run(), os.WriteFile(dir+"/fileserver.conf", []byte(strings.ReplaceAll(config, "@", dir)), 0o644))
	if err != nil {
		t.Fatal(err)
	}
	site := &kit.Site{Modulepath: []string{dir + "/one", dir + "/two"}, FileserverConfig: dir + "/fileserver.conf"}
	return NewResolver(site, "web1.example.com")
}

// read returns the content of the first source, or the error.
func read(t *testing.T, r *Resolver, texts ...string) string {
	list, err := r.Resolve(texts)
	if err != nil {
		return err.Error()
	}
	found, err := list.First(t.Context(), true)
	if err != nil {
		return err.Error()
	}
	stream, err := found.Open(t.Context())
	if err != nil {
		return err.Error()
	}
	defer stream.Close()
	content, _ := io.ReadAll(stream)
	return string(content)
}

func TestSources(t *testing.T) {
	r := newResolver(t, "\ufeff# mounts\r\n[data]\r\n  path @/linked/  # a link\r\n\tallow *\r\n\r\n[own]\r\npath\t@/mount/%h\r\n[modules]\r\n")
	for sources, want := range map[string]string{
		"puppet:///modules/m/f":                        "one/m/files/f",
		"puppet:///modules/m/hidden":                   "no source exists",
		"puppet:///modules/x/f puppet:///modules/n//f": "two/n/files/f",
		"puppet:///data/none puppet:///data/f":         "mount/f",
		"puppet:///own/f":                              "mount/web1/f",
		"puppet:///data/near":                          "mount/f",
		"puppet:///data/far puppet:///data/f":          "leads out of its mount",
		"puppet:///data/out/f":                         "leads out of its mount",
		"puppet:///data/../mountain/f":                 "may not climb out",
		"puppet:///modules/m/../../../mount/f":         "may not climb out",
		"puppet:///m/f":                                "no such mount",
		"puppet://server/modules/m/f":                  "not implemented natively",
		"relative/f":                                   "must be an absolute path",
		"ftp://host/f":                                 "must be an absolute path",
	} {
		if got := read(t, r, strings.Fields(sources)...); !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", sources, got, want)
		}
	}
}

func TestABadMountConfigurationFailsOnlyWhatUsesIt(t *testing.T) {
	for config, want := range map[string]string{
		"[data]\npath = @":         "fileserver.conf:2: expected",
		"path @":                   "fileserver.conf:1: path must come after",
		"[data]\npth @":            "did you mean path",
		"[data]\npath here":        "must be absolute",
		"[data]\n":                 "needs a line",
		"[data]\npath @\n[data]\n": "defined twice",
	} {
		r := newResolver(t, config)
		if got := read(t, r, "puppet:///data/f"); !strings.Contains(got, want) {
			t.Errorf("%q: got %q, want %q", config, got, want)
		}
		if got := read(t, r, "puppet:///modules/m/f"); got != "one/m/files/f" {
			t.Errorf("%q: a module's file gives %q", config, got)
		}
	}
}

func TestAMountWithNoDirectoryIsAFault(t *testing.T) {
	r := newResolver(t, "[data]\npath @/mount\n[gone]\npath @/gone\n[own]\npath @/mount/%H\n[lost]\npath @/gone/%h\n")
	for mount, want := range map[string]string{"gone": "mount [gone] has no directory", "lost": "mount [lost] has no directory", "own": "mount/f"} {
		if got := read(t, r, "puppet:///"+mount+"/f", "puppet:///data/f"); !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", mount, got, want)
		}
	}
}
