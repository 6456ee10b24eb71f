package puppethttp

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tautcm/taut/internal/puppethttp/webtest"
)

// relay redirects to its parameter, and with none says what it was told.
func relay(w http.ResponseWriter, r *http.Request) {
	if to := r.URL.Query().Get("to"); to != "" {
		w.Header().Set("Location", to)
		w.WriteHeader(http.StatusFound)
		return
	}
	user, password, _ := r.BasicAuth()
	_, _ = fmt.Fprintf(w, "%s:%s%s%s", user, password, r.URL.RawQuery, r.Referer())
}

func via(from, to string) string { return from + "/?token=secret&to=" + url.QueryEscape(to) }

func as(credentials, address string) string {
	return strings.Replace(address, "//", "//"+credentials+"@", 1)
}

func TestAPasswordStaysWithItsHost(t *testing.T) {
	authority := webtest.NewAuthority(t, "CA")
	plain, otherPort := webtest.Serve(t, relay), webtest.Serve(t, relay)
	secure, other := authority.Issue(webtest.Loopback()).Serve(nil, relay), webtest.OtherHost(plain)
	s := nodeSettings(authority.SSLDir("node"))
	for _, c := range []struct{ name, address, want, wantIfTrusted string }{
		{"full", via(plain, plain), "ann:pw", "ann:pw"},
		{"relative", via(plain, "/next"), "ann:pw", "ann:pw"},
		{"another port", via(plain, otherPort), "ann:pw", "ann:pw"},
		{"on to TLS", via(plain, secure), "ann:pw", "ann:pw"},
		{"off TLS", via(secure, plain), ":", ":"},
		{"another host", via(plain, other), ":", "ann:pw"},
		{"there and back", via(plain, via(other, plain)), ":", "ann:pw"},
		{"with the server's own", via(plain, as("bob:x", other)), ":", "ann:pw"},
	} {
		s["location_trusted"] = "false"
		check(t, c.name, get(t, clientWith(s), as("ann:pw", c.address)), c.want)
		s["location_trusted"] = "true"
		check(t, c.name+", trusted", get(t, clientWith(s), as("ann:pw", c.address)), c.wantIfTrusted)
	}
}

func TestCredentialsAreSentAsPuppetSendsThem(t *testing.T) {
	server := webtest.Serve(t, relay)
	for written, want := range map[string]string{"a%40n:p%2Fw": "a%40n:p%2Fw", "token:": "token:", "token": ":", "ann:p@w": "ann:p@w"} {
		check(t, written, get(t, clientWith(nil), as(written, server)+"/a@b"), want)
	}
}

func TestRefusedCredentialsAreSentAgainAsOtherProgramsReadThem(t *testing.T) {
	for _, c := range []struct{ written, accepted, want, wantSent string }{
		{"ann:p%40w", "ann:p%40w", "", "ann:p%40w"},
		{"ann:p%40w", "ann:p@w", "", "ann:p%40w ann:p@w"},
		{"token", "token:", "", ": token:"},
		{"ann:p%40w", "", "!401", "ann:p%40w ann:p@w"},
		{"ann:pw", "", "!401", "ann:pw"},
	} {
		sent := make(chan string, 10)
		server := webtest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
			user, password, _ := r.BasicAuth()
			sent <- user + ":" + password
			if user+":"+password != c.accepted {
				w.WriteHeader(http.StatusUnauthorized)
			}
		})
		check(t, c.written, get(t, clientWith(nil), as(c.written, server)), c.want)
		all := <-sent
		for len(sent) > 0 {
			all += " " + <-sent
		}
		check(t, c.written+", sent", all, c.wantSent)
	}

	other := webtest.OtherHost(webtest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "" {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	check(t, "another host", get(t, clientWith(nil), as("ann:p%40w", via(webtest.Serve(t, relay), other))), "!401")
}

func TestRedirectsAreBounded(t *testing.T) {
	statuses := []int{301, 302, 303, 307, 308}
	server := webtest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		if left, _ := strconv.Atoi(r.URL.Path[1:]); left > 0 {
			http.Redirect(w, r, strconv.Itoa(left-1), statuses[left%len(statuses)])
		}
	})
	check(t, "ten", get(t, clientWith(nil), server+"/10"), "")
	check(t, "eleven", get(t, clientWith(nil), server+"/11"), "!more than 10 times")
}

func TestNoErrorHoldsASecret(t *testing.T) {
	server := webtest.Serve(t, relay)
	echo := webtest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		_, _ = fmt.Fprintf(conn, "GET %s HTTP/1.1\r\n\r\n", r.RequestURI)
	})
	for _, address := range []string{
		via(server, "ftp://127.0.0.1/?secret"), via(server, "http://[/?secret"), echo + "/?secret", server + "/?a secret", server + ":x/?secret",
	} {
		if got := get(t, clientWith(nil), as("ann:secret", address)); !strings.HasPrefix(got, "!") || strings.Contains(got, "secret") {
			t.Errorf("%s: %s", address, got)
		}
	}
}

