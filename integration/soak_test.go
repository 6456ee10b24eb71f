package integration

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
)

var soakRounds = flag.Int("soak-rounds", 6, "how many rounds of drift, reloads and broker restarts to soak a daemon in")

// footprint is the least that each figure reads over a moment, which leaves out work that is ending.
func footprint(tb testing.TB, daemon *process, names ...string) map[string]float64 {
	least := map[string]float64{}
	for _, name := range names {
		least[name] = math.Inf(1)
	}
	for range 5 {
		_, metrics := fetch(tb, daemon.site()+"/metrics", "")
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
	f, random := newFleet(t), rand.New(rand.NewPCG(5, 6))
	// Each version drops a folder and adds one, so watches and goroutines have to be given back.
	code := func(version int) string {
		return pool("") + member(fmt.Sprint("self ", version)) + fmt.Sprintf(`
			file { ["${dir}/d", "${dir}/v%d"]: ensure => directory }
			file { "${dir}/v%[1]d/f": content => 'new' }
			%d.each |$i| { file { "${dir}/d/${i}": content => '%[1]d', mode => '0644', notify => Exec['/bin/true'] } }
			exec { '/bin/true': refreshonly => true }`, version, files)
	}
	broker, version := f.broker(), 0
	node := f.node("a", "production", code(version), "--http", "127.0.0.1:0")
	f.node("b", "production", member("peer 0"))
	node.waitUntilHealthy()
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
				broker.kill()
				broker = f.broker()
			}
			// Drift races with repairs, so some of it fails.
			switch path := f.path("a", "d", fmt.Sprint(random.IntN(files))); random.IntN(5) {
			case 0:
				_ = os.Remove(path)
			case 1:
				_ = os.Chmod(path, 0o600)
			case 2:
				version++
				f.write("a", code(version))
			case 3:
				f.write("a", "broken {")
			default:
				_ = os.WriteFile(path, []byte("drift"), 0o644)
			}
			time.Sleep(time.Duration(random.IntN(20)) * time.Millisecond)
		}
		version++
		f.write("a", code(version))
		f.write("b", member(fmt.Sprint("peer ", round)))
		f.waitForPool("a", fmt.Sprintf("self %d\npeer %d\n", version, round))
		node.waitUntilHealthy()
		for i := range files {
			path := f.path("a", "d", fmt.Sprint(i))
			if info, err := os.Stat(path); err != nil || info.Mode() != 0o644 || contentOf(path) != fmt.Sprint(version) {
				t.Fatalf("round %d: %s is not as declared: %v, %v, %q", round, path, info, err, contentOf(path))
			}
		}
		if round == 2 {
			before = measure()
		}
	}
	defer func() { t.Logf("after two rounds: %v; at the end: %v", before, measure()) }()
	for name, was := range before {
		eventually(t, name+" to come back down", func() bool { return measure()[name] <= was+slack[name] })
	}
}
