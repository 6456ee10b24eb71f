package deploy

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/tautcm/taut/integration/internal/harness"
)

func TestChangesCarryTheCommitAndSayWhetherTheyWereCorrective(t *testing.T) {
	s := newSite(t)
	first := s.commit("origin", s.release(1))
	s.clone()
	daemon := s.start()
	daemon.Wait()
	s.wantInForce(1)
	daemon.Wait()
	second := s.push(s.release(2))
	s.waitFor(2)
	daemon.Wait()

	copied := "File[" + s.path("out/copied") + "]"
	var got []string
	for _, event := range daemon.Events() {
		if event.Resource == copied && event.Corrective != nil {
			got = append(got, fmt.Sprint(event.Revision, " ", *event.Corrective))
		}
	}
	if want := []string{first + " false", first + " true", second + " false"}; !slices.Equal(got, want) {
		t.Errorf("the changes have the revisions and corrective flags %q, want %q", got, want)
	}
	for _, hash := range []string{first, second} {
		harness.WantMatch(t, daemon.Log(), `copied\]: .*changed.*`+hash[:7])
	}

	// An edit that is not committed keeps the id, and is a revision all the same.
	s.edit("manifests/more.pp", "notify { 'more': }")
	daemon.Wait()
	var ids []string
	for _, revision := range daemon.Revisions() {
		ids = append(ids, revision.ID)
	}
	if want := []string{second, second, first}; !slices.Equal(ids, want) {
		t.Errorf("the revisions are %q, want %q", ids, want)
	}
}

func TestTheIDIsTheOutputOfConfigVersionOrElseADigest(t *testing.T) {
	s := newSite(t)
	s.place(s.release(1))
	daemon := s.start()
	idOf := func(number int, configVersion string) string {
		t.Helper()
		files := s.release(number)
		if configVersion != "" {
			files["environment.conf"] = "config_version = version\n"
			files["version"] = "#!/bin/sh\n" + configVersion + "\n"
		}
		s.place(files)
		s.waitFor(number)
		daemon.Wait()
		return daemon.Status().Catalog.Revision
	}

	const hash = "5d41402abc4b2a76b9719d911017c592aa10f3e7"
	if got := idOf(2, "echo release-2"); got != "release-2" {
		t.Errorf("got %q, want the command's output", got)
	}
	if got := idOf(3, "echo $(hostname)-production-"+hash); got != hash {
		t.Errorf("got %q, want only the hash in the command's output", got)
	}

	timed := idOf(4, "date +%s")
	kept := len(daemon.Revisions())
	daemon.Must("reload")
	if got := daemon.Status().Catalog.Revision; got != timed || strings.Trim(got, "0123456789") == "" && len(got) == 10 {
		t.Errorf("a timestamp gave the ids %q and %q", timed, got)
	}
	if got := len(daemon.Revisions()); got != kept {
		t.Errorf("a reload with no edit made %d revisions of %d", got, kept)
	}

	// Each release is in a new folder, so this is also what another node would get.
	one, other, again := idOf(5, ""), idOf(6, ""), idOf(5, "")
	if one == "" || one == other || one != again {
		t.Errorf("the digests of two releases, and of the first again, are %q, %q and %q", one, other, again)
	}
}

func TestTheLastFiveRevisionsAreKept(t *testing.T) {
	s := newSite(t)
	hashes := []string{s.commit("origin", s.release(1))}
	s.clone()
	daemon := s.start()
	daemon.Wait()
	for number := 2; number <= 7; number++ {
		hashes = slices.Insert(hashes, 0, s.push(s.release(number)))
		daemon.Wait()
	}
	daemon.Kill()
	daemon = s.start()
	daemon.Wait()

	revisions := daemon.Revisions()
	if len(revisions) != 5 {
		t.Fatalf("got %+v", revisions)
	}
	for i, revision := range revisions {
		if revision.ID != hashes[i] || revision.InForce != (i == 0) || revision.Environment != "production" ||
			revision.CreatedAt.IsZero() || revision.Serial != revisions[0].Serial-i {
			t.Errorf("revision %d should be %s, and is %+v", i, hashes[i], revision)
		}
		harness.WantMatch(t, daemon.Must("revisions"), hashes[i][:7])
	}

	for number := 6; number >= 3; number-- {
		daemon.Must("revert")
		s.waitFor(number)
	}
	if result := daemon.Ask("revert"); result.Status != 1 {
		t.Errorf("a revert past the oldest revision: %v", result)
	}
	s.wantInForce(3)
}

