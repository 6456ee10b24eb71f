package page

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"

	"github.com/tautcm/taut/integration/internal/harness"
)

func TestThePageRecoversBehindAProxy(t *testing.T) {
	t.Parallel()
	s := harness.NewScratch(t, `file { 'conf': path => "${dir}/conf", content => 'right' }`)
	daemon := serve(s)
	daemon.Wait()
	site, err := url.Parse(daemon.Site())
	if err != nil {
		t.Fatal(err)
	}
	var isDown atomic.Bool
	forward := http.StripPrefix("/web01", httputil.NewSingleHostReverseProxy(site))
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if isDown.Load() {
			http.Error(w, "Bad Gateway", http.StatusBadGateway)
			return
		}
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(proxy.Close)
	page := openTab(t, proxy.URL+"/web01/", desktop)
	page.waitForText("#state", "converged")

	isDown.Store(true)
	proxy.CloseClientConnections()
	page.waitForText("#state", "unknown")
	harness.WriteFile(t, s.Path("conf"), "edited")
	daemon.WaitForLog("(drift)")
	isDown.Store(false)
	page.waitForText("#state", "converged")
	page.waitForText("#events", `File\[conf\] content changed \(drift\)`)
}

func TestManyTabsAllStayLive(t *testing.T) {
	t.Parallel()
	daemon := serve(harness.NewScratch(t, `notify { 'up': }`))
	pages := make([]*tab, 7) // a browser has six connections to one host
	for i := range pages {
		pages[i] = openTab(t, daemon.Site(), desktop)
	}
	for _, page := range pages {
		page.waitForText("#state", "converged")
	}
	daemon.Must("pause")
	for _, page := range pages {
		page.waitForText("#state", "paused")
		page.waitForText("#events", "the node was paused")
	}
}
