package file

import (
	"crypto/md5"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/puppethttp"
	"github.com/tautcm/taut/internal/puppethttp/webtest"
	"github.com/tautcm/taut/providers/internal/providertest"
)

// wantSync syncs a file. An empty failure means that it must succeed.
func (s *scratch) wantSync(f *file, failure, content string) {
	s.Helper()
	_, err := providertest.Sync(s, f)
	if (err == nil) != (failure == "") || err != nil && !strings.Contains(err.Error(), failure) {
		s.Errorf("%s: got the error %v, want %q", f.path, err, failure)
	}
	s.want("cat "+f.path, content)
}

func TestAStatusDecidesWhetherTheNextSourceIsTaken(t *testing.T) {
	s := newScratch(t, "echo second >second")
	server := webtest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		status, _ := strconv.Atoi(r.URL.Path[1:])
		w.WriteHeader(status)
		_, _ = io.WriteString(w, "first")
	})
	declare := func(name, status, more string) *file {
		return s.file(name+status, `{"source": ["`+server+"/"+status+`/", "@/second"]`+more+`}`)
	}
	for status, want := range map[string]string{"200": "first", "203": "first", "204": "", "304": "second", "400": "second", "403": "second", "404": "second", "405": "second", "410": "second"} {
		s.sh("echo old >f" + status)
		s.wantSync(declare("f", status, ""), "", want)
	}
	vouched := fmt.Sprintf(`, "checksum_value": "%x"`, sha256.Sum256([]byte("second\n")))
	for _, status := range []string{"401", "407", "408", "429", "500", "503"} {
		s.sh("echo old >f" + status)
		s.wantSync(declare("f", status, ""), status, "old")
		s.wantSync(declare("f", status, vouched), "", "second")
		s.wantSync(declare("new", status, ""), "", "second")
		s.wantSync(declare("new", status, ""), "", "second")
	}
	s.sh("echo old >f206")
	s.wantSync(declare("f", "206", ""), "206", "old")
}

func TestAStandInGivesWayOnceTheServerAnswers(t *testing.T) {
	s := newScratch(t, "echo second >second")
	var isUp atomic.Bool
	server := webtest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		if !isUp.Load() {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		http.ServeContent(w, r, "", time.Now().AddDate(-1, 0, 0), strings.NewReader("first"))
	})
	f := s.file("f", `{"source": ["`+server+`", "@/second"]}`)
	s.wantSync(f, "", "second")
	isUp.Store(true)
	s.wantSync(f, "", "first")
}

func TestAnEmptyFileIsFoundWhereHeadIsRefused(t *testing.T) {
	s := newScratch(t, "echo old >f")
	server := webtest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodHead {
			w.WriteHeader(http.StatusMethodNotAllowed)
		} else if r.Header.Get("Range") != "" {
			w.WriteHeader(http.StatusRequestedRangeNotSatisfiable)
		}
	})
	s.wantSync(s.file("f", `{"source": "`+server+`"}`), "", "")
}

func TestTheChecksumAttributeChoosesAHeader(t *testing.T) {
	right, wrong := fmt.Sprintf("%x", md5.Sum([]byte("new"))), strings.Repeat("0", 64)
	for _, c := range []struct {
		checksum      string
		header        map[string]string
		failure, want string
	}{
		{"md5", map[string]string{"X-Checksum-Md5": strings.ToUpper(right), "X-Checksum-Sha256": wrong}, "", "new"},
		{"sha512", map[string]string{"X-Checksum-Md5": right, "X-Checksum-Sha256": wrong}, "not the expected", "old"},
		{"sha256", map[string]string{"Content-MD5": "Iq9kXRhZy1ym2gxITx836g=="}, "", "new"},
		{"mtime", map[string]string{"X-Checksum-Md5": right}, "", "old"},
		{"etag", map[string]string{"ETag": `"` + right + `"`}, "", "new"},
		{"etag", map[string]string{"ETag": `W/"` + right + `"`}, "", "old"},
		{"sha256", map[string]string{"ETag": `"` + right + `"`}, "", "old"},
	} {
		s := newScratch(t, "echo old >f")
		s.settings.PuppetVersion = 8
		server := webtest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
			for name, value := range c.header {
				w.Header().Set(name, value)
			}
			http.ServeContent(w, r, "", time.Now().AddDate(-1, 0, 0), strings.NewReader("new"))
		})
		s.wantSync(s.file("f", `{"source": "`+server+`", "checksum": "`+c.checksum+`"}`), c.failure, c.want)
	}
}

func TestPuppet7HasNoETagChecksum(t *testing.T) {
	s := newScratch(t, "")
	err := s.prepare(s.declare("f", `{"source": "http://127.0.0.1/a", "checksum": "etag"}`)).Err
	if err == nil || !strings.Contains(err.Error(), "Puppet 7") {
		t.Errorf("got %v", err)
	}
}

func TestWhatIsWithheldIsAFaultAndNotAMissingSource(t *testing.T) {
	s := newScratch(t, "echo old >f; echo second >second")
	authority := webtest.NewAuthority(t, "CA")
	ssldir := authority.SSLDir("node")
	s.settings.Web = puppethttp.New(puppethttp.Options{Settings: map[string]string{
		"localcacert": ssldir + "/certs/ca.pem", "hostcert": ssldir + "/certs/node.pem", "hostprivkey": ssldir + "/private_keys/node.pem",
	}})
	identity, hiding := authority.Issue(webtest.Loopback()), webtest.Serve(t, http.NotFound)
	offTLS := identity.Serve(nil, http.RedirectHandler(hiding, http.StatusFound).ServeHTTP)
	offTLS = strings.Replace(offTLS, "//", "//ann:pw@", 1)
	s.wantSync(s.file("f", `{"source": ["`+offTLS+`", "@/second"]}`), "password is not sent", "old")

	attributes := `{"source": ["` + identity.Serve(authority, webtest.GreetNode) + `", "@/second"]}`
	collected := s.declare("f", attributes)
	collected.Origin = &graph.Origin{Node: "other"}
	f, _ := s.prepare(collected).Unit.Resource.(*file)
	s.wantSync(f, "presents none for another node's export", "old")
	s.wantSync(s.file("f", attributes), "", "node")
}

func TestABadSourceIsNamedWithoutItsSecrets(t *testing.T) {
	s := newScratch(t, "")
	err := s.prepare(s.declare("f", `{"source": "ftp://ann:secret@files.test/a?token=secret"}`)).Err
	if err == nil || !strings.Contains(err.Error(), `"ftp://files.test/a"`) {
		t.Errorf("got %v", err)
	}
}
