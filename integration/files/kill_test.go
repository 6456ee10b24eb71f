package files

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/tautcm/taut/integration/internal/harness"
)

var kills = flag.Int("kills", 15, "how often to kill an apply")

func TestKilledAppliesLeaveWholeFilesAndNoLitter(t *testing.T) {
	const files = 40
	s, random := newFileSite(t), rand.New(rand.NewPCG(1, 2))
	version := func(round int) string { return strings.Repeat(fmt.Sprintf("%07d\n", round), 2000) }
	declare := func(round int) {
		s.resources = nil
		for i := range files {
			s.declare(fmt.Sprint("f", i), fileAttributes{"content": version(round)})
		}
		// Its draft has a name for as long as the command runs.
		s.declare("validated", fileAttributes{"content": version(round), "validate_cmd": "/bin/sleep 0.02"})
		s.declare("link", fileAttributes{"target": fmt.Sprint(round)})
	}
	declare(0)
	s.apply()
	declare(1)
	began := time.Now()
	s.apply()
	span := time.Since(began)
	for round := 2; round < 2+*kills; round++ {
		declare(round)
		victim := harness.Start(t, s.vardir, exec.Command(harness.Taut, append([]string{"apply", "--vardir", s.vardir}, s.input()...)...))
		time.Sleep(time.Duration(random.Int64N(int64(span))))
		victim.Kill()
		for i := range files {
			if got := harness.ContentOf(s.path(fmt.Sprint("f", i))); len(got) != len(version(0)) || got != strings.Repeat(got[:8], 2000) {
				t.Fatalf("round %d: file %d is neither old nor new: %d bytes", round, i, len(got))
			}
		}
		// The restart need not manage the same files to clear up after them.
		s.resources = nil
		s.declare("f0", fileAttributes{"ensure": "file"})
		if result := s.apply(); result.Status != 0 {
			t.Fatalf("round %d: %v", round, result)
		}
		if entries, _ := os.ReadDir(s.root); len(entries) != files+2 {
			t.Fatalf("round %d: left with %v", round, entries)
		}
	}
}
