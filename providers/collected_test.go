package providers

import (
	"strings"
	"testing"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/providertest"
)

func TestAnExportIsRefusedForWhatLocalCodeMayDo(t *testing.T) {
	const key = `"user": "root", "type": "rsa", `
	for _, test := range []struct{ typeName, title, attributes, want string }{
		{"cron", "a", `{"command": "x\n* * * * * y"}`, "must be one line"},
		{"cron", "a", `{"command": "x", "environment": "A=1\nSHELL=/tmp/x"}`, "must be one line"},
		{"cron", "a\n* * * * * y", `{"command": "x"}`, "must be one line"},
		{"file_line", "a", `{"path": "/f", "line": "a\nb"}`, "must be one line"},
		{"file_line", "a", `{"path": "/f", "line": "a", "match": "("}`, "not a regular expression"},
		{"sshkey", "a", `{"type": "rsa", "key": "K\nb ssh-rsa L"}`, "must be one line"},
		{"sshkey", "a", `{"type": "rsa", "key": ""}`, "key is empty"},
		{"ssh_authorized_key", "a\nssh-rsa L b", `{` + key + `"key": "K"}`, "must be one line"},
		{"ssh_authorized_key", "a", `{` + key + `"key": "K", "options": "from=\"a\" ssh-rsa L \"\""}`, "options takes"},
		{"host", "a", `{"ip": "192.0.2.1", "host_aliases": "b#c"}`, "start a comment"},
		{"user", "a", `{"password": "x\nroot"}`, "password cannot hold"},
		{"user", "a", `{"uid": "many"}`, "uid must be"},
		{"group", "a:b", `{}`, "name cannot hold"},
		{"file", "/f", `{"ensure": true}`, "ensure must be"},
	} {
		registry := NewRegistry(providertest.Settings(t))
		declaration := providertest.Declare(t, test.typeName, test.title, test.attributes)
		if _, err := registry.Prepare(t.Context(), providertest.Site(t, declaration)); err != nil {
			t.Errorf("the node's own %s %s was refused: %v", test.typeName, test.attributes, err)
		}
		declaration.Origin = &graph.Origin{Node: "other"}
		if _, err := registry.Prepare(t.Context(), providertest.Site(t, declaration)); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("a collected %s %s: got %v, want an error with %q", test.typeName, test.attributes, err, test.want)
		}
		if err := registry.Close(); err != nil {
			t.Error(err)
		}
	}
}
