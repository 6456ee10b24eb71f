package daemon

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/tautcm/taut/integration/internal/harness"
	"github.com/tautcm/taut/internal/testenv"
)

var soakRounds = flag.Int("soak-rounds", 6, "how many rounds of drift, reloads and broker restarts to soak a daemon in")

// footprint is the least that each figure reads over a moment, which leaves out work that is ending.
func footprint(tb testing.TB, daemon *harness.Process, names ...string) map[string]float64 {
	least := map[string]float64{}
	for _, name := range names {
		least[name] = math.Inf(1)
	}
	for range 5 {
		_, metrics := harness.Fetch(tb, daemon.Site()+"/metrics", "")
		for _, name := range names {
			match := regexp.MustCompile(`(?m)^` + name + ` (\S+)$`).FindStringSubmatch(metrics)
			if match == nil {
				tb.Fatalf("no %s in:\n%s", name, metrics)
			}
			figure, _ := strconv.ParseFloat(match[1], 64)
			least[name] = min(least[name], figure)
		}
		time.Sleep(20 * time.Millisecond)
	}
	return least
}

func TestASoakedDaemonConvergesAndStaysTheSameSize(t *testing.T) {
	const files = 30
	f, random := harness.NewFleet(t), rand.New(rand.NewPCG(5, 6))
	// Each version drops a folder and adds one, so watches and goroutines have to be given back.
	code := func(version int) string {
		return harness.Pool("") + harness.Member(fmt.Sprint("self ", version)) + fmt.Sprintf(`
			file { ["${dir}/d", "${dir}/v%d"]: ensure => directory }
			file { "${dir}/v%[1]d/f": content => 'new' }
			%d.each |$i| { file { "${dir}/d/${i}": content => '%[1]d', mode => '0644', notify => Exec['/bin/true'] } }
			exec { '/bin/true': refreshonly => true }`, version, files)
	}
	broker, version := f.Broker(), 0
	node := f.Node("a", "production", code(version), "--http", "127.0.0.1:0")
	f.Node("b", "production", harness.Member("peer 0"))
	node.WaitUntilHealthy()
	// The goal of the next collection follows live memory, without the garbage.
	slack := map[string]float64{"go_goroutines": 4, "process_open_fds": 2, "go_memstats_next_gc_bytes": 8 << 20}
	measure := func() map[string]float64 {
		return footprint(t, node, "go_goroutines", "process_open_fds", "go_memstats_next_gc_bytes")
	}
	var before map[string]float64
	for round := 1; round <= *soakRounds; round++ {
		restartAt := random.IntN(40)
		for step := range 40 {
			if step == restartAt && round%2 == 1 {
				broker.Kill()
				broker = f.Broker()
			}
			// Drift races with repairs, so some of it fails.
			switch path := f.Path("a", "d", fmt.Sprint(random.IntN(files))); random.IntN(5) {
			case 0:
				_ = os.Remove(path)
			case 1:
				_ = os.Chmod(path, 0o600)
			case 2:
				version++
				f.Write("a", code(version))
			case 3:
				f.Write("a", "broken {")
			default:
				_ = os.WriteFile(path, []byte("drift"), 0o644)
			}
			time.Sleep(time.Duration(random.IntN(20)) * time.Millisecond)
		}
		version++
		f.Write("a", code(version))
		f.Write("b", harness.Member(fmt.Sprint("peer ", round)))
		f.WaitForPool("a", fmt.Sprintf("self %d\npeer %d\n", version, round))
		node.WaitUntilHealthy()
		for i := range files {
			path := f.Path("a", "d", fmt.Sprint(i))
			if info, err := os.Stat(path); err != nil || info.Mode() != 0o644 || harness.ContentOf(path) != fmt.Sprint(version) {
				t.Fatalf("round %d: %s is not as declared: %v, %v, %q", round, path, info, err, harness.ContentOf(path))
			}
		}
		if round == 2 {
			before = measure()
		}
	}
	defer func() { t.Logf("after two rounds: %v; at the end: %v", before, measure()) }()
	for name, was := range before {
		testenv.Eventually(t, name+" to come back down", func() bool { return measure()[name] <= was+slack[name] })
	}
}
