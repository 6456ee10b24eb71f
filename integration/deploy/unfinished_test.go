package deploy

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tautcm/taut/integration/internal/harness"
	"github.com/tautcm/taut/internal/testenv"
)

// background starts commands in the site's folder, and returns a function that waits for their exit status.
func (s site) background(commands string) (wait func() int) {
	s.t.Helper()
	process := harness.Start(s.t, "", exec.Command("bash", "-ec", s.script(commands)))
	return func() int {
		<-process.Exited
		return process.Command.ProcessState.ExitCode()
	}
}

func TestAFreshCloneEmptiesNeitherTheCatalogNorTheExports(t *testing.T) {
	s := newSite(t)
	f := &harness.Fleet{TB: t, Dir: s.path("fleet"), URL: harness.UnusedAddress(t)}
	f.Broker()
	files := s.release(1)
	files["manifests/site.pp"] += harness.Member("web")
	s.commit("origin", files)
	s.clone()
	daemon := s.start("--bus", f.URL)
	f.Node("lb", "production", harness.Pool(""))
	f.WaitForPool("lb", "web\n")
	f.GuardPool("lb", `web\n`)

	// While it fetches, the folder holds only .git, and git has no lock there.
	fetch := newGate(t)
	cloned := s.background(fmt.Sprintf("rm -rf %[1]s; git clone -q --no-local -u '%s; git-upload-pack' origin %[1]s", s.code, fetch.program))
	fetch.waitUntilReached()
	waitForDeferral(t, daemon, "manifest")
	waitForState(t, daemon, "stale")
	s.wantInForce(1)

	daemon.Kill()
	daemon = s.start("--bus", f.URL)
	waitForDeferral(t, daemon, "manifest")
	s.wantInForce(1)

	fetch.open()
	if status := cloned(); status != 0 {
		t.Fatalf("git exited with %d", status)
	}
	daemon.WaitUntilHealthy()
}

func TestAFileThatIsStillBeingWrittenIsNotCompiled(t *testing.T) {
	for _, name := range []string{"data/common.yaml", "manifests/site.pp", "modules/app/files/number", "modules/app/facts.d/role.txt"} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			files := s.release(1)
			files["modules/app/facts.d/role.txt"] = "role=db\n"
			files["manifests/role.pp"] = "file { '" + s.path("out/role") + "': content => \"${facts['role']}\" }"
			s.place(files)
			daemon := s.start()
			daemon.Wait()
			revision := daemon.Status().Catalog.Revision

			// As `generate >FILE` does, this empties the file well before it writes.
			writer, err := os.Create(s.code + "/" + name)
			if err != nil {
				t.Fatal(err)
			}
			defer writer.Close()
			waitForDeferral(t, daemon, name)
			s.wantInForce(1)
			harness.WantContent(t, s.path("out/role"), "db")
			if got := daemon.Status().Catalog.Revision; got != revision {
				t.Errorf("the revision went from %s to %s", revision, got)
			}

			if _, err := writer.WriteString(files[name]); err != nil || writer.Close() != nil {
				t.Fatal("cannot finish the file: ", err)
			}
			daemon.Wait()
			s.wantInForce(1)
		})
	}
}

// halfCheckedOut starts a node whose environment is a link into a checkout, and leaves that checkout
// locked, with release 2 in it.
func halfCheckedOut(t *testing.T) (site, *harness.Process) {
	s := newSite(t)
	testenv.WriteFiles(t, s.path("repository/puppet"), s.release(1))
	s.commit("repository", nil)
	s.shell("ln -s ../repository/puppet " + s.code)
	daemon := s.start()
	daemon.Wait()

	harness.WriteFile(t, s.path("repository/.git/index.lock"), "")
	testenv.WriteFiles(t, s.code, s.release(2))
	waitForDeferral(t, daemon, "index.lock")
	waitForState(t, daemon, "stale")
	s.wantInForce(1)
	s.wantNeverWritten(2)
	return s, daemon
}

func TestGitsLockIsSeenThroughALink(t *testing.T) {
	s, daemon := halfCheckedOut(t)
	s.shell("rm repository/.git/index.lock")
	s.waitFor(2)
	daemon.Wait()
}

