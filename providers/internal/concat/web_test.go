package concat

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/tautcm/taut/internal/puppethttp"
	"github.com/tautcm/taut/internal/testenv"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/internal/sources"
)

func webSource(t *testing.T, address string) sources.List {
	t.Helper()
	resolver := sources.NewResolver(&kit.Site{}, "")
	resolver.FetchWith(puppethttp.New(puppethttp.Options{}))
	list, err := resolver.Resolve([]string{address})
	if err != nil {
		t.Fatal(err)
	}
	return list
}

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
	fragments := []*fragment{{unproven: true, sources: webSource(t, server.URL)}}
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
