package concat

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/tautcm/taut/internal/testenv"
	"github.com/tautcm/taut/providers/internal/sources"
)

func TestAPlanWaitsOnlyOnceForASilentSource(t *testing.T) {
	answer := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		select {
		case <-answer:
		case <-request.Context().Done():
		}
	}))
	defer server.Close()
	web := newWebCheck()
	defer web.end()
	fragments := []*fragment{{unproven: true, sources: sources.List{{Name: server.URL, URL: server.URL}}}}
	fails := func() bool { return len(web.failures(t.Context(), fragments)) > 0 }

	web.patience = 10 * time.Millisecond
	if !fails() {
		t.Fatal("a silent source passed")
	}
	// A plan that waited now would get its answer, and pass.
	web.patience = time.Hour
	close(answer)
	if !fails() {
		t.Fatal("the plan waited for the source again")
	}
	testenv.Eventually(t, "the source to pass", func() bool { return !fails() })
}
