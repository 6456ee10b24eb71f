package file

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tautcm/taut/providers/internal/providertest"
	"github.com/tautcm/taut/providers/resource"
)

// An origin serves one text, in a manner that the path chooses.
type origin struct {
	sync.Mutex
	text     string
	modified time.Time
	requests int
}

func (o *origin) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	o.Lock()
	defer o.Unlock()
	o.requests++
	var modified time.Time
	switch r.URL.Path {
	case "/dated":
		modified = o.modified
	case "/summed":
		w.Header().Set("X-Checksum-Sha256", fmt.Sprintf("%x", sha256.Sum256([]byte(o.text))))
	case "/missummed":
		w.Header().Set("X-Checksum-Sha256", fmt.Sprintf("%x", sha256.Sum256(nil)))
	case "/cut":
		w.Header().Set("Content-Length", "1000")
		_, _ = w.Write([]byte("old\n"))
		return
	case "/broken":
		w.WriteHeader(http.StatusBadGateway)
		return
	case "/missing":
		w.WriteHeader(http.StatusNotFound)
		return
	case "/get-only":
		if r.Method == http.MethodHead {
			w.WriteHeader(http.StatusForbidden)
			return
		}
	}
	http.ServeContent(w, r, "", modified, strings.NewReader(o.text))
}

func (o *origin) publish(text string) (requests int) {
	o.Lock()
	defer o.Unlock()
	o.text, o.modified = text, o.modified.Add(time.Hour)
	return o.requests
}

func serve(t *testing.T) (*origin, string) {
	o := &origin{text: "one", modified: time.Now().AddDate(-1, 0, 0)}
	server := httptest.NewServer(o)
	t.Cleanup(server.Close)
	return o, server.URL
}

func TestADownloadFollowsBothEnds(t *testing.T) {
	for _, manner := range []string{"dated", "summed", "bare", "get-only"} {
		s := newScratch(t, "")
		o, url := serve(t)
		f := s.file("f", `{"source": ["`+url+`/missing", "`+url+`/`+manner+`"]}`)
		step := func(changes int, want string) {
			t.Helper()
			if got := s.sync(f); len(got) != changes {
				t.Errorf("%s: got %v, want %d changes", manner, got, changes)
			}
			s.want("cat f", want)
		}
		step(1, "one")
		step(0, "one")
		s.sh("printf eno >f")
		step(1, "one")
		o.publish("two")
		step(1, "two")
		step(0, "two")
	}
}

func TestALocalEventAsksNoServer(t *testing.T) {
	s := newScratch(t, "")
	o, url := serve(t)
	f := s.file("f", `{"source": "`+url+`/dated"}`)
	s.sync(f)
	before := o.publish("one")
	if changes, err := f.Check(t.Context(), resource.Noticed); changes != nil || err != nil || o.publish("one") != before {
		t.Errorf("got %v, %v, or a request", changes, err)
	}
}

func TestABadDownloadLeavesTheOldFile(t *testing.T) {
	for manner, want := range map[string]string{"cut": "unexpected EOF", "missummed": "not the expected", "broken": "502"} {
		s := newScratch(t, "echo old >f; echo worse >second")
		_, url := serve(t)
		url = strings.Replace(url, "//", "//user:hunter2@", 1) + "/" + manner + "?token=hunter2"
		_, err := providertest.Sync(t, s.file("f", `{"source": ["`+url+`", "@/second"]}`))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", manner, err)
		}
		s.want("ls -A; cat f", "f\nsecond\nold")
	}
}
