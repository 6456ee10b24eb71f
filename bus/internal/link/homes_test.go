package link

import (
	"testing"

	"github.com/tautcm/taut/bus/internal/record"
)

// An imported node has no home, so its name would otherwise be in every request for as long as the feed lasts.
func TestAFeedAsksByNameOnlyAboutNodesThatTheBrokerHasForgotten(t *testing.T) {
	imported := record.Key{Writer: record.ByAdmin, Environment: "production", Type: "host", Node: "imported"}
	imports, err := record.Encode(record.Imports{Records: []record.Key{imported}})
	if err != nil {
		t.Fatal(err)
	}
	feed := &homesFeed{filter: record.Homes, held: map[record.Token]bool{"web": true, "imported": true, "moved": true, "forgotten": true}}
	feed.take(record.HomesAnswer{Records: []record.ShownRecord{
		{Key: record.HomeKey("web")},
		{Key: record.HomeKey("moved"), OnRequest: true},
		{Key: record.ImportsKey, Payload: imports},
	}})
	if len(feed.held) != 2 || !feed.held["moved"] || !feed.held["forgotten"] {
		t.Errorf("it goes on asking about %v", feed.held)
	}
}
