package accounts

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tautcm/taut/internal/testenv"
)

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
		t.Fatal(err)
	}
}

func TestParseSkipsWhatTheCLibrarySkips(t *testing.T) {
	got := passwd.parse("# note\n\nbroken\nbad:x:uid:1:::\n+@netgroup::::::\na:x:1:2:A:/a:/bin/sh\na:x:3:3:::\nshort:x:01:4")
	if len(got.rows) != 3 || !got.includes || toUser(got.byName["a"]) != (User{"a", "x", 1, 2, "A", "/a", "/bin/sh"}) ||
		got.byID["1"][0] != "a" || toUser(got.byName["short"]).GID != 4 {
		t.Errorf("got %+v", got)
	}
}

// systemd's user database stands in for a directory service: neither is in the account files.
func TestFilesAndNameService(t *testing.T) {
	if modules, _ := filepath.Glob("/usr/lib/*/libnss_systemd.so.2"); len(modules) == 0 {
		testenv.Skip(t, "needs libnss-systemd")
	}
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	write(t, "/etc/nsswitch.conf", "passwd: files systemd\ngroup: files systemd\n")
	write(t, "/etc/userdb/remote.user", `{"userName": "remote", "uid": 4300, "gid": 4300}`)
	if uid, err := UID(t.Context(), "remote"); uid != 4300 || err != nil {
		t.Errorf("the remote user is %d, %v", uid, err)
	}
	if _, err := UID(t.Context(), "local"); !errors.Is(err, ErrUnknown) {
		t.Errorf("before it is made, got %v", err)
	}
	write(t, "/etc/passwd", "local:x:4301:4301:::\n")
	write(t, "/etc/group", "in:x:4302:other,local\nout:x:4303:other\n")
	if name := UserName(t.Context(), 4301); name != "local" {
		t.Errorf("4301 is %q", name)
	}
	if groups, err := Memberships(t.Context(), "local"); len(groups) != 1 || groups[0].GID != 4302 || err != nil {
		t.Errorf("its groups are %v, %v", groups, err)
	}
	if _, err := UserNamed(t.Context(), "4301"); !errors.Is(err, ErrUnknown) {
		t.Errorf("a name of digits was taken for a uid: %v", err)
	}
}

// Each key file and each command with a user needs the groups, so Debian's default must cost no process.
func TestALocalUsersGroupsNeedNoGetent(t *testing.T) {
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	write(t, "/etc/nsswitch.conf", "passwd: files systemd\ngroup: files systemd\n")
	write(t, "/etc/passwd", "local:x:4301:4301:::\n")
	write(t, "/etc/group", "in:x:4302:local\n")
	write(t, "/usr/bin/getent", "#!/bin/sh\nexit 1\n")
	if gids, err := GroupIDs(t.Context(), User{Name: "local", GID: 4301}); !slices.Equal(gids, []int{4301, 4302}) || err != nil {
		t.Errorf("got %v, %v", gids, err)
	}
}

func BenchmarkUID(b *testing.B) {
	for b.Loop() {
		if _, err := UID(b.Context(), "root"); err != nil {
			b.Fatal(err)
		}
	}
}
