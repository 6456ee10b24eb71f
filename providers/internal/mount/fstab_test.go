package mount

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/kit"
	. "github.com/tautcm/taut/providers/internal/providertest"
)

func prepare(t *testing.T, declarations ...*graph.Resource) []kit.Prepared {
	t.Helper()
	site := Site(t, declarations...)
	return New(Settings(t)).Prepare(t.Context(), site, site.OfType("Mount"))
}

// The apply cases hold what Puppet does with an untidy fstab. These are the lines that it fails on or spoils.
func TestEntriesThatPuppetCannotKeep(t *testing.T) {
	for name, c := range map[string]struct{ before, title, attributes, after string }{
		"an indented entry": {
			"  /dev/a /nowhere/a ext4 ro 0 0\n", "/nowhere/a", `"options": "rw"`,
			"/dev/a\t/nowhere/a\text4\trw\t0\t0\n",
		},
		"no options before dump and pass": {
			"proc /nowhere/a proc\n", "/nowhere/a", `"pass": 2`,
			"proc\t/nowhere/a\tproc\tdefaults\t0\t2\n",
		},
		"a byte order mark": {
			"\ufeff# note\r\n/dev/a /nowhere/a ext4 ro 0 0\r\n", "/nowhere/a", `"options": "rw"`,
			"\ufeff# note\r\n/dev/a\t/nowhere/a\text4\trw\t0\t0\n",
		},
		"a tab and a line break": {
			"", "/nowhere/a\tb", `"device": "/dev/a\n/dev/b", "fstype": "ext4"`,
			"/dev/a\\012/dev/b\t/nowhere/a\\011b\text4\tdefaults\t0\t0\n",
		},
		"values that are escaped already": {
			"", `/nowhere/a\040b`, `"device": "//filer/c\\040d", "fstype": "cifs"`,
			"//filer/c\\040d\t/nowhere/a\\040b\tcifs\tdefaults\t0\t0\n",
		},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "fstab")
			Write(t, path, c.before)
			attributes := fmt.Sprintf(`{"ensure": "present", "target": %q, %s}`, path, c.attributes)
			r := prepare(t, Declare(t, "mount", c.title, attributes))[0].Unit.Resource
			for _, wantsChange := range []bool{true, false} {
				if changes, err := Sync(t, r); err != nil || (len(changes) > 0) != wantsChange {
					t.Errorf("got %+v, %v; want a change: %t", changes, err, wantsChange)
				}
				WantFile(t, path, c.after)
			}
		})
	}
}

func TestAnEntryThatWouldLackAFieldIsNotWritten(t *testing.T) {
	const before = "/dev/a /nowhere/short\n"
	path := filepath.Join(t.TempDir(), "fstab")
	Write(t, path, before)
	for title, missing := range map[string]string{"/nowhere/short": "fstype", "/nowhere/new": "device"} {
		declaration := Declare(t, "mount", title, fmt.Sprintf(`{"ensure": "present", "target": %q}`, path))
		if _, err := Sync(t, prepare(t, declaration)[0].Unit.Resource); err == nil || !strings.Contains(err.Error(), missing+" is required") {
			t.Errorf("%s: got %v, want an error about %s", title, err, missing)
		}
	}
	WantFile(t, path, before)
}

func TestWhatIsLeftToPuppet(t *testing.T) {
	for _, attributes := range []string{`{"provider": "other"}`, `{"options": ["ro", "rw"]}`, `{"ensure": ["mounted", "unmounted"]}`} {
		err := prepare(t, Declare(t, "mount", "/a", attributes))[0].Err
		if _, isUnsupported := errors.AsType[*kit.UnsupportedError](err); !isUnsupported {
			t.Errorf("%s: got %v", attributes, err)
		}
	}
}

func TestAutomaticRelationships(t *testing.T) {
	var declarations []*graph.Resource
	for _, name := range []string{"/", "/a/", "/a/b/c", "/ab", "none"} {
		declarations = append(declarations, Declare(t, "mount", name, "{}"))
	}
	for _, name := range []string{"/a", "/a/b/c/f", "/etc/f"} {
		declarations = append(declarations, Declare(t, "file", name, "{}"))
	}
	var got []string
	for _, prepared := range prepare(t, declarations...) {
		for _, edge := range prepared.Unit.Automatic {
			got = append(got, fmt.Sprint(edge.Before.Ref, " -> ", edge.After.Ref))
		}
	}
	want := []string{
		"Mount[/] -> Mount[/a/]", "Mount[/a/] -> File[/a/b/c/f]",
		"Mount[/a/] -> Mount[/a/b/c]", "Mount[/] -> Mount[/a/b/c]", "Mount[/a/b/c] -> File[/a/b/c/f]",
		"Mount[/] -> Mount[/ab]",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
