package hosts

import (
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/tautcm/taut/internal/testenv"

	"github.com/tautcm/taut/integration/internal/harness"
)

const fileContexts = "/etc/selinux/targeted/contexts/files/file_contexts"

// imitateSELinux makes a throwaway host look as if SELinux were on, with labels on a tmpfs at /srv. A kernel
// without it stores a label as it does any other attribute, and gives none to a new file.
func imitateSELinux(t *testing.T) {
	t.Helper()
	harness.Shell(t, `mount -t tmpfs tmpfs /sys/fs; mkdir /sys/fs/selinux; echo 1 >/sys/fs/selinux/enforce
		mount -t tmpfs -o mode=755 tmpfs /srv; mkdir /srv/ram; mount -t ramfs -o mode=755 ramfs /srv/ram`)
	harness.WriteFile(t, "/etc/selinux/config", "SELINUX=enforcing\nSELINUXTYPE=targeted\n")
	harness.WriteFile(t, "/etc/selinux/targeted/setrans.conf", "s0:c1=Secret\n")
	harness.WriteFile(t, fileContexts, `/.*                   system_u:object_r:file_t:s0
/.*                -d system_u:object_r:directory_t:s0
/.*                -l system_u:object_r:link_t:s0
/srv/tree/.*\.key     system_u:object_r:key_t:s0
/srv/none             <<none>>
`)
	if unix.Lsetxattr("/srv", "security.selinux", []byte("made:up:label_t:s0\x00"), 0) != nil {
		testenv.Skip(t, "needs a kernel that stores any label, as one without SELinux does")
	}
}

func labelOf(path string) string {
	buffer := make([]byte, 256)
	size, err := unix.Lgetxattr(path, "security.selinux", buffer)
	if err != nil {
		return ""
	}
	return strings.TrimSuffix(string(buffer[:size]), "\x00")
}

func chcon(t *testing.T, label string, paths ...string) {
	t.Helper()
	for _, path := range paths {
		if err := unix.Lsetxattr(path, "security.selinux", []byte(label+"\x00"), 0); err != nil {
			t.Fatal(path, err)
		}
	}
}

func waitForLabel(t *testing.T, path, want string) {
	t.Helper()
	testenv.Eventually(t, path+" to have the label "+want, func() bool { return labelOf(path) == want })
}

