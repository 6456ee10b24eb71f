// Package harness drives the built taut binary for the integration tests. Each package of tests calls Main
// from its TestMain, and then runs taut as a user would: a command to its end (Run), a daemon in the
// background (Start), one node on a manifest (Scratch), or brokers and nodes on loopback (Fleet).
package harness

import (
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/tautcm/taut/internal/testenv"
)

// binaryVariable names a taut binary to test instead of building one. Tests that move into a
// throwaway host find the binary through it.
const binaryVariable = "TEST_TAUT_BINARY"

// Taut is the path of the binary under test.
var Taut = os.Getenv(binaryVariable)

// Main runs a package's tests. If they have the race detector, so has taut, and a race in it fails them.
func Main(m *testing.M) {
	// The tests mostly wait for taut's timers, so more can run at once than there are cores.
	// A -parallel on the command line is parsed later, and wins.
	_ = flag.Set("test.parallel", strconv.Itoa(max(runtime.GOMAXPROCS(0), 6)))
	os.Exit(runTests(m, underRaceDetector()))
}

// MainStatic runs a package's tests on taut as it is released: static, and never with the race
// detector. It is for tests of memory and time limits, which the detector would exceed.
func MainStatic(m *testing.M) { os.Exit(runTests(m, false)) }

func runTests(m *testing.M, race bool) int {
	flag.Parse()
	if testing.Short() {
		fmt.Println("the integration tests do not run with -short")
		return 0
	}
	// Any manifest may read $facts.
	if testenv.MayAskACloud() {
		fmt.Println("no test was run: this", testenv.NeedsBlocklist)
		if testenv.MaySkip() {
			return 0
		}
		return 1
	}
	dir, err := os.MkdirTemp("", "taut-binary")
	if err == nil {
		defer os.RemoveAll(dir)
		err = prepare(dir, race)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "cannot prepare the tests:", err)
		return 1
	}
	status := m.Run()
	if reports := takeRaceReports("*"); reports != "" {
		fmt.Printf("--- FAIL: taut has a data race\n%s", reports)
		return 1
	}
	return status
}

// prepare puts the binary and the race reports of this package's tests in dir.
func prepare(dir string, race bool) error {
	// go test knows nothing of the binary's sources. With no log of what the tests read, it keeps no result.
	err := flag.Set("test.testlogfile", "")
	// Other users must be able to run the binary.
	err = errors.Join(err, os.Chmod(dir, 0o755), collectRaceReports(dir))
	if err != nil || Taut != "" {
		return err
	}
	Taut = filepath.Join(dir, "taut")
	return errors.Join(build(Taut, race), os.Setenv(binaryVariable, Taut))
}

// build makes the binary at path. All the packages of a checkout share one output file, which go build
// leaves alone while it is up to date, so only the first of them pays for linking.
func build(path string, race bool) error {
	cache, err := os.UserCacheDir()
	if err != nil {
		return err
	}
	kind, cgo := "static", "CGO_ENABLED=0"
	if race {
		kind, cgo = "race", "CGO_ENABLED=1"
	}
	checkout := sha256.Sum256([]byte(testenv.Path()))
	dir := filepath.Join(cache, "taut", "test-binaries", fmt.Sprintf("%x-%s", checkout[:6], kind))
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	lock, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX); err != nil {
		return err
	}

	shared := filepath.Join(dir, "taut")
	command := exec.Command("go", "build", "-trimpath", fmt.Sprint("-race=", race), "-o", shared, "./cmd/taut")
	command.Dir, command.Env, command.Stderr = testenv.Path(), append(os.Environ(), cgo), os.Stderr
	if err := command.Run(); err != nil {
		return err
	}
	// A copy stays as it is if the sources change while the tests run.
	binary, err := os.ReadFile(shared)
	if err != nil {
		return err
	}
	return os.WriteFile(path, binary, 0o755)
}
