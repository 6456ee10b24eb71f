// Package schedule provides the schedule type, and finds the schedule that a resource names.
package schedule

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/localzone"
	"github.com/tautcm/taut/internal/suggest"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/resource"
)

// New returns the provider, which only validates.
func New(kit.Settings) kit.Provider {
	return kit.Each(func(_ *kit.Site, declaration *graph.Resource) (resource.Unit, error) {
		_, err := read(declaration.Params)
		return kit.Inert(), err
	})
}

var builtin = map[string]*schedule{
	"puppet": {period: "hourly", repeat: 2},
	"hourly": {period: "hourly", repeat: 1}, "daily": {period: "daily", repeat: 1},
	"weekly": {period: "weekly", repeat: 1}, "monthly": {period: "monthly", repeat: 1},
	"never": {period: "never", repeat: 1},
}

// Of returns the schedule that a declaration names, or nil if it names none.
func Of(site *kit.Site, declaration *graph.Resource) (resource.Schedule, error) {
	if !declaration.Params.Has("schedule") {
		return nil, nil
	}
	name := declaration.Params.Text("schedule")
	if declared := site.Find(graph.Ref{Type: "Schedule", Title: name}); declared != nil {
		s, err := read(declared.Params)
		if err != nil || s.repeat == 0 && lengths[s.period] > 0 { // Puppet divides the period by it
			return nil, fmt.Errorf("its schedule %q is not valid", name)
		}
		return local{s}, nil
	}
	if s := builtin[name]; s != nil {
		return local{s}, nil
	}
	names := slices.Collect(maps.Keys(builtin))
	for _, declared := range site.OfType("Schedule") {
		names = append(names, declared.Name())
	}
	return nil, fmt.Errorf("no schedule is named %q%s", name, suggest.Hint(name, names))
}

// local is a schedule in whatever zone the machine has when it is consulted.
type local struct{ *schedule }

func (l local) Next(now, last time.Time) time.Time { return l.schedule.Next(localzone.In(now), last) }

func read(params graph.Params) (s *schedule, err error) {
	s = &schedule{repeat: 1}
	if s.period, err = kit.Choice(params, "period", "", "hourly", "daily", "weekly", "monthly", "never"); err != nil {
		return nil, err
	}
	match, err := kit.Choice(params, "periodmatch", "distance", "distance", "number")
	if err != nil {
		return nil, err
	}
	s.byCalendar = match == "number"
	if params.Has("repeat") {
		if s.repeat, err = strconv.Atoi(kit.Line(params.Text("repeat"))); err != nil {
			return nil, fmt.Errorf("repeat must be a whole number, not %s", graph.Describe(params.Get("repeat")))
		}
	}
	if s.byCalendar && (s.repeat != 1 || kit.IsString(params.Get("repeat"))) {
		return nil, errors.New("repeat must be the number 1 when periodmatch is number")
	}
	for _, text := range params.Texts("range") {
		w, ok := readWindow(text)
		if !ok {
			return nil, fmt.Errorf("range takes two times of day such as '2 - 4' or '22:30 - 01:00', not %q", text)
		}
		s.windows = append(s.windows, w)
	}
	for _, text := range params.Texts("weekday") {
		day, ok := readWeekday(text)
		if !ok {
			return nil, fmt.Errorf("weekday takes a day's name, or a number from 0 for Sunday to 6, not %q", text)
		}
		s.weekdays = append(s.weekdays, day)
	}
	return s, nil
}

var (
	timeRange     = regexp.MustCompile(`\d\s*-\s*\d`)
	leadingDigits = regexp.MustCompile(`\A\s*(\d*)`)
)

// readWindow is as lenient as Puppet: whatever follows the digits of an hour, minute or second is ignored.
func readWindow(text string) (w window, ok bool) {
	ends := strings.Split(text, "-")
	if !timeRange.MatchString(text) || len(ends) != 2 {
		return w, false
	}
	var seconds [2]int
	for i, end := range ends {
		var clock [3]int
		for unit, part := range strings.SplitN(end, ":", len(clock)) {
			clock[unit], _ = strconv.Atoi(leadingDigits.FindStringSubmatch(part)[1]) // None is zero, and a huge one the largest.
		}
		if clock[0] > 23 || clock[1] > 59 {
			return w, false
		}
		seconds[i] = (clock[0]*60+clock[1])*60 + min(clock[2], 59)
	}
	return window{seconds[0], seconds[1]}, true
}

// dayNames holds what may stand for each day, with or without "day" after it.
var dayNames = [7][]string{{"sun"}, {"mon"}, {"tue", "tues"}, {"wed", "wednes"}, {"thu", "thurs"}, {"fri"}, {"sat", "satur"}}

func readWeekday(text string) (time.Weekday, bool) {
	text = strings.ToLower(kit.Line(text))
	for day, names := range dayNames {
		if text == strconv.Itoa(day) || slices.Contains(names, strings.TrimSuffix(text, "day")) {
			return time.Weekday(day), true
		}
	}
	return 0, false
}
