package schedule

import (
	"slices"
	"time"
)

type schedule struct {
	windows    []window
	weekdays   []time.Weekday
	period     string
	repeat     int
	byCalendar bool
}

// A window runs between two seconds of the local day, both included, and past midnight unless from is the earlier.
type window struct{ from, to int }

const day = 24 * time.Hour

var lengths = map[string]time.Duration{"hourly": time.Hour, "daily": day, "weekly": 7 * day, "monthly": 30 * day}

// Next implements resource.Schedule.
func (s *schedule) Next(now, last time.Time) time.Time {
	if s.period == "never" {
		return time.Time{}
	}
	t := now
	if s.period != "" && !s.byCalendar {
		if due := last.Add(lengths[s.period] / time.Duration(s.repeat)); due.After(t) {
			t = due.In(now.Location())
		}
	}
	for end := t.Add(70 * day); t.Before(end); t = s.nextOpening(t) {
		if s.open(t) && s.newPeriod(t, last.In(t.Location())) {
			return t
		}
	}
	return time.Time{}
}

func secondOfDay(t time.Time) int {
	hour, minute, second := t.Clock()
	return (hour*60+minute)*60 + second
}

// nextOpening is the next full hour or start of a window, the only times at which a no can become a yes.
func (s *schedule) nextOpening(t time.Time) time.Time {
	second := secondOfDay(t)
	wait := 3600 - second%3600
	for _, w := range s.windows {
		if w.from > second {
			wait = min(wait, w.from-second)
		}
	}
	return t.Truncate(time.Second).Add(time.Duration(wait) * time.Second)
}

func (s *schedule) open(t time.Time) bool {
	on := func(weekday time.Weekday) bool { return s.weekdays == nil || slices.Contains(s.weekdays, weekday) }
	if s.windows == nil {
		return on(t.Weekday())
	}
	second := secondOfDay(t)
	return slices.ContainsFunc(s.windows, func(w window) bool {
		if second >= w.from {
			return (second <= w.to || w.to <= w.from) && on(t.Weekday())
		}
		return w.to <= w.from && second <= w.to && on((t.Weekday()+6)%7)
	})
}

// newPeriod compares whole dates. Puppet compares only the number of the hour, day or month, which would
// keep a daemon from ever repeating an hourly job whose range lies within one hour of the day.
func (s *schedule) newPeriod(t, last time.Time) bool {
	if !s.byCalendar || s.period == "" || last.IsZero() {
		return true
	}
	if s.period == "weekly" {
		t, last = t.AddDate(0, 0, -int(t.Weekday())), last.AddDate(0, 0, -int(last.Weekday()))
	}
	layout := map[string]string{"hourly": "2006-01-02 15", "daily": time.DateOnly, "weekly": time.DateOnly, "monthly": "2006-01"}[s.period]
	return t.Format(layout) != last.Format(layout)
}
