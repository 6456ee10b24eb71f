package schedule

import (
	"strings"
	"testing"
	"time"

	. "github.com/tautcm/taut/providers/internal/providertest"
)

func TestNext(t *testing.T) {
	at := func(text string) time.Time {
		parsed, _ := time.ParseInLocation(time.DateTime, text, time.FixedZone("", 5*3600+1800))
		return parsed
	}
	now := at("2024-01-03 10:30:00") // A Wednesday.
	for _, c := range []struct{ attributes, last, want string }{
		{`{}`, "2024-01-03 10:29:59", "2024-01-03 10:30:00"},
		{`{"period": "never"}`, "", ""},
		{`{"period": "daily"}`, "", "2024-01-03 10:30:00"},
		{`{"period": "hourly", "repeat": 2}`, "2024-01-03 10:10:00", "2024-01-03 10:40:00"},
		{`{"period": "hourly", "periodmatch": "number"}`, "2024-01-03 10:10:00", "2024-01-03 11:00:00"},
		{`{"period": "weekly", "periodmatch": "number"}`, "2024-01-01 10:10:00", "2024-01-07 00:00:00"},
		{`{"period": "monthly", "periodmatch": "number", "weekday": "Mon"}`, "2024-01-01 10:10:00", "2024-02-05 00:00:00"},
		{`{"range": "2 - 10:30"}`, "", "2024-01-03 10:30:00"},
		{`{"range": ["2 - 4", "13:15:30 - 14"]}`, "", "2024-01-03 13:15:30"},
		{`{"range": "2 - 4", "period": "daily"}`, "2024-01-03 03:00:00", "2024-01-04 03:00:00"},
		{`{"range": "22 - 11", "weekday": "Tuesday"}`, "", "2024-01-03 10:30:00"},
		{`{"range": "22 - 11", "weekday": 3}`, "", "2024-01-03 22:00:00"},
	} {
		s, err := read(Declare(t, "schedule", "s", c.attributes).Params)
		if err != nil {
			t.Fatal(err)
		}
		if got := s.Next(now, at(c.last)); !got.Equal(at(c.want)) {
			t.Errorf("%s after %q: got %v, want %q", c.attributes, c.last, got, c.want)
		}
	}
}

func TestMistakes(t *testing.T) {
	for _, attributes := range []string{
		`{"range": "2"}`, `{"range": "2 - 24"}`, `{"weekday": 7}`, `{"period": "yearly"}`, `{"repeat": "often"}`, `{"repeat": 2, "periodmatch": "number"}`,
	} {
		if _, err := read(Declare(t, "schedule", "s", attributes).Params); err == nil {
			t.Errorf("%s was accepted", attributes)
		}
	}
	exec := Declare(t, "exec", "x", `{"schedule": "nightyl"}`)
	if _, err := Of(Site(t, exec, Declare(t, "schedule", "nightly", `{}`)), exec); err == nil || !strings.Contains(err.Error(), "'nightly'") {
		t.Errorf("a misspelt schedule gave %v", err)
	}
}
