package puppetconf

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tautcm/taut/internal/testenv"
)

func TestFaultyHTTPSettingsAreRefusedByName(t *testing.T) {
	for line, want := range map[string]string{
		"http_read_timeout = soon":              "puppet.conf:2: http_read_timeout is 'soon'",
		"location_trusted = yes":                "puppet.conf:2: location_trusted is 'yes'",
		"http_proxy_host = proxy # for the DMZ": "puppet.conf:2: http_proxy_host is followed by a comment",
		"http_proxy_password = a$hunter2":       "puppet.conf:2: http_proxy_password has a $",
		"http_read_timeout = unlimited":         "<nil>",
		"http_proxy_port =":                     "<nil>",
	} {
		dir := testenv.WriteFiles(t, t.TempDir(), map[string]string{"puppet.conf": "[main]\n" + line})
		settings, err := Load(dir+"/puppet.conf", 7, nil)
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(settings.Check()); !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%s: got %s, want %s", line, got, want)
		}
	}
}
