package api

import (
	"context"
	"net/http"
	"net/url"
	"time"
)

// Retried is what a retry did.
type Retried struct {
	// Troubled counts the resources that were failing, waiting or fighting.
	Troubled int `json:"troubled"`
	// JournalAccepted is set if the retry ended the fault of a damaged journal.
	JournalAccepted bool `json:"journal_accepted,omitempty"`
}

// Checked is what a check found and did. Its Outcome covers the resources and their subscribers.
type Checked struct {
	Outcome
	// Resources counts those that were asked for and are not skipped.
	Resources int `json:"resources"`
	// Changes are the changes and refreshes that were made meanwhile.
	Changes []Event `json:"changes"`
}

// Cancelled is the work that a cancel ended.
type Cancelled struct {
	Work []Work `json:"cancelled"`
}

// Check has a resource, all in a container or, given no reference, all checked and repaired with no grace.
// It returns when that has ended, or after the timeout.
func (c *Client) Check(ctx context.Context, ref string, timeout time.Duration) (Checked, error) {
	const replyGrace = 5 * time.Second // so that a frozen daemon does not hang its caller
	ctx, cancel := context.WithTimeout(ctx, timeout+replyGrace)
	defer cancel()
	return ask[Checked](ctx, c, http.MethodPost, "/v1/check", url.Values{"ref": {ref}, "timeout": {timeout.String()}})
}

// Cancel ends the work in flight on a resource, or in a container, as a failure.
func (c *Client) Cancel(ctx context.Context, ref string) (Cancelled, error) {
	return ask[Cancelled](ctx, c, http.MethodPost, "/v1/cancel", url.Values{"ref": {ref}})
}
