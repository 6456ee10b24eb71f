package cluster

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/tautcm/taut/integration/internal/harness"
)

// BenchmarkExportToCollectedFile gives the median time from a node publishing to the changed file on a
// collector, beside a bare synced delivery through a plain NATS server plus a synced file write.
func BenchmarkExportToCollectedFile(b *testing.B) {
	const samples = 21
	f := harness.NewFleet(b)
	f.Broker()
	web := simulate(f, "web")
	web.Publish(memberCatalog("web", "production", "first"))
	f.Node("lb", "production", harness.Pool(harness.OwnEnvironment)).Wait()
	bare := bareDelivery(f)
	bare("first")
	events, err := fsnotify.NewWatcher()
	if err != nil || events.Add(f.Path("lb")) != nil {
		b.Fatal("cannot watch the pool: ", err)
	}
	defer events.Close()

	var ours, peers []float64
	for b.Loop() {
		for range samples {
			line := fmt.Sprint(len(ours))
			// A collector takes changes that are closer than a second together.
			time.Sleep(1200 * time.Millisecond)
			began := time.Now()
			web.Publish(memberCatalog("web", "production", line))
			for harness.ContentOf(f.Path("lb", "pool")) != line+"\n" {
				select {
				case <-events.Events:
				case <-time.After(harness.Patience):
					b.Fatal("the pool did not change")
				}
			}
			ours = append(ours, time.Since(began).Seconds())

			time.Sleep(300 * time.Millisecond)
			began = time.Now()
			bare(line)
			peers = append(peers, time.Since(began).Seconds())
		}
	}
	slices.Sort(ours)
	slices.Sort(peers)
	middle := len(ours) / 2
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ours[middle]*1000, "taut-ms")
	b.ReportMetric(peers[middle]*1000, "bare-ms")
	b.ReportMetric(ours[middle]/peers[middle], "x-bare")
}

// BenchmarkThousandNodes gives the time from 1,000 nodes starting to connect until ten daemons each have
// all of them in a file, and the broker's peak memory and CPU time.
func BenchmarkThousandNodes(b *testing.B) {
	const nodes, collectors = 1000, 10
	for b.Loop() {
		f := harness.NewFleet(b)
		broker := f.Broker()
		var daemons []*harness.Process
		for i := range collectors {
			daemons = append(daemons, f.Node(fmt.Sprint("lb", i), "production", harness.Pool(harness.OwnEnvironment)))
		}
		for _, daemon := range daemons {
			daemon.Wait()
		}
		time.Sleep(time.Second)

		began := time.Now()
		for i := range nodes {
			name := fmt.Sprintf("web%04d.example.com", i)
			simulate(f, name).Publish(memberCatalog(name, "production", name))
		}
		for i := range collectors {
			for strings.Count(harness.ContentOf(f.Path(fmt.Sprint("lb", i), "pool")), "\n") < nodes {
				if time.Sleep(20 * time.Millisecond); time.Since(began) > 3*time.Minute {
					b.Fatal("no full view")
				}
			}
		}
		b.ReportMetric(time.Since(began).Seconds(), "full-view-s")

		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", broker.PID()))
		peak, _ := strconv.ParseFloat(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]), 64)
		b.ReportMetric(peak/1024, "broker-MB")
		broker.Kill()
		b.ReportMetric((broker.Command.ProcessState.UserTime() + broker.Command.ProcessState.SystemTime()).Seconds(), "broker-cpu-s")
	}
	b.ReportMetric(0, "ns/op")
}
