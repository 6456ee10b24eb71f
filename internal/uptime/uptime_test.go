package uptime

import (
	"testing"
	"time"
)

func TestSince(t *testing.T) {
	stored := Moment{Boot: "first", Uptime: time.Hour, Wall: time.Unix(1e9, 0)}
	for name, c := range map[string]struct {
		boot               string
		uptime, wall, want time.Duration
	}{
		"a clock stepped forward":         {"first", 61 * time.Minute, 100 * time.Hour, time.Minute},
		"a clock stepped back":            {"first", 61 * time.Minute, -time.Hour, time.Minute},
		"a reboot into a fast clock":      {"second", time.Minute, 2 * time.Hour, time.Minute},
		"a reboot into a slow clock":      {"second", time.Minute, -2 * time.Hour, 0},
		"a container on a long-lived box": {"second", 900 * time.Hour, time.Minute, time.Minute},
		"a week switched off":             {"second", time.Minute, 7 * 24 * time.Hour, 6 * 24 * time.Hour},
	} {
		now := Moment{Boot: c.boot, Uptime: c.uptime, Wall: stored.Wall.Add(c.wall)}
		if got := now.Since(stored); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
