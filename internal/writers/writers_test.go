package writers

import (
	"os"
	"os/exec"
	"testing"

	"golang.org/x/sys/unix"
)

// hold has another process keep a file open until the returned function is called.
func hold(t *testing.T, path string, flags int) (release func()) {
	t.Helper()
	file, err := os.OpenFile(path, flags|os.O_CREATE, 0o600)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	holder := exec.Command("sleep", "600")
	holder.ExtraFiles = []*os.File{file}
	if err := holder.Start(); err != nil {
		t.Fatal(err)
	}
	release = func() {
		_ = holder.Process.Kill()
		_ = holder.Wait()
	}
	t.Cleanup(release)
	return release
}

func TestOpenFindsOnlyRegularFilesWithAWriter(t *testing.T) {
	dir := t.TempDir()
	hold(t, dir+"/read", os.O_RDONLY)
	hold(t, os.DevNull, os.O_WRONLY)
	release := hold(t, dir+"/written", os.O_WRONLY|os.O_APPEND)
	if err := os.Symlink("written", dir+"/link"); err != nil {
		t.Fatal(err)
	}
	paths := []string{dir, dir + "/missing", dir + "/read", os.DevNull, dir + "/link"}
	if path, found := Open(paths...); !found || path != dir+"/link" {
		t.Errorf("found %q", path)
	}
	release()
	if path, found := Open(paths...); found {
		t.Errorf("found %q after its writer ended", path)
	}
}

func TestMemoryNoticesAWriterThatCameAfterItsLastLook(t *testing.T) {
	path := t.TempDir() + "/f"
	var memory Memory
	unfinished := func() bool {
		var stat unix.Stat_t
		if err := unix.Stat(path, &stat); err != nil {
			t.Fatal(err)
		}
		return memory.Unfinished(&stat)
	}
	hold(t, path, os.O_RDONLY)
	before := unfinished()
	release := hold(t, path, os.O_WRONLY|os.O_TRUNC)
	during := unfinished()
	release()
	if after := unfinished(); before || !during || after {
		t.Errorf("unfinished before, during and after the write: %t, %t, %t", before, during, after)
	}
}
