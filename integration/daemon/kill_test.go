package daemon

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/tautcm/taut/integration/internal/harness"
	"github.com/tautcm/taut/internal/testenv"
)

var kills = flag.Int("kills", 15, "how often to kill a daemon")

// A versioned site has files that each notify a command, which copies what it finds. A copy that
// differs from its file is a lost refresh.
type versioned struct{ harness.Scratch }

const versionedFiles, versionLines = 8, 2000

func (v versioned) text(version int) string {
	return strings.Repeat(fmt.Sprintf("%07d\n", version), versionLines)
}

func (v versioned) file(i int) string { return v.Path(fmt.Sprint("files/", i)) }
func (v versioned) copy(i int) string { return v.Path(fmt.Sprint("copy", i)) }

func (v versioned) declare(version int) {
	v.Edit(fmt.Sprintf(`
		file { "${dir}/files": ensure => directory }
		%d.each |$i| {
		  file { "${dir}/files/${i}": content => '%s' }
		  ~> exec { "cp files/${i} copy${i}": refreshonly => true }
		}`, versionedFiles, v.text(version)))
}

func TestAKilledDaemonLeavesWholeFilesAndLosesNoRefresh(t *testing.T) {
	v, random := versioned{harness.NewScratch(t, "")}, rand.New(rand.NewPCG(3, 4))
	start := func() *harness.Process {
		return harness.StartDaemon(t, v.Vardir, append(v.Offline(), "--settle", "1ms", v.Manifest)...)
	}
	version := 1
	v.declare(version)
	daemon := start()
	daemon.Wait()
	for round := range *kills {
		switch round % 3 {
		case 0: // a first apply
			daemon.Kill()
			version++
			v.declare(version)
			daemon = start()
		case 1: // a reload
			version++
			v.declare(version)
		case 2: // repairs
			for i := range versionedFiles {
				harness.WriteFile(t, v.copy(i), "stale")
				harness.WriteFile(t, v.file(i), v.text(0))
			}
		}
		// Going by progress puts the kill amid the work, however slow the machine is.
		if i := random.IntN(versionedFiles + 1); i < versionedFiles {
			for deadline := time.Now().Add(harness.Patience); harness.ContentOf(v.file(i)) != v.text(version) && time.Now().Before(deadline); {
				time.Sleep(100 * time.Microsecond)
			}
		}
		time.Sleep(time.Duration(random.Int64N(int64(100*time.Microsecond) << random.IntN(13))))
		daemon.Kill()
		for i := range versionedFiles {
			if got := harness.ContentOf(v.file(i)); got != v.text(version) && got != v.text(version-1) && got != v.text(0) {
				t.Fatalf("round %d: file %d is neither old nor new: %d bytes", round, i, len(got))
			}
		}
		daemon = start()
		daemon.Wait()
		for i := range versionedFiles {
			// A copy that the killed daemon started may still be running.
			testenv.Eventually(t, fmt.Sprintf("the refresh of file %d in round %d", i, round), func() bool { return harness.ContentOf(v.copy(i)) == v.text(version) })
		}
		if entries, _ := os.ReadDir(v.Path("files")); len(entries) != versionedFiles || strings.Contains(daemon.Log(), "damaged") {
			t.Fatalf("round %d: left with %v", round, entries)
		}
	}
	daemon.Stop()
	if litter := harness.Must(t, "find", v.Dir, "-name", ".taut-*"); litter != "" {
		t.Fatalf("left behind: %s", litter)
	}
}
