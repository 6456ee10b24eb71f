package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/tautcm/taut/graph"
)

// Status asks the daemon how it stands.
func (c *Client) Status(ctx context.Context) (Status, error) {
	return ask[Status](ctx, c, http.MethodGet, "/v1/status", nil)
}

// Wait waits for the daemon to appear, compile its current inputs and do all that it can. If the daemon stops
// meanwhile, it waits for the next.
func (c *Client) Wait(ctx context.Context, timeout time.Duration) (Outcome, error) {
	const pollInterval, replyGrace = 10 * time.Millisecond, 2 * time.Second
	deadline := time.Now().Add(timeout)
	ctx, cancel := context.WithDeadline(ctx, deadline.Add(replyGrace))
	defer cancel()
	hasStopped := false
	for {
		query := url.Values{"timeout": {time.Until(deadline).String()}}
		outcome, err := ask[Outcome](ctx, c, http.MethodGet, "/v1/wait", query)
		_, isAbsent := errors.AsType[*NotRunningError](err)
		wasCutOff := errors.Is(err, errNoAnswer) && ctx.Err() == nil
		hasStopped = hasStopped || wasCutOff
		switch {
		case !isAbsent && !wasCutOff, ctx.Err() != nil:
			return outcome, err
		case time.Now().Before(deadline):
			time.Sleep(pollInterval)
		case hasStopped:
			return outcome, fmt.Errorf("the daemon stopped before it had settled, and was not back within the %v allowed", timeout)
		default:
			return outcome, err
		}
	}
}

// Why explains a resource, with at most the given number of its recent events.
func (c *Client) Why(ctx context.Context, ref string, last int) (Explanation, error) {
	return ask[Explanation](ctx, c, http.MethodGet, "/v1/why", url.Values{"ref": {ref}, "last": {strconv.Itoa(last)}})
}

// Draw draws the daemon's graph, with the state of each node.
func (c *Client) Draw(ctx context.Context, byClass bool) (graph.Drawing, error) {
	return ask[graph.Drawing](ctx, c, http.MethodGet, "/v1/graph", url.Values{"by_class": {strconv.FormatBool(byClass)}})
}

// Retry ends the back-off of a resource, of all in a container or, given no reference, of all, and has
// them checked now.
func (c *Client) Retry(ctx context.Context, ref string) (Retried, error) {
	return ask[Retried](ctx, c, http.MethodPost, "/v1/retry", url.Values{"ref": {ref}})
}

// Reload compiles what is deployed, and returns once that is in force, or with the reason why it is not.
// With now, it passes over a deploy that looks unfinished, and ends a revert.
func (c *Client) Reload(ctx context.Context, now bool) (Reloaded, error) {
	return ask[Reloaded](ctx, c, http.MethodPost, "/v1/reload", url.Values{"now": {strconv.FormatBool(now)}})
}

// Try enforces another environment for a time, and returns once it is in force. After an error the node is as
// it was. With now, it passes over a deploy that looks unfinished.
func (c *Client) Try(ctx context.Context, environment string, length time.Duration, now bool) (Reloaded, error) {
	query := url.Values{"environment": {environment}, "for": {length.String()}, "now": {strconv.FormatBool(now)}}
	return ask[Reloaded](ctx, c, http.MethodPost, "/v1/trial", query)
}

// EndTrial ends any trial, and is then Reload.
func (c *Client) EndTrial(ctx context.Context, now bool) (Reloaded, error) {
	return ask[Reloaded](ctx, c, http.MethodDelete, "/v1/trial", url.Values{"now": {strconv.FormatBool(now)}})
}

// Revisions lists those that the node keeps, newest first.
func (c *Client) Revisions(ctx context.Context) ([]Revision, error) {
	return ask[[]Revision](ctx, c, http.MethodGet, "/v1/revisions", nil)
}

// Revert enforces the revision before the one in force.
func (c *Client) Revert(ctx context.Context) (Reverted, error) {
	return ask[Reverted](ctx, c, http.MethodPost, "/v1/revert", nil)
}
