package origin

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/tautcm/taut/internal/testenv"
)

// wantWait compiles what is on disk, and checks the reason for waiting. With none, there must be no wait.
func (s *site) wantWait(reason string) (*Wait, Inputs) {
	s.Helper()
	read := s.read()
	wait := Unfinished(read, s.vardir, s.newest)
	if (wait == nil) != (reason == "") || wait != nil && !strings.Contains(wait.Reason, reason) {
		s.Fatalf("got the wait %+v, want %q", wait, reason)
	}
	return wait, read
}

func TestGitsLockIsSeenThroughAnyLink(t *testing.T) {
	for name, arrange := range map[string]string{
		"the environment": "rm -r envs/production; ln -s ../repo/puppet envs/production",
		"two links":       "rm -r envs/production; ln -s repo/puppet hop; ln -s $PWD/hop envs/production",
		"one file":        "ln -sf $PWD/repo/puppet/manifests/site.pp envs/production/manifests/site.pp",
		"a missing file":  "ln -sf $PWD/repo/gone/site.pp envs/production/manifests/site.pp",
		"a worktree":      "echo gitdir: $PWD/repo/.git > envs/production/.git; ln -s loop.pp envs/production/manifests/loop.pp",
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, plainSite)
			s.write(files{"repo/puppet/manifests/site.pp": "", "repo/.git/HEAD": ""})
			s.sh(arrange)
			s.wantWait("")
			s.write(files{"repo/.git/index.lock": ""})
			if wait, _ := s.wantWait("repo/.git/index.lock"); !wait.Stale {
				t.Error("the node is not stale at once")
			}
		})
	}
}

func TestAConflictIsAWait(t *testing.T) {
	s := newSite(t, plainSite)
	s.commit(production)
	s.sh("cd " + production + "; git checkout -q -b other; echo a > f; git add f; git commit -qm a; git checkout -q main; " +
		"echo b > f; git add f; git commit -qm b; git merge other || true")
	s.wantWait("merge")
	s.sh("git -C " + production + " merge --abort")
	s.wantWait("")
}

func TestAnOpenWriterIsAWait(t *testing.T) {
	s := newSite(t, plainSite)
	for _, path := range []string{"facts.json", production + "manifests/site.pp"} {
		file, err := os.OpenFile(s.dir+"/"+path, os.O_WRONLY, 0)
		must(t, err)
		s.wantWait(path)
		must(t, file.Close())
		s.wantWait("")
	}
}

func TestALostManifestIsAWait(t *testing.T) {
	for name, loss := range map[string]string{
		"the file":        "rm manifests/site.pp",
		"the folder":      "rm -r manifests",
		"the environment": "rm -r $PWD",
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, plainSite)
			s.deploy()
			s.sh("cd " + production + "; " + loss)
			wait, read := s.wantWait("lost its main manifest")
			if !wait.Stale || !wait.Lasting {
				t.Errorf("got %+v", wait)
			}
			s.restart()
			s.wantWait("lost its main manifest")
			s.edit(files{"environment.conf": "manifest = moved.pp", "moved.pp": ""})
			if wait := Unfinished(read, s.vardir, s.newest); wait != nil {
				t.Errorf("nothing would compile the finished deploy: %+v", wait)
			}
			s.wantWait("")
		})
	}
}

func TestASiteWithNoMainManifestWaitsOnlyForAClone(t *testing.T) {
	s := newSite(t, files{"modules/m/manifests/init.pp": "class m {}"}, func(s *site) {
		s.input.Code.NodeTerminus, s.input.Code.ExternalNodes = "exec", "/bin/sh "+s.dir+"/enc"
	})
	s.write(files{"enc": "echo {}"})
	s.commit(production)
	s.wantWait("")
	s.deploy()
	s.wantWait("")
	s.sh("mv envs/production repo")
	s.wantWait("lost its folder")
	s.sh("git init -q -b main envs/production")
	s.wantWait("checked nothing out")
	s.sh("git -C envs/production pull -q ../../repo main")
	s.wantWait("")
}

