package bus

import (
	"fmt"
	"testing"
	"time"
)

func TestAStatusGivesWayToOneDeliveryOnly(t *testing.T) {
	start := time.Now()
	p := &publisher{interval: time.Minute, reportedAt: start}
	wantDue := func(want time.Duration) {
		t.Helper()
		wantText(t, p.statusDue().Sub(start).String(), want.String())
	}
	p.noteSynced(start)
	p.outdatedAt = start.Add(5 * time.Second)
	wantDue(5*time.Second + statusLag)
	p.noteSynced(start.Add(8 * time.Second)) // as slow as when a fleet joins
	wantDue(8*time.Second + statusPace)
	p.noteSynced(start.Add(8750 * time.Millisecond))
	wantDue(8*time.Second + statusPace)
}

func TestChurnDoesNotHoldBackTheStatus(t *testing.T) {
	s := newSite(t)
	web, admin := s.exporter("web", "production", "Host[a]"), s.admin("ops")
	web.Report("", "failed", []string{"broken"})
	turn := 0
	eventually(t, "[broken]", func() string {
		turn++
		web.Publish(catalog("production", fmt.Sprintf("Host[%d]", turn)))
		time.Sleep(statusPace / 10)
		return fmt.Sprint(storedStatus(t, admin, "production", "web").Faults)
	})
}
