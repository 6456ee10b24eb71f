package user

import (
	"strings"
	"testing"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/providertest"
)

func TestBadAttributesAreRefusedByName(t *testing.T) {
	for attributes, want := range map[string]string{
		`{"password": "hunter2\nroot:hunter2"}`: "password cannot hold",
		`{"uid": "1-2"}`:                        "uid must be",
		`{"expiry": "never"}`:                   "expiry must be",
		`{"groups": "a,b"}`:                     "groups must be",
		`{"groups": [27]}`:                      "groups must be",
		`{"membership": "all"}`:                 "membership must be",
		`{"purge_ssh_keys": "keys"}`:            "purge_ssh_keys must be",
		`{"provider": "ldap"}`:                  "not implemented natively",
	} {
		declaration := providertest.Declare(t, "user", "a", attributes)
		err := New(providertest.Settings(t)).Prepare(t.Context(), providertest.Site(t, declaration), []*graph.Resource{declaration})[0].Err
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", attributes, err, want)
		}
	}
}
