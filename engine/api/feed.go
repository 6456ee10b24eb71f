package api

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"
)

// PastEventsHeader says how many of the events in a reply come from the history.
const PastEventsHeader = "Taut-Past-Events"

// A Feed is a daemon's past events, and perhaps those to come.
type Feed struct {
	// Past are oldest first.
	Past    []Event
	body    io.Closer
	decoder *json.Decoder
}

// Events asks for the last so many events and, with follow, for each new one until the context ends.
func (c *Client) Events(ctx context.Context, last int, follow bool) (*Feed, error) {
	query := url.Values{"last": {strconv.Itoa(last)}, "follow": {strconv.FormatBool(follow)}}
	response, err := c.send(ctx, http.MethodGet, "/v1/events", query) //nolint:bodyclose // the feed closes it
	if err != nil {
		return nil, err
	}
	feed := &Feed{body: response.Body, decoder: json.NewDecoder(response.Body)}
	past, _ := strconv.Atoi(response.Header.Get(PastEventsHeader))
	for len(feed.Past) < past || !follow && feed.decoder.More() {
		event, err := feed.Next()
		if err != nil {
			feed.Close()
			return nil, err
		}
		feed.Past = append(feed.Past, event)
	}
	return feed, nil
}

// Next waits for a new event.
func (f *Feed) Next() (event Event, err error) {
	if f.decoder.Decode(&event) != nil {
		return event, errors.New("the daemon has stopped")
	}
	return event, nil
}

// Close ends the feed.
func (f *Feed) Close() { _ = f.body.Close() }