func TestReloadNowEndsTheWaitForALockThatWasLeftBehind(t *testing.T) {
	s, daemon := halfCheckedOut(t)
	harness.WantMatch(t, daemon.Ask("reload").String(), `(?s)^exit 1.*index\.lock`)
	s.wantNeverWritten(2)
	daemon.Must("reload", "--now")
	s.waitFor(2)
}

func TestReloadReturnsTheOutcome(t *testing.T) {
	s := newSite(t)
	s.place(s.release(1))
	daemon := s.start("--reload", "signal")
	daemon.Wait()
	s.place(s.brokenRelease(2))
	harness.WantMatch(t, daemon.Ask("reload").String(), `(?s)^exit 1.*a broken release`)

	s.place(s.release(3))
	daemon.Must("reload")
	if revisions := daemon.Revisions(); len(revisions) != 2 || !revisions[0].InForce {
		t.Errorf("reload returned before the new revision was in force: %+v", revisions)
	}
	s.waitFor(3)
}

// commitForPuppetfile commits a release as a control repository, "origin", whose Puppetfile names a commit of
// the module's own repository. It returns the hash of the first.
func (s site) commitForPuppetfile(files map[string]string) string {
	s.t.Helper()
	control, module := maps.Clone(files), map[string]string{}
	for name, content := range files {
		if inner, ok := strings.CutPrefix(name, "modules/app/"); ok {
			module[inner] = content
			delete(control, name)
		}
	}
	control["Puppetfile"] = fmt.Sprintf("mod 'app',\n  :git => '%s',\n  :commit => '%s'\n", s.path("app"), s.commit("app", module))
	harness.WriteFile(s.t, s.path("r10k.yaml"), fmt.Sprintf("cachedir: %s\nsources:\n  main:\n    remote: %s\n    basedir: %s\n",
		s.path("cache"), s.path("origin"), s.path("environments")))
	return s.commit("origin", control)
}

const (
	r10kDeploy = "r10k deploy environment production --modules --config r10k.yaml"
	g10kDeploy = "g10k -config r10k.yaml"
)

// afterCheckout has git run a command after each checkout in the site.
func (s site) afterCheckout(command string) {
	testenv.WriteFiles(s.t, s.dir, map[string]string{"hooks/post-checkout": "#!/bin/sh\n" + command + "\n"})
	s.shell("git config --global core.hooksPath " + s.path("hooks"))
}

func TestR10kIsWaitedForBetweenTheEnvironmentAndItsModules(t *testing.T) {
	testenv.Programs(t, "r10k")
	s := newSite(t)
	s.commitForPuppetfile(s.release(1))
	s.shell(r10kDeploy)
	daemon := s.start()
	daemon.Wait()

	// The new data is then in place beside the old module, and git holds no lock.
	between := newGate(t)
	s.afterCheckout(between.program)
	second := s.commitForPuppetfile(s.release(2))
	deployed := s.background(r10kDeploy)
	between.waitUntilReached()
	waitForDeferral(t, daemon, "r10k")
	s.wantInForce(1)

	between.open()
	if status := deployed(); status != 0 {
		t.Fatalf("r10k exited with %d", status)
	}
	s.waitFor(2)
	daemon.Wait()
	if got := daemon.Status().Catalog.Revision; got != second {
		t.Errorf("the revision is %s, want %s", got, second)
	}
}

func TestADeployWhoseModuleCannotBeFetchedIsNotCompiled(t *testing.T) {
	for tool, deploy := range map[string]string{"r10k": r10kDeploy, "g10k": g10kDeploy} {
		t.Run(tool, func(t *testing.T) {
			testenv.Programs(t, tool)
			s := newSite(t)
			first := s.commitForPuppetfile(s.release(1))
			s.shell(deploy)
			daemon := s.start()
			daemon.Wait()
			if got := daemon.Status().Catalog.Revision; got != first {
				t.Errorf("the revision is %s, want the signature %s", got, first)
			}

			s.commitForPuppetfile(s.release(2))
			s.shell("mv app unreachable")
			if s.background(deploy)() == 0 {
				t.Fatal("the deploy did not fail")
			}
			waitForDeferral(t, daemon, tool)
			s.wantInForce(1)

			third := s.shell("mv unreachable app; git -C origin commit -q --allow-empty -m again; git -C origin rev-parse HEAD")
			s.shell(deploy)
			s.waitFor(2)
			daemon.Wait()
			if got := daemon.Status().Catalog.Revision; got != third {
				t.Errorf("the revision is %s, want the signature %s", got, third)
			}
		})
	}
}