// revertedSite has a checkout of release 2, and a daemon that has gone back to release 1.
func revertedSite(t *testing.T) (site, *harness.Process) {
	s := newSite(t)
	first := s.commit("origin", s.release(1))
	s.clone()
	daemon := s.start()
	daemon.Wait()
	files := s.release(2)
	files["manifests/added.pp"] = "file { '" + s.path("out/added") + "': content => 'added' }"
	s.push(files)
	daemon.Wait()

	// What only the newer revision declared is left as it is, and listed.
	harness.WantMatch(t, daemon.Must("revert"), `File\[.*/out/added\]`)
	s.waitFor(1)
	harness.WantContent(t, s.path("out/added"), "added")
	if got := daemon.Status().Catalog.Revision; got != first {
		t.Fatalf("the revision is %s, want %s", got, first)
	}
	return s, daemon
}

func TestARevertLastsUntilAnotherIDArrives(t *testing.T) {
	s, daemon := revertedSite(t)
	writes := len(s.written())
	daemon.Kill()
	daemon = s.start("--runinterval", "1s")
	s.wantInForce(1)

	// Neither a signal, a reload, nor an edit under the reverted id ends it.
	daemon.Signal(syscall.SIGHUP)
	s.edit("manifests/added.pp", "# edited")
	if result := daemon.Ask("reload"); result.Status != 1 {
		t.Errorf("reload, on a reverted node: %v", result)
	}
	s.wantInForce(1)
	if since := s.written()[writes:]; slices.Contains(since, 2) {
		t.Errorf("since the revert, it has written the releases %v", since)
	}
	if revisions := daemon.Revisions(); len(revisions) != 2 || revisions[0].InForce || !revisions[1].InForce {
		t.Errorf("got %+v", revisions)
	}

	s.push(s.release(3))
	s.waitFor(3)
	daemon.Wait()
	daemon.Kill()
	s.start().Wait()
	s.wantInForce(3)
}

func TestReloadNowEndsARevert(t *testing.T) {
	s, daemon := revertedSite(t)
	daemon.Must("reload", "--now")
	s.waitFor(2)
	daemon.Kill()
	s.start().Wait()
	s.wantInForce(2)
}

func TestABrokenCommitDoesNotEndARevert(t *testing.T) {
	s, daemon := revertedSite(t)
	s.push(s.brokenRelease(3))
	for range 2 {
		daemon.WaitUntilFault("a broken release")
		s.wantInForce(1)
		daemon.Kill()
		daemon = s.start()
	}
}

func TestRevisionsAreNeverEnforcedUnderAnotherCertname(t *testing.T) {
	f := harness.NewFleet(t)
	f.Broker()
	original := f.Node("db1", "production", `node 'db1' { file { "${dir}/identity": content => 'db1' } `+harness.Member("db1")+"}")
	original.Wait()
	original.Stop()

	// The machine is cloned, vardir and all, and renamed. No node definition matches it.
	harness.WriteFile(t, f.Path("db1", "identity"), "web7")
	clone := f.Restart("db1", "production", "--certname", "web7")
	clone.WaitForFault("web7")
	if result := clone.Ask("revert"); result.Status != 1 {
		t.Errorf("revert: %v", result)
	}
	clone.Stop()
	harness.WantContent(t, f.Path("db1", "identity"), "web7")
	if exports := f.Admin("exports", "--node", "web7"); strings.Contains(exports, "db1") {
		t.Errorf("the clone has published:\n%s", exports)
	}
}

func TestADeployWhileTheDaemonIsStoppedGivesCommandsUpstreamTheirTurn(t *testing.T) {
	const code = `exec { "/bin/echo run >>${dir}/runs": } -> file { "${dir}/conf": content => '%s' } file { "${dir}/other": content => '%s' }`
	s := newScratch(t, fmt.Sprintf(code, "1", "1"))
	for _, step := range []struct{ conf, other, wantRuns string }{
		{"1", "1", "run\n"},
		{"1", "2", "run\n"},
		{"2", "2", "run\nrun\n"},
		{"2", "2", "run\nrun\n"},
	} {
		s.Edit(fmt.Sprintf(code, step.conf, step.other))
		daemon := s.Run(s.Offline()...)
		daemon.Wait()
		daemon.Stop()
		harness.WantContent(t, s.Path("runs"), step.wantRuns)
	}
}
