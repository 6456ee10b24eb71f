package deploy

import (
	"flag"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/tautcm/taut/integration/internal/harness"
	"github.com/tautcm/taut/internal/testenv"
)

var (
	soakDeploys = flag.Int("deploys", 5, "how many deploys of each kind to soak a daemon in")
	soakSeed    = flag.Uint64("deploy-seed", 1, "the seed of those deploys")
)

// stall holds a tool up in mid-deploy for longer than the default --settle, as a slow network or disk would.
const stall = "sleep 0.7"

// A method is a way to deploy. It gets a release ready, and returns the commands that deploy it.
type method struct {
	name     string
	programs []string
	prepare  func(s site, files map[string]string) (commands string)
}

var methods = []method{
	{"git pull", nil, func(s site, files map[string]string) string {
		// git stalls on the template, when it has written the data and the module's other files.
		files[".gitattributes"] = "*.epp filter=slow\n"
		s.shell("git config --global filter.slow.smudge '" + stall + "; cat'")
		s.commit("origin", files)
		return "if test -d " + s.code + "; then git -C " + s.code + " pull -q; else git clone -q origin " + s.code + "; fi"
	}},
	{"git clone", nil, func(s site, files map[string]string) string {
		s.commit("origin", files)
		return "rm -rf " + s.code + "; git clone -q --no-local -u '" + stall + "; git-upload-pack' origin " + s.code
	}},
	{"rsync", []string{"rsync"}, func(s site, files map[string]string) string {
		// Nothing marks a plain rsync as unfinished, so taut has only --settle to go by.
		testenv.WriteFiles(s.t, s.path("staged"), files)
		return "rsync -ac --delete staged/ " + s.code
	}},
	{"rsync under taut deploy", []string{"rsync"}, func(s site, files map[string]string) string {
		testenv.WriteFiles(s.t, s.path("staged"), files)
		return s.underDeploy("rsync -ac --exclude modules staged/ " + s.code + "; " + stall + "; rsync -ac --delete staged/ " + s.code)
	}},
	{"r10k", []string{"r10k"}, func(s site, files map[string]string) string {
		s.afterCheckout(stall)
		s.commitForPuppetfile(files)
		return r10kDeploy
	}},
	{"a flipped link", nil, func(s site, files map[string]string) string {
		testenv.WriteFiles(s.t, s.path("staged"), files)
		return `release=$(mktemp -d "$PWD/releaseXXXXXX")
			old=$(readlink ` + s.code + ` || true)
			cp -r staged/. "$release"
			ln -s "$release" next
			mv -T next ` + s.code + `
			rm -rf "$old"`
	}},
}

// The site's ledger has every write, so the soak sees a mixture however briefly it was in force.
func TestASoakOfDeploysNeverEnforcesAMixture(t *testing.T) {
	t.Parallel()
	for i, method := range methods {
		t.Run(method.name, func(t *testing.T) {
			testenv.Programs(t, method.programs...)
			soak(newSite(t), method, rand.New(rand.NewPCG(*soakSeed, uint64(i))))
		})
	}
}

func soak(s site, method method, random *rand.Rand) {
	start := func() *harness.Process { return s.start("--settle", "500ms") }
	inForce := 1
	s.shell(method.prepare(s, s.release(inForce)))
	daemon := start()
	daemon.Wait()

	for number := 2; number < 2+*soakDeploys; number++ {
		files, broken := s.release(number), number%4 == 0
		if broken {
			files = s.brokenRelease(number)
		}
		deployed := s.background(method.prepare(s, files))

		// A drift and a kill fall, in either order, within the deploy, the compile or the apply.
		outputs := slices.Sorted(maps.Keys(s.outputs(number)))
		for _, upset := range random.Perm(2) {
			time.Sleep(time.Duration(random.Int64N(int64(time.Second))))
			switch {
			case upset == 0:
				if err := os.WriteFile(outputs[random.IntN(len(outputs))], []byte("drifted"), 0o644); err != nil {
					s.t.Fatal(err)
				}
			case random.IntN(3) > 0:
				daemon.Kill()
				daemon = start()
			}
		}
		if status := deployed(); status != 0 {
			s.t.Fatalf("deploy %d exited with %d", number, status)
		}

		if broken {
			daemon.WaitUntilFault("a broken release")
			s.waitFor(inForce)
			s.wantNeverWritten(number)
		} else {
			inForce = number
			s.waitFor(inForce)
		}
		if written := s.written(); s.t.Failed() || !slices.IsSorted(written) {
			s.t.Fatalf("after deploy %d, the releases written are %v", number, written)
		}
	}
}