// underDeploy gives the command line that runs a script under `taut deploy`.
func (s site) underDeploy(script string) string {
	return fmt.Sprintf("exec %s deploy --vardir %s -- sh -ec '%s'", harness.Taut, s.path("vardir"), script)
}

// stagedSite runs release 1 from a plain folder, and has release 2 in the folder "staged".
func stagedSite(t *testing.T) (site, *harness.Process) {
	s := newSite(t)
	testenv.WriteFiles(t, s.code, s.release(1))
	testenv.WriteFiles(t, s.path("staged"), s.release(2))
	daemon := s.start()
	daemon.Wait()
	return s, daemon
}

func (s site) copyStaged(folder string) string { return "cp -r staged/" + folder + " " + s.code }

func TestDeployHoldsCompilesWhileItsCommandRuns(t *testing.T) {
	s, daemon := stagedSite(t)
	halfway := newGate(t)
	deployed := s.background(s.underDeploy(s.copyStaged("data") + "; " + halfway.program + "; " + s.copyStaged("modules")))
	halfway.waitUntilReached()
	for range 2 {
		waitForDeferral(t, daemon, "deploy")
		s.wantInForce(1)
		daemon.Kill()
		daemon = s.start()
	}

	halfway.open()
	if status := deployed(); status != 0 {
		t.Fatalf("taut deploy exited with %d", status)
	}
	s.waitFor(2)
	daemon.Wait()
}

func TestAFailedDeployHoldsCompilesUntilOneSucceeds(t *testing.T) {
	s, daemon := stagedSite(t)
	if status := s.background(s.underDeploy(s.copyStaged("data") + "; exit 7"))(); status != 7 {
		t.Fatalf("taut deploy exited with %d, and its command with 7", status)
	}
	for range 2 {
		waitForDeferral(t, daemon, "deploy")
		waitForState(t, daemon, "stale")
		daemon.Signal(syscall.SIGHUP)
		s.wantInForce(1)
		daemon.Kill()
		daemon = s.start()
	}

	s.shell(s.underDeploy(s.copyStaged("modules")))
	s.waitFor(2)
	daemon.Wait()
}

func TestADeployThatIsKilledHoldsCompilesUntilReloadNow(t *testing.T) {
	s, daemon := stagedSite(t)
	s.background(s.underDeploy(s.copyStaged("data") + "; kill -KILL $PPID"))()
	waitForDeferral(t, daemon, "deploy")
	waitForState(t, daemon, "stale")
	s.wantInForce(1)

	s.shell(s.copyStaged("modules"))
	harness.WantMatch(t, daemon.Ask("reload").String(), `(?s)^exit 1.*deploy`)
	s.wantNeverWritten(2)
	daemon.Must("reload", "--now")
	s.waitFor(2)

	// The hold has ended for later edits too.
	s.edit("manifests/more.pp", "file { '"+s.path("out/more")+"': content => 'more' }")
	harness.WaitForContent(t, s.path("out/more"), "more")
	daemon.Wait()
}

func TestFilesThatABrokenCommitNeverReadMustBeQuietToo(t *testing.T) {
	s := newSite(t)
	s.place(s.release(1))
	daemon := s.start("--settle", "1s")
	daemon.Wait()
	s.edit("manifests/site.pp", "broken {")
	daemon.WaitUntilFault("site.pp")

	// The copy takes longer than --settle, though it never rests for so long.
	files := s.release(2)
	for _, name := range []string{
		"manifests/site.pp", "hiera.yaml", "data/common.yaml", "modules/app/manifests/init.pp",
		"modules/app/templates/number.epp", "modules/app/files/number",
	} {
		s.edit(name, files[name])
		time.Sleep(300 * time.Millisecond)
	}
	s.waitFor(2)
}