func TestFilesGetTheirSELinuxContexts(t *testing.T) {
	t.Parallel()
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	testenv.Programs(t, "python3")
	imitateSELinux(t)
	harness.Shell(t, `cd /srv; mkdir tree real; ln -s real alias; ln -s target followed; useradd ann
		touch tree/a.key tree/b old rewritten ignored typed none either joined-ignored target hosts lines`)
	const old = "staff_u:object_r:old_t:s0"
	for _, name := range strings.Fields("tree tree/a.key tree/b old rewritten ignored typed none either joined-ignored followed target hosts lines") {
		chcon(t, old, "/srv/"+name)
	}
	harness.WriteFile(t, fileContexts+".local", "/srv/real/.+ system_u:object_r:real_t:s0\n")
	harness.WriteFile(t, "/opt/has-label", `import os, sys; sys.exit(b"file_t" not in os.getxattr(sys.argv[1], "security.selinux"))`)
	apply := []string{"apply", "--vardir", t.TempDir(), "--puppet-version", "7", "--detailed-exitcodes", "-e", `
		file {
		  '/srv/new':        content => 'x', validate_cmd => '/usr/bin/python3 /opt/has-label %';
		  '/srv/made':       ensure => directory;
		  '/srv/made/link':  ensure => link, target => '/srv/new';
		  '/srv/tree':       ensure => directory, recurse => true, seluser => 'user_u';
		  '/srv/old':        mode => '0600';
		  '/srv/rewritten':  content => 'x';
		  '/srv/declared':   content => 'x', seltype => 'own_t', selrange => 'Secret';
		  '/srv/ignored':    content => 'x', selinux_ignore_defaults => true;
		  '/srv/typed':      selinux_ignore_defaults => true, seltype => 'own_t';
		  '/srv/either':     seltype => ['own_t', 'old_t'];
		  '/srv/none':       content => 'x';
		  '/srv/followed':   links => follow;
		  '/srv/alias/file': content => 'x';
		  '/srv/ram/file':   content => 'x', seltype => 'own_t';
		  '/srv/refused':    content => 'x', selinux_ignore_defaults => true, seltype => 'own_t';
		}
		concat_file { '/srv/joined': tag => 'a', seltype => 'own_t'; '/srv/joined-ignored': tag => 'b', selinux_ignore_defaults => true }
		concat_fragment { 'a': target => '/srv/joined', content => 'x'; 'b': target => '/srv/joined-ignored', content => 'x' }
		host { 'a': ip => '192.0.2.1', target => '/srv/hosts'; 'b': ip => '192.0.2.2', target => '/srv/new-hosts' }
		file_line { 'a': path => '/srv/lines', line => 'x' }
		ssh_authorized_key { 'a': user => 'ann', type => 'ssh-rsa', key => 'AAAA', target => '/srv/keys', drop_privileges => false }`}

	result := harness.Run(t, harness.Taut, apply...)
	if result.Status != 2 {
		t.Fatal(result)
	}
	harness.WantMatch(t, result.Stdout+result.Stderr, `File\[/srv/old\]: seltype changed from old_t to file_t`)
	harness.WantMatch(t, result.Stdout+result.Stderr, `cannot give /srv/refused the SELinux context`)
	const file = "system_u:object_r:file_t:s0"
	for name, want := range map[string]string{
		"new":            file,
		"made":           "system_u:object_r:directory_t:s0",
		"made/link":      "system_u:object_r:link_t:s0",
		"tree":           "user_u:object_r:directory_t:s0",
		"tree/a.key":     "user_u:object_r:key_t:s0",
		"tree/b":         "user_u:object_r:file_t:s0",
		"old":            file,
		"rewritten":      file,
		"declared":       "system_u:object_r:own_t:s0:c1",
		"ignored":        old,
		"typed":          "staff_u:object_r:own_t:s0",
		"either":         "system_u:object_r:old_t:s0",
		"none":           old,
		"followed":       "system_u:object_r:link_t:s0",
		"target":         old,
		"real/file":      "system_u:object_r:real_t:s0",
		"ram/file":       "",
		"joined":         "system_u:object_r:own_t:s0",
		"joined-ignored": old,
		"hosts":          file,
		"new-hosts":      file,
		"keys":           file,
		"lines":          old,
		"refused":        "",
	} {
		if got := labelOf("/srv/" + name); got != want {
			t.Errorf("/srv/%s has the label %q, want %q", name, got, want)
		}
	}
	if again := harness.Run(t, harness.Taut, apply...); again.Status != 0 {
		t.Errorf("a second run changed something: %v", again)
	}
	harness.Must(t, harness.Taut, "apply", "--vardir", t.TempDir(), "--puppet-version", "8", "-e", `file { '/srv/alias/file': }`)
	if got := labelOf("/srv/real/file"); got != file {
		t.Errorf("Puppet 8 goes by the path as it is declared, but the label is %q", got)
	}
}

func TestSELinuxContextsAreKept(t *testing.T) {
	t.Parallel()
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	imitateSELinux(t)
	harness.WriteFile(t, "/srv/tree/deep/leaf", "x")
	daemon := harness.StartDaemon(t, t.TempDir(), "--grace", "0", "-e", `
		file { '/srv/conf': content => 'good'; '/srv/tree': ensure => directory, recurse => true }`)
	daemon.Wait()
	harness.WantMatch(t, daemon.Must("why", "File[/srv/conf]"), "SELinux policy")
	paths := []string{"/srv/conf", "/srv/tree/deep/leaf"}
	waitForAll := func(want string) {
		t.Helper()
		for _, path := range paths {
			waitForLabel(t, path, want)
		}
		daemon.Wait()
	}

	chcon(t, "system_u:object_r:wrong_t:s0", paths...)
	waitForAll("system_u:object_r:file_t:s0")

	harness.WriteFile(t, fileContexts+".local", "/srv/.* -- system_u:object_r:local_t:s0\n")
	waitForAll("system_u:object_r:local_t:s0")

	harness.WriteFile(t, "/etc/selinux/mls/contexts/files/file_contexts", "/.* system_u:object_r:mls_t:s0\n")
	harness.WriteFile(t, "/etc/selinux/config", "SELINUXTYPE=mls\n")
	waitForAll("system_u:object_r:mls_t:s0")

	harness.WriteFile(t, "/etc/selinux/mls/contexts/files/file_contexts.local", "/srv/conf\n")
	daemon.WaitForLog("file_contexts.local: line 1 has no context")
	harness.WriteFile(t, "/srv/conf", "bad")
	harness.WaitForContent(t, "/srv/conf", "good")
}

func TestAContainersReadOnlySELinuxIsOff(t *testing.T) {
	t.Parallel()
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	imitateSELinux(t)
	harness.Shell(t, "mount -o remount,ro /sys/fs")
	harness.Must(t, harness.Taut, "apply", "--vardir", t.TempDir(), "-e", `file { '/srv/conf': content => 'x', seltype => 'own_t' }`)
	harness.WantContent(t, "/srv/conf", "x")
	if label := labelOf("/srv/conf"); label != "" {
		t.Errorf("the file was given the label %s", label)
	}
}
