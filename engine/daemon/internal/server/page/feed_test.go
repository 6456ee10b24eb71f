package page

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tautcm/taut/engine/api"
)

func TestRepeatsAreFolded(t *testing.T) {
	// An event is the second at which it happens, its resource, its kind and its cause.
	for name, test := range map[string]struct{ events, want []string }{
		"retries, whatever their cause and however far apart": {
			events: []string{"0 a failed start", "1 b failed start", "2 c changed drift", "300 a failed retry", "900 a failed retry"},
			want:   []string{"a failed x3 from 0", "c changed x1 from 2", "b failed x1 from 1"},
		},
		"but not across a recovery": {
			events: []string{"0 a failed start", "1 b failed start", "2 a recovered retry", "3 a failed drift", "4 b failed retry"},
			want:   []string{"b failed x2 from 1", "a failed x1 from 3", "a recovered x1 from 2", "a failed x1 from 0"},
		},
		"a burst of repairs, but no deploy and no later repair": {
			events: []string{"0 a changed reload", "1 a changed drift", "2 a changed drift", "900 a changed drift"},
			want:   []string{"a changed x1 from 900", "a changed x2 from 1", "a changed x1 from 0"},
		},
	} {
		f := &feed{}
		for _, line := range test.events {
			words := strings.Fields(line)
			second, _ := strconv.ParseInt(words[0], 10, 64)
			f.add(api.Event{Time: time.Unix(second, 0), Resource: words[1], Kind: words[2], Cause: words[3]})
		}
		var got []string
		for _, e := range f.newestFirst() {
			got = append(got, fmt.Sprintf("%s %s x%d from %d", e.Ref, e.Kind, e.Count, e.First.Unix()))
		}
		if !reflect.DeepEqual(got, test.want) {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestTheFeedKeepsTheNewest(t *testing.T) {
	f := &feed{}
	for i := range 3 * mostEntries {
		f.add(api.Event{Resource: strconv.Itoa(i), Kind: "changed"})
	}
	if entries := f.newestFirst(); len(entries) != mostEntries || entries[0].Ref != strconv.Itoa(3*mostEntries-1) {
		t.Errorf("%d entries, of which the first is %+v", len(entries), entries[0])
	}
}

func TestMessagesThatMayQuoteAValueAreLeftOut(t *testing.T) {
	for _, kind := range []string{"changed", "refreshed", "would_change", "drifted", "failed", "waiting", "stale", "paused", "new_kind"} {
		if text := textOf(api.Event{Kind: kind, Property: "mode", Message: "private"}); text == "" || strings.Contains(text, "private") {
			t.Errorf("an event of kind %s says %q", kind, text)
		}
	}
}
