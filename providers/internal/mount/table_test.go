package mount

import (
	"os"
	"path/filepath"
	"testing"
)

func TestLinksAreReadOnlyInLocalFileSystems(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	if err := os.Mkdir(dir+"/remote", 0o700); err != nil {
		t.Fatal(err)
	}
	for link, target := range map[string]string{
		"near": "./real", "far": dir + "/near", "remote/link": "../real", "into": "remote/link", "loop": "loop",
	} {
		if err := os.Symlink(target, dir+"/"+link); err != nil {
			t.Fatal(err)
		}
	}
	mounts := table{"/": {"ext4"}, dir + "/remote": {"nfs4"}, dir + "/remote/inner": {"tmpfs"}}
	for name, want := range map[string]struct {
		point     string
		isCertain bool
	}{
		"/real":         {"/real", true},
		"/far/below":    {"/real/below", true},
		"/loop":         {"/loop", true},
		"/remote":       {"/remote", true},
		"/remote/inner": {"/remote/inner", true},
		"/remote/link":  {"/remote/link", false},
		"/into/below":   {"/remote/link/below", false},
	} {
		if point, isCertain := mounts.resolve(dir + name); point != dir+want.point || isCertain != want.isCertain {
			t.Errorf("%s: got %s, %t; want %+v", name, point, isCertain, want)
		}
	}
}

func TestWhatAnAutomounterMounts(t *testing.T) {
	mounts := table{
		"/": {"ext4"}, "/direct": {"autofs", "nfs4"}, "/direct/inner": {"tmpfs"}, "/net": {"autofs"}, "/net/a/b": {"nfs4"},
		"/plain": {"nfs4"},
	}
	for point, want := range map[string]bool{"/direct": true, "/net/a/b": true, "/direct/inner": false, "/plain": false} {
		if got := mounts.isAutomounted(point); got != want {
			t.Errorf("%s: got %t", point, got)
		}
	}
}
