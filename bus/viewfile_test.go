package bus

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

// TestRestartAfterAKillHasTheViewThatWasAdopted copies the files as a kill would leave them, before the durable save.
func TestRestartAfterAKillHasTheViewThatWasAdopted(t *testing.T) {
	s := newSite(t)
	web := s.exporter("web", "production", "Host[durable]")
	file := filepath.Join(t.TempDir(), "view")
	collector := s.join("lb", func(o *Options) { o.ViewFile = file })
	adopt := func(title string) {
		publish(t, web, catalog("production", "Host["+title+"]"))
		eventually(t, title+"@web/production", hosts(t, collector))
		collector.saveView(false)
	}
	killedCopy := func() string {
		collector.saving.Lock()
		defer collector.saving.Unlock()
		copied := filepath.Join(t.TempDir(), "view")
		for _, suffix := range []string{"", ".recent"} {
			check(t, os.WriteFile(copied+suffix, must(os.ReadFile(file+suffix)), 0o600))
		}
		return copied
	}

	adopt("durable")
	collector.saveView(true)
	copies := map[string]string{"durable": killedCopy()}
	// The second is the shorter, so writing it over the first would leave a tail.
	for _, title := range []string{"first-after-the-durable-save", "second"} {
		adopt(title)
		copies[title] = killedCopy()
	}
	s.stop()

	for title, copied := range copies {
		restarted := s.join("lb", func(o *Options) { o.ViewFile = copied })
		stays(t, 20*time.Millisecond, title+"@web/production", hosts(t, restarted))
	}
}
