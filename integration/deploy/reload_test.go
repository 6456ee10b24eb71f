package deploy

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tautcm/taut/internal/testenv"

	"github.com/tautcm/taut/integration/internal/harness"
)

// A liveSite is an environment whose one file resource shows its code's prefix and its data's greeting.
type liveSite struct {
	t                 *testing.T
	dir, code, target string
}

func newLiveSite(t *testing.T) liveSite {
	t.Parallel()
	dir := t.TempDir()
	s := liveSite{t, dir, dir + "/current", dir + "/target"}
	s.release("one", "hello")
	s.link("one")
	return s
}

func (s liveSite) manifest(prefix string) string {
	return "class greeter ($greeting) {\n  file { '" + s.target + "': content => \"" + prefix + " ${greeting}\" }\n}\n"
}

func (s liveSite) release(name, greeting string) {
	testenv.WriteFiles(s.t, filepath.Join(s.dir, name), map[string]string{
		"manifests/site.pp":                 "include greeter\n",
		"modules/greeter/manifests/init.pp": s.manifest(name),
		"hiera.yaml":                        "version: 5\nhierarchy:\n  - {name: all, paths: ['nodes/%{trusted.certname}.yaml', common.yaml]}\n",
		"data/common.yaml":                  "greeter::greeting: " + greeting + "\n",
	})
}

func (s liveSite) link(release string) {
	harness.Must(s.t, "ln", "-s", release, s.dir+"/next")
	harness.Must(s.t, "mv", "-T", s.dir+"/next", s.code)
}

func (s liveSite) start(args ...string) *harness.Process {
	return harness.StartDaemon(s.t, s.dir+"/var", append([]string{"--config", os.DevNull, "--certname", "node", "--settle", "50ms", s.code + "/manifests"}, args...)...)
}

func (s liveSite) edit(path, content string) {
	harness.WriteFile(s.t, filepath.Join(s.code, path), content)
}

// shows never asks the daemon, which would make it look at its inputs: only a watcher may tell it.
func (s liveSite) shows(want string) {
	s.t.Helper()
	harness.WaitForContent(s.t, s.target, want)
}

func TestReloadFollowsCodeAndData(t *testing.T) {
	s := newLiveSite(t)
	daemon := s.start()
	s.shows("one hello")

	s.edit("modules/greeter/manifests/init.pp", s.manifest("edited"))
	s.shows("edited hello")

	// In place, with the size and the time kept.
	harness.Shell(t, "cd "+s.code+"/data; cp -p common.yaml ../was; sed s/hello/howdy/ ../was >common.yaml; touch -r ../was common.yaml")
	s.shows("edited howdy")

	s.edit("data/nodes/node.yaml", "greeter::greeting: mine\n")
	s.shows("edited mine")

	s.edit("data/nodes/node.yaml", "\ufeff---\r\ngreeter::greeting: |\r\n  two\r\n  lines\r\n")
	s.edit("modules/greeter/manifests/init.pp", strings.ReplaceAll(s.manifest("crlf"), "\n", "\r\n"))
	s.shows("crlf two\nlines\n")

	harness.Must(t, "rm", "-r", s.code+"/data/nodes")
	s.shows("crlf howdy")

	s.edit("manifests/new/extra.pp", "file { '"+s.dir+"/extra': content => $facts['colour'] }\n")
	s.edit("modules/colours/facts.d/colour.txt", "colour=red\n")
	harness.WaitForContent(t, s.dir+"/extra", "red")
	s.edit("modules/colours/facts.d/colour.txt", "colour=blue\n")
	harness.WaitForContent(t, s.dir+"/extra", "blue")
	daemon.Wait()
	daemon.Stop()
}

func TestReloadFollowsAFlippedLink(t *testing.T) {
	s := newLiveSite(t)
	daemon := s.start()
	s.shows("one hello")
	s.release("two", "hi")
	s.link("two")
	s.shows("two hi")
	harness.Must(t, "rm", "-r", s.dir+"/one")
	s.edit("data/common.yaml", "greeter::greeting: watched\n")
	s.shows("two watched")

	// A release that differs in nothing must still be watched in place of the old one.
	harness.Must(t, "cp", "-a", s.dir+"/two", s.dir+"/copy")
	s.link("copy")
	testenv.Eventually(t, "a watch on the copy", func() bool { return daemon.Watches(s.dir + "/copy/data") })
	s.edit("data/common.yaml", "greeter::greeting: copied\n")
	s.shows("two copied")
}

