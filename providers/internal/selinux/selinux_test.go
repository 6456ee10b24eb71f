package selinux

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/tautcm/taut/internal/testenv"
)

const contextsPath = "site/contexts/files/file_contexts"

// smallPolicy has a case of each of libselinux's rules of precedence.
var smallPolicy = map[string]string{
	"config": "# SELINUXTYPE=other\r\nSELINUX=enforcing\r\nSELINUXTYPE=site\r\n",
	contextsPath: `# A comment
/.*                      u:r:default_t:s0
/etc/exact\.conf         u:r:exact_t:s0
/etc/dotted.conf         u:r:dotted_t:s0
/etc/early(/.*)?         u:r:early_t:s0
/etc(/.*)?               u:r:etc_t:s0
/etc/typed(/.*)?     -d  u:r:directory_t:s0
/etc/typed(/.*)?     -l  u:r:link_t:s0
/etc/names?              u:r:optional_t:s0
/etc/(?!not)[a-z]+\.key  u:r:key_t:s0-s0:c0.c1023
/etc/one|/two            u:r:either_t
/tmp/.*                  <<none>>
/usr/lib(/.*)?           u:r:lib_t:s0
/home/.*                 u:r:outranked_t:s0
`,
	contextsPath + ".homedirs":  "/home/[^/]+/.+ u:r:home_t:s0\n",
	contextsPath + ".local":     "/etc/ex.* u:r:local_t:s0\n/home/app/.* u:r:app_t:s0\n",
	contextsPath + ".subs":      "/web /tmp\n/web /lib\n/chroot /\n",
	contextsPath + ".subs_dist": "/lib /usr/lib\n",
	"site/setrans.conf":         "#s1=SystemLow\ns0 = SystemLow\ns2=SystemLow\n",
}

var smallPolicyCases = []struct {
	path     string
	fileType uint32
	want     string
}{
	{"/other", unix.S_IFREG, "u:r:default_t:s0"},
	{"/etc/early/x", unix.S_IFREG, "u:r:etc_t:s0"},
	{"/etc/exact.conf", unix.S_IFREG, "u:r:exact_t:s0"},
	{"/etc/dotted.conf", unix.S_IFREG, "u:r:etc_t:s0"},
	{"/etc/extra", unix.S_IFREG, "u:r:local_t:s0"},
	{"/etc/typed/x", unix.S_IFREG, "u:r:etc_t:s0"},
	{"/etc/typed/x", unix.S_IFDIR, "u:r:directory_t:s0"},
	{"/etc/typed/x", unix.S_IFLNK, "u:r:link_t:s0"},
	{"/etc/name", unix.S_IFREG, "u:r:optional_t:s0"},
	{"/etc/host.key", unix.S_IFREG, "u:r:key_t:s0-s0:c0.c1023"},
	{"/etc/nothing.key", unix.S_IFREG, "u:r:etc_t:s0"},
	{"/etc/x/two", unix.S_IFREG, "u:r:either_t"},
	{"/two", unix.S_IFREG, "u:r:default_t:s0"},
	{"/tmp/x", unix.S_IFREG, ""},
	{"/home/ann/x", unix.S_IFREG, "u:r:home_t:s0"},
	{"/home/app/x", unix.S_IFREG, "u:r:app_t:s0"},
	{"/lib/x", unix.S_IFREG, "u:r:lib_t:s0"},
	{"/library", unix.S_IFREG, "u:r:default_t:s0"},
	{"/web/x", unix.S_IFREG, "u:r:lib_t:s0"},
	{"/chroot/etc/x", unix.S_IFREG, "u:r:etc_t:s0"},
}

func mustRead(tb testing.TB, s *store) Policy {
	tb.Helper()
	policy, err := s.current()
	if err != nil {
		tb.Fatal(err)
	}
	return policy
}

// contextOf is empty for a path with no default.
func contextOf(tb testing.TB, policy Policy, path string, fileType uint32) string {
	tb.Helper()
	label, err := policy.Default(path, fileType)
	if err != nil {
		tb.Fatal(err)
	}
	return strings.TrimLeft(label.String(), ":")
}

func TestRulesHaveLibselinuxsPrecedence(t *testing.T) {
	policy := mustRead(t, newStore(testenv.WriteFiles(t, t.TempDir(), smallPolicy)))
	for _, c := range smallPolicyCases {
		if got := contextOf(t, policy, c.path, c.fileType); got != c.want {
			t.Errorf("%s of type %o has the context %q, want %q", c.path, c.fileType, got, c.want)
		}
	}
	for name, want := range map[string]string{"SystemLow": "s0", "s0:c1": "s0:c1"} {
		if got := policy.RawRange(name); got != want {
			t.Errorf("the range %s is %s, want %s", name, got, want)
		}
	}
}

func TestNoAnswerOutlivesAChange(t *testing.T) {
	directory := testenv.WriteFiles(t, t.TempDir(), smallPolicy)
	s := newStore(directory)
	if first, second := mustRead(t, s), mustRead(t, s); first != second {
		t.Error("an unchanged policy was read anew")
	}
	for _, step := range []struct {
		files map[string]string
		want  string
	}{
		{map[string]string{contextsPath + ".local": "/srv/.* u:r:first_t:s0"}, "u:r:first_t:s0"},
		{map[string]string{contextsPath + ".local": "/srv/.* u:r:other_t:s0"}, "u:r:other_t:s0"},
		{map[string]string{contextsPath + ".subs": "/srv /etc"}, "u:r:etc_t:s0"},
		{map[string]string{"config": "", "targeted/contexts/files/file_contexts": "/.* u:r:targeted_t:s0"}, "u:r:targeted_t:s0"},
	} {
		testenv.WriteFiles(t, directory, step.files)
		if got := contextOf(t, mustRead(t, s), "/srv/x", unix.S_IFREG); got != step.want {
			t.Errorf("after writing %v, the context is %q, want %q", step.files, got, step.want)
		}
	}
}

func TestAPolicyThatCannotBeReadGivesNoDefaults(t *testing.T) {
	for text, want := range map[string]string{
		"\n/srv\n":            "file_contexts.local: line 2 has no context",
		"/srv -x u:r:t:s0 \n": `file_contexts.local: line 1 has the unknown file type "-x"`,
		"":                    "there is no ",
	} {
		directory := testenv.WriteFiles(t, t.TempDir(), smallPolicy)
		testenv.WriteFiles(t, directory, map[string]string{contextsPath + ".local": text})
		if text == "" {
			_ = os.Remove(filepath.Join(directory, contextsPath))
		}
		policy, err := newStore(directory).current()
		if err == nil || !strings.Contains(err.Error(), want) || policy != (Policy{}) {
			t.Errorf("for %q, got the error %v, want %q and no policy", text, err, want)
		}
	}
}
