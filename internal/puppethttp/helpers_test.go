package puppethttp

import (
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
)

func TestMain(m *testing.M) {
	for _, name := range []string{"http_proxy", "HTTP_PROXY", "https_proxy", "HTTPS_PROXY", "no_proxy", "NO_PROXY"} {
		_ = os.Unsetenv(name)
	}
	// The tests bring their own authorities, and need not parse the machine's.
	_ = os.Setenv("SSL_CERT_FILE", os.DevNull)
	_ = os.Setenv("SSL_CERT_DIR", os.DevNull)
	os.Exit(m.Run())
}

func clientWith(s settings) *Client { return New(Options{Settings: s}) }

// nodeSettings are those of a node that is named node.
func nodeSettings(ssldir string) settings {
	return settings{
		"localcacert": ssldir + "/certs/ca.pem",
		"hostcert":    ssldir + "/certs/node.pem",
		"hostprivkey": ssldir + "/private_keys/node.pem",
		"hostcrl":     ssldir + "/crl.pem",
	}
}

// get returns the content, or else the status or the error behind an exclamation mark.
func get(t *testing.T, client *Client, text string) string {
	t.Helper()
	address, err := ParseAddress(text)
	if err != nil {
		return "!" + err.Error()
	}
	response, err := client.Fetch(t.Context(), Request{Method: http.MethodGet, Address: address})
	if err != nil {
		return "!" + err.Error()
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return "!" + response.Status()
	}
	content, err := io.ReadAll(response.Body)
	if err != nil {
		return "!" + err.Error()
	}
	return string(content)
}

// check compares content whole. After an exclamation mark, want is a part of the failure.
func check(t *testing.T, what, got, want string) {
	t.Helper()
	part, wantsFailure := strings.CutPrefix(want, "!")
	if wantsFailure && strings.HasPrefix(got, "!") && strings.Contains(got, part) || got == want {
		return
	}
	t.Errorf("%s: got %q, want %q", what, got, want)
}