func TestR10kIsWaitedFor(t *testing.T) {
	s := newSite(t, nil)
	s.write(files{"repo/manifests/site.pp": "", "repo/Puppetfile": ""})
	finish := func(commit, success string) {
		s.edit(files{r10kRecord: `{"signature": "` + commit + `", "deploy_success": ` + success + `}`})
	}
	first := s.commit("repo")
	s.sh("rm -rf envs; git clone -q --reference repo repo envs/production")
	s.wantWait("first deploy")
	s.sh("touch -d '1 minute ago' envs/production/.git/index")
	s.wantWait("")
	s.sh("git -C envs/production remote add cache ../../repo")
	_, read := s.wantWait("first deploy")
	finish(first, "true")
	if wait := Unfinished(read, s.vardir, nil); wait != nil || !hasChanged(read) {
		t.Errorf("the record went unseen: %+v", wait)
	}
	s.deploy()

	second := s.commit("repo")
	s.sh("cd " + production + "; touch -d '1 minute ago' " + r10kRecord + "; git fetch -q; git read-tree -u --reset origin/main")
	s.wantWait("only just written")
	s.sh("git -C envs/production reset -q origin/main")
	s.wantWait("r10k has not finished")
	finish(second, "false")
	if wait, _ := s.wantWait("failed"); !wait.Lasting {
		t.Errorf("got %+v", wait)
	}
	finish(second, "true")
	s.wantWait("")

	// Someone commits by hand, and ends the wait.
	s.commit(production)
	s.wantWait("r10k has not finished")
	s.deploy()
	s.wantWait("")
}

func TestG10kIsWaitedFor(t *testing.T) {
	s := newSite(t, plainSite)
	s.edit(files{g10kRecord: `{"signature": "a", "deploy_success": true}`})
	s.deploy()
	s.sh("rm " + production + g10kRecord)
	s.wantWait("is gone")
	for _, record := range []string{"", `{"signature": "b", "deploy_success": false}`} {
		s.edit(files{g10kRecord: record})
		s.wantWait("g10k has not finished")
	}
	s.edit(files{g10kRecord: `{"signature": "b", "deploy_success": true}`})
	s.wantWait("")
}

func TestDeploy(t *testing.T) {
	s := newSite(t, plainSite)
	deploy := func(ctx context.Context, script string) error {
		command := exec.Command("sh", "-c", script)
		command.Dir = s.dir
		return Deploy(ctx, s.vardir, command)
	}
	if err := Deploy(t.Context(), s.vardir, exec.Command(s.dir+"/typo")); err == nil {
		t.Error("a missing command succeeded")
	}
	s.wantWait("")

	if exit, _ := errors.AsType[*exec.ExitError](deploy(t.Context(), "exit 3 # secret")); exit == nil || exit.ExitCode() != 3 {
		t.Errorf("got %v", exit)
	}
	if wait, _ := s.wantWait("exit status 3"); !wait.Lasting || strings.Contains(s.sh("cat "+DeployMarker(s.vardir)), "secret") {
		t.Errorf("got %+v, or the marker has the arguments", wait)
	}
	_ = Deploy(t.Context(), s.vardir, exec.Command(s.dir+"/typo"))
	s.wantWait("failed")
	must(t, deploy(t.Context(), "true"))
	s.wantWait("")

	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { ended <- deploy(ctx, "trap 'exit 0' TERM; touch started; while sleep 0.05; do :; done") }()
	testenv.Eventually(t, "the deploy starts", func() bool { return exists(s.dir + "/started") })
	must(t, ForgetFailedDeploy(s.vardir))
	if wait, _ := s.wantWait("is running sh"); wait.Stale || wait.Lasting {
		t.Errorf("got %+v", wait)
	}
	impatient, giveUp := context.WithCancel(t.Context())
	giveUp()
	if err := deploy(impatient, "touch overlapped"); err == nil || exists(s.dir+"/overlapped") {
		t.Errorf("a second deploy did not wait for the first: %v", err)
	}
	// This is what a deploy that is killed leaves behind.
	s.sh("cp var/deploying killed")
	cancel()
	if err := <-ended; !errors.Is(err, context.Canceled) {
		t.Errorf("an interrupted deploy gave %v", err)
	}
	s.wantWait("failed")
	s.sh("cp killed var/deploying")
	s.wantWait("was killed")
	must(t, ForgetFailedDeploy(s.vardir))
	s.wantWait("")
}