func TestReloadWaitsForGit(t *testing.T) {
	s := newLiveSite(t)
	s.edit(".git/HEAD", "ref: refs/heads/main\n")
	daemon := s.start()
	daemon.Wait()
	s.edit(".git/index.lock", "")
	s.edit("data/common.yaml", "greeter::greeting: half\n")
	if result := daemon.Ask("wait", "--timeout", "1s"); result.Status != 1 {
		t.Errorf("settled in the middle of a checkout: %v", result)
	}
	harness.WantContent(t, s.target, "one hello")
	s.edit("data/common.yaml", "greeter::greeting: whole\n")
	harness.Must(t, "rm", s.code+"/.git/index.lock")
	s.shows("one whole")
}

func TestACheckoutThatStartsDuringACompileIsWaitedFor(t *testing.T) {
	s := newLiveSite(t)
	s.edit(".git/HEAD", "ref: refs/heads/main\n")
	// The command runs at the end of each compile, and takes git's lock once.
	s.edit("environment.conf", "config_version = version\n")
	s.edit("version", "#!/bin/sh\ncd "+s.code+"; [ -e armed ] && mv armed .git/index.lock; echo 1\n")
	harness.Must(t, "chmod", "+x", s.code+"/version")
	daemon := s.start()
	daemon.Wait()
	s.edit("armed", "")
	s.edit("data/common.yaml", "greeter::greeting: edited\n")
	daemon.WaitForLog("not compiling while git holds")
	harness.WantContent(t, s.target, "one hello")
	harness.Must(t, "rm", s.code+"/.git/index.lock")
	s.shows("one edited")
}

func TestBrokenEditKeepsTheLastCatalogAcrossARestart(t *testing.T) {
	for _, broken := range []struct{ path, content, fault string }{
		{"modules/greeter/manifests/init.pp", "class greeter {\n  file { 'x' }\n}\n", "init.pp:2"},
		{"data/common.yaml", "a: 1\nb: c: d\n", "common.yaml:2"},
	} {
		t.Run(filepath.Base(broken.path), func(t *testing.T) {
			s := newLiveSite(t)
			daemon := s.start()
			daemon.Wait()
			s.edit(broken.path, broken.content)
			for range 2 {
				daemon.WaitForFault(broken.fault)
				harness.WriteFile(t, s.target, "drift")
				s.shows("one hello")
				daemon.Kill()
				daemon = s.start()
			}
			daemon.WaitForFault(broken.fault)
			s.release("one", "mended")
			s.shows("one mended")
			daemon.Wait()
		})
	}
}

func TestEditingDataMovesARunningNode(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	class := func(environment string) string {
		return "class app1 { file { '" + dir + "/target': content => \"" + environment + " ${environment} ${env} ${lookup('app1_version')}\" } }"
	}
	const host = "/data/nonprod/app1/host1.yaml"
	testenv.WriteFiles(t, dir, map[string]string{
		"hiera.yaml": ":yaml:\n  :datadir: " + dir + "/data\n:hierarchy:\n" +
			"  - prod/%{application}/%{hostname}\n  - nonprod/%{application}/%{hostname}\n  - nonprod/%{application}/%{env}\n",
		"facts.json": `{"hostname": "host1"}`,
		host:         "classes: [app1]\nenv: dev\n", "data/nonprod/app1/dev.yaml": "app1_version: '3.0'", "data/nonprod/app1/qa.yaml": "app1_version: '2.0'",
		"code/production/modules/app1/manifests/init.pp": class("old"), "code/next/modules/app1/manifests/init.pp": class("new"),
	})
	daemon := harness.StartDaemon(t, dir+"/var", "--config", os.DevNull, "--settle", "50ms", "--node_terminus", "hiera",
		"--facts", dir+"/facts.json", "--hiera_config", dir+"/hiera.yaml", "--environmentpath", dir+"/code")
	harness.WaitForContent(t, dir+"/target", "old production dev 3.0")
	harness.WriteFile(t, dir+host, "classes: [app1]\nenv: qa\n")
	harness.WaitForContent(t, dir+"/target", "old production qa 2.0")
	harness.WriteFile(t, dir+host, "classes: [app1]\nenv: qa\nenvironment: next\napp1_version: own\n")
	harness.WaitForContent(t, dir+"/target", "new next qa own")

	harness.WriteFile(t, dir+"/data/nonprod/app2/host1.yaml", "classes: [app2]\n")
	daemon.WaitForLog("app2/host1.yaml")
	daemon.WaitForFault("app1/host1.yaml")
	// Once prod names the node, nothing in nonprod classifies it. Ordinary lookups still reach there.
	harness.WriteFile(t, dir+"/data/prod/app1/host1.yaml", "classes: [app1]\nenv: dev\nenvironment: next\n")
	harness.WaitForContent(t, dir+"/target", "new next dev own")
	daemon.Wait()
}
