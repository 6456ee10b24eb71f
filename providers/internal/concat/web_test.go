package concat

import (
	"compress/gzip"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/tautcm/taut/internal/puppethttp"
	"github.com/tautcm/taut/internal/puppethttp/webtest"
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

func TestANewFragmentWithBadContentIsHeld(t *testing.T) {
	server := webtest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method == http.MethodHead:
		case r.URL.Path == "/cut":
			w.Header().Set("Content-Length", "10")
		case r.URL.Path == "/endless":
			w.Header().Set("Content-Encoding", "gzip")
			packer, _ := gzip.NewWriterLevel(w, gzip.BestSpeed)
			for zeros := make([]byte, 1<<20); r.Context().Err() == nil; {
				_, _ = packer.Write(zeros)
			}
		}
	})
	web := newWebCheck()
	defer web.end()
	web.patience = time.Hour
	for path, want := range map[string]string{"/good": "<nil>", "/cut": "unexpected EOF", "/endless": "larger than the 64 MB"} {
		f := &fragment{unproven: true, sources: webSource(t, server+path)}
		if got := fmt.Sprint(web.failures(t.Context(), []*fragment{f})[f]); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", path, got, want)
		}
	}
}
