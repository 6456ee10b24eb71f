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
	// An event is the second at which it happens, its resource, its kind and its cause. Each second has its own revision.
	for name, test := range map[string]struct{ events, want []string }{
		"retries, which stay below the news": {
			events: []string{"0 a failed start", "1 b failed start", "2 c changed drift", "300 a failed retry", "900 a failed retry"},
			want:   []string{"c changed x1 to 2", "b failed x1 to 1", "a failed x3 to 900"},
		},
		"what a failure blocks, which the root causes list": {
			events: []string{"0 a failed start", "1 b blocked start", "1 c blocked start"},
			want:   []string{"a failed x1 to 0"},
		},
		"not across a recovery": {
			events: []string{"0 a failed start", "1 b failed start", "2 a recovered retry", "3 a failed drift", "4 b failed retry"},
			want:   []string{"a failed x1 to 3", "a recovered x1 to 2", "b failed x2 to 4", "a failed x1 to 0"},
		},
		"nor across a reload or a long gap": {
			events: []string{"0 a failed start", "2 a failed reload", "3 a failed reload", "9000 a failed retry"},
			want:   []string{"a failed x1 to 9000", "a failed x1 to 3", "a failed x1 to 2", "a failed x1 to 0"},
		},
		"a first failure that comes ahead of its revision's announcement": {
			events: []string{"0 a failed start", "0 - reloaded -", "1 a failed retry"},
			want:   []string{"- reloaded x1 to 0", "a failed x2 to 1"},
		},
		"a retry by hand starts afresh": {
			events: []string{"0 a failed start", "1 a failed retry by hand", "2 a failed retry"},
			want:   []string{"a failed x2 to 2", "a failed x1 to 0"},
		},
		"a burst of repairs, but no first apply and no later repair": {
			events: []string{"0 a changed start", "1 a changed drift", "2 a changed drift", "900 a changed drift"},
			want:   []string{"a changed x1 to 900", "a changed x2 to 2", "a changed x1 to 0"},
		},
	} {
		f := &feed{}
		for _, line := range test.events {
			words := strings.SplitN(line, " ", 4)
			second, _ := strconv.ParseInt(words[0], 10, 64)
			f.add(api.Event{Time: time.Unix(second, 0), Resource: words[1], Kind: words[2], Cause: words[3], Revision: words[0]})
		}
		var got []string
		for _, e := range f.newestFirst() {
			got = append(got, fmt.Sprintf("%s %s x%d to %d", e.Ref, e.Kind, e.Count, e.Last.Unix()))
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
