package engine

import (
	"fmt"
	"slices"
	"testing"
	"time"
)

func TestEventsNameTheirRevisionAndSayWhetherTheyCorrect(t *testing.T) {
	inWorld(t, func(w *world) {
		w.revisionID = "one"
		w.converge(file("config"), refreshOnly("reload", "config"))
		w.drift("config")
		w.settle()

		// A repair that is under way when a deploy arrives still belongs to the revision before.
		w.slow("config", time.Second)
		w.drift("config")
		time.Sleep(time.Second / 2)
		w.revisionID = "two"
		w.converge(file("config").wanting("newer"), refreshOnly("reload", "config"))

		var got []string
		for _, event := range w.events {
			got = append(got, fmt.Sprint(event.Kind, " ", event.RevisionID, " ", event.Corrective))
		}
		want := []string{
			"changed one false", "refreshed one false",
			"changed one true", "refreshed one true",
			"changed one true", "changed two false", "refreshed two false",
		}
		if !slices.Equal(got, want) {
			t.Errorf("got  %q\nwant %q", got, want)
		}
	})
}
