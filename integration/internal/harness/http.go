package harness

import (
	"context"
	"io"
	"net/http"
	"regexp"
	"testing"
	"time"
)

// Site returns the address of a daemon that was started with --http.
func (p *Process) Site() string {
	p.WaitForLog("serving http://")
	return regexp.MustCompile(`http://[0-9.:]+`).FindString(p.Log())
}

// Fetch returns a status and a body; of a stream, what comes within a second.
func Fetch(tb testing.TB, address, host string) (int, string) {
	tb.Helper()
	ctx, cancel := context.WithCancel(tb.Context())
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, http.NoBody)
	if err != nil {
		tb.Fatal(err)
	}
	request.Host = host
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		tb.Fatal(err)
	}
	defer response.Body.Close()
	if response.Header.Get("Content-Type") == "text/event-stream" {
		time.AfterFunc(time.Second, cancel)
	}
	body, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(body)
}