func compressed(format, text string) string {
	var out bytes.Buffer
	var writer io.WriteCloser
	switch format {
	case "gzip":
		writer = gzip.NewWriter(&out)
	case "zlib":
		writer = zlib.NewWriter(&out)
	default:
		writer, _ = flate.NewWriter(&out, flate.DefaultCompression)
	}
	_, _ = io.WriteString(writer, text)
	_ = writer.Close()
	return out.String()
}

func TestEncodingsAreUndone(t *testing.T) {
	gzipped, deflated := compressed("gzip", "text"), compressed("zlib", "text")
	for _, c := range []struct{ name, encoding, body, want string }{
		{"gzip", "gzip", gzipped, "text"},
		{"its old name", "X-GZIP", gzipped, "text"},
		{"deflate", "deflate", deflated, "text"},
		{"mislabelled", "deflate", gzipped, "text"},
		{"no label", "", gzipped, gzipped},
		{"another label", "utf-8", "text", "text"},
		{"empty", "gzip", "", ""},
		{"two members", "gzip", gzipped + gzipped, "texttext"},
		{"a line after the end", "gzip", gzipped + "\n", "text"},
		{"cut gzip", "gzip", gzipped[:len(gzipped)-6], "!unexpected EOF"},
		{"cut at its first byte", "gzip", gzipped[:1], "!unexpected EOF"},
		{"cut deflate", "deflate", deflated[:len(deflated)-2], "!unexpected EOF"},
		{"damaged", "gzip", gzipped[:len(gzipped)-1] + "\x01", "!checksum"},
		{"not compressed", "gzip", "text", "!compressed content"},
		{"no header", "deflate", compressed("raw", "text"), "!compressed content"},
	} {
		server := webtest.Serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", c.encoding)
			_, _ = io.WriteString(w, c.body)
		})
		check(t, c.name, get(t, clientWith(nil), server+"/file.tar.gz"), c.want)
	}
}

func TestRetryAfterIsHeeded(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		header, want       string
		busyFor, requested int32
		atLeast            time.Duration
	}{
		{"1", "", 1, 2, time.Second},
		{"Mon, 01 Jan 2024 00:00:00 GMT", "", 3, 4, 0},
		{"0", "!503 Service Unavailable, even after", 1000, 101, 0},
		{"86400", "!even after waiting 1s", 1000, 2, time.Second},
		{"soon", "!Retry-After", 1, 1, 0},
		{"", "!503", 1, 1, 0},
	} {
		var requests atomic.Int32
		server := webtest.Serve(t, func(w http.ResponseWriter, _ *http.Request) {
			if requests.Add(1) <= c.busyFor {
				w.Header().Set("Retry-After", c.header)
				w.WriteHeader(http.StatusServiceUnavailable)
			}
		})
		began := time.Now()
		check(t, c.header, get(t, clientWith(settings{"runinterval": "1s"}), server), c.want)
		if requests.Load() != c.requested || time.Since(began) < c.atLeast {
			t.Errorf("%s: %d requests in %v", c.header, requests.Load(), time.Since(began))
		}
	}
}

func TestAWaitEndsWithItsContext(t *testing.T) {
	address, _ := ParseAddress(webtest.Serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "1000")
		w.WriteHeader(http.StatusTooManyRequests)
	}))
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := clientWith(nil).Fetch(ctx, Request{Method: http.MethodHead, Address: address}); err == nil {
		t.Error("the request succeeded")
	}
}

func TestASilentServerTimesOut(t *testing.T) {
	t.Parallel()
	server := webtest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/body" {
			_ = http.NewResponseController(w).Flush()
		}
		<-r.Context().Done()
	})
	client := clientWith(settings{"http_read_timeout": "1"})
	check(t, "header", get(t, client, server), "!http_read_timeout")
	check(t, "body", get(t, client, server+"/body"), "!http_read_timeout")

	// The kernel accepts the connection, and nothing shakes hands.
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	check(t, "handshake", get(t, clientWith(settings{"http_connect_timeout": "1s"}), "https://"+listener.Addr().String()), "!timeout")
}

func TestARequestIsMadeAsTheSettingsSay(t *testing.T) {
	server := webtest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		from, _, _ := net.SplitHostPort(r.RemoteAddr)
		_, _ = fmt.Fprintf(w, "%s from %s%s", r.UserAgent(), from, r.Header.Get("X-Token"))
	})
	// Puppet sends its extra headers only to its own server.
	client := clientWith(settings{"http_user_agent": "site/1", "sourceaddress": "127.0.0.2", "http_extra_headers": "X-Token:secret"})
	check(t, "set", get(t, client, server), "site/1 from 127.0.0.2")
	client.Configure(nil)
	check(t, "unset", get(t, client, server), "Puppet/"+client.release()+" from 127.0.0.1")
}
