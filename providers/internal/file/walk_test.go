package file

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/tautcm/taut/providers/resource"
)

// Checks of only what was noticed must be enough to keep a mirror right, whatever happens on either side.
func TestAMirrorConvergesOnEventsAlone(t *testing.T) {
	s, random := newScratch(t, "mkdir source t"), rand.New(rand.NewPCG(1, 1))
	f := s.file("t", `{"source": "@/source", "recurse": true, "purge": true, "force": true}`)
	f.Watch(func() {})
	defer f.Unwatch()
	anywhere := func() string {
		path := filepath.Join(s.dir, []string{"source", "t"}[random.IntN(2)])
		for range 1 + random.IntN(3) {
			path = filepath.Join(path, strconv.Itoa(random.IntN(2)))
		}
		return path
	}
	for round := range 25 {
		for range 12 {
			switch path := anywhere(); random.IntN(8) {
			case 0, 1:
				_ = os.MkdirAll(path, 0o755)
			case 2:
				_ = os.RemoveAll(path)
			case 3:
				_ = os.Rename(path, anywhere())
			case 4:
				_ = os.Symlink("nowhere/"+strconv.Itoa(round), path)
			default:
				_ = os.WriteFile(path, []byte(strconv.Itoa(random.Int())), 0o644)
			}
		}
		for deadline := time.Now().Add(30 * time.Second); ; {
			changes, err := f.Check(t.Context(), resource.Noticed)
			if len(changes) > 0 {
				_, err = f.Apply(t.Context(), changes)
			}
			if err != nil {
				t.Fatalf("round %d: %v", round, err)
			}
			difference, err := exec.Command("diff", "-r", "--no-dereference", s.dir+"/source", s.dir+"/t").CombinedOutput()
			if err == nil {
				break
			} else if time.Now().After(deadline) {
				t.Fatalf("round %d: %s", round, difference)
			}
		}
	}
}
