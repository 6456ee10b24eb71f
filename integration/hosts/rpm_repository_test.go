package hosts

import (
	"fmt"
	"testing"

	"github.com/tautcm/taut/internal/testenv"

	"github.com/tautcm/taut/integration/internal/harness"
)

// An rpmSpec describes a tiny package, which installs /opt/NAME.
type rpmSpec struct {
	name string
	// scriptlets are further sections of the spec file, such as %post.
	scriptlets string
}

func (s rpmSpec) file() string { return "/srv/repository/noarch/" + s.name + "-1-1.noarch.rpm" }

// serveRpms builds the packages, and makes them dnf's only repository. It is for a throwaway host.
func serveRpms(tb testing.TB, specs ...rpmSpec) {
	tb.Helper()
	testenv.Programs(tb, "rpm", "rpmbuild", "createrepo_c", "dnf")
	for _, spec := range specs {
		harness.WriteFile(tb, "/srv/specs/"+spec.name+".spec", fmt.Sprintf(`Name: %s
Version: 1
Release: 1
Summary: A package for a test
License: MIT
BuildArch: noarch
AutoReqProv: no
%%global __os_install_post %%{nil}
%%description
A package for a test.
%%install
mkdir -p %%{buildroot}/opt
printf installed >%%{buildroot}/opt/%%{name}
%%files
/opt/%%{name}
%s
`, spec.name, spec.scriptlets))
	}
	harness.WriteFile(tb, "/etc/dnf/dnf.conf", "[main]\nplugins=0\nreposdir=/etc/yum.repos.d\n")
	harness.WriteFile(tb, "/etc/dnf/vars/releasever", "1\n")
	harness.WriteFile(tb, "/etc/yum.repos.d/local.repo", "[local]\nname=local\nbaseurl=file:///srv/repository\ngpgcheck=0\n")
	harness.Shell(tb, `rpmbuild --quiet -bb --define '_rpmdir /srv/repository' /srv/specs/*.spec; createrepo_c --quiet /srv/repository`)
}

// pausingScriptlet says that it has begun in /srv/began, and holds up its transaction until there is a /srv/go-on.
// It is in Lua, since the database has no package that provides a shell.
const pausingScriptlet = `%post -p <lua>
local began = io.open("/srv/began", "w")
began:write("yes")
began:close()
while not posix.access("/srv/go-on") do os.execute("sleep 0.05") end`
