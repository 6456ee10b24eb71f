package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"syscall"
)

// A Client talks to the daemon that uses a vardir.
type Client struct {
	vardir string
	http   *http.Client
}

// A NotRunningError says that no daemon uses the vardir.
type NotRunningError struct{ Vardir string }

func (e *NotRunningError) Error() string {
	return "no daemon is running with the state folder " + e.Vardir + "; start `taut run`, or give its --vardir"
}

var errNoAnswer = errors.New("the daemon did not answer")

// NewClient returns a client. It connects on each call.
func NewClient(vardir string) *Client {
	transport := &http.Transport{
		DialContext:       func(ctx context.Context, _, _ string) (net.Conn, error) { return dial(ctx, vardir) },
		DisableKeepAlives: true,
	}
	return &Client{vardir: vardir, http: &http.Client{Transport: transport}}
}

// send sends a request and returns a successful reply.
func (c *Client) send(ctx context.Context, method, route string, query url.Values) (*http.Response, error) {
	address := url.URL{Scheme: "http", Host: "taut", Path: route, RawQuery: query.Encode()}
	request, err := http.NewRequestWithContext(ctx, method, address.String(), http.NoBody)
	if err != nil {
		return nil, err
	}
	response, err := c.http.Do(request)
	switch {
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED):
		return nil, &NotRunningError{c.vardir}
	case errors.Is(err, fs.ErrPermission):
		return nil, fmt.Errorf("only the owner of %s may talk to its daemon", c.vardir)
	case err != nil:
		return nil, fmt.Errorf("%w: %w", errNoAnswer, errors.Unwrap(err))
	case response.StatusCode != http.StatusOK:
		defer response.Body.Close()
		text, _ := io.ReadAll(response.Body)
		return nil, errors.New(string(bytes.TrimSpace(text)))
	}
	return response, nil
}

// ask sends a request and decodes its JSON reply.
func ask[T any](ctx context.Context, c *Client, method, route string, query url.Values) (reply T, err error) {
	response, err := c.send(ctx, method, route, query)
	if err != nil {
		return reply, err
	}
	defer response.Body.Close()
	if err := json.NewDecoder(response.Body).Decode(&reply); err != nil {
		return reply, fmt.Errorf("%w: %w", errNoAnswer, err)
	}
	return reply, nil
}
