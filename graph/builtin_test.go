package graph

import (
	"slices"
	"testing"
)

func TestKey(t *testing.T) {
	fromRuby := &Schema{Name: "grant", Namevars: []string{"user", "table"}, TitlePatterns: []TitlePattern{
		{Pattern: `(?m-ix:^(\h+)\/(.+)\Z)`, Attributes: []string{"user", "table"}},
	}}
	for _, c := range []struct {
		schema *Schema
		title  string
		params Params
		want   []string
	}{
		{fileSchema, "/etc/ssh//", nil, []string{"/etc/ssh"}},
		{fileSchema, "/", nil, []string{"/"}},
		{fileSchema, "motd", Params{{"path", String("/etc/motd")}}, []string{"/etc/motd"}},
		{fileSchema, "motd", Params{{"name", String("/etc/motd")}}, []string{"/etc/motd"}},
		{packageSchema, "rake", Params{{"provider", String("gem")}}, []string{"rake", "", "gem"}},
		{sshkeySchema, "db@ssh-rsa", nil, []string{"db", "ssh-rsa"}},
		{sshkeySchema, "db", Params{{"type", String("rsa")}}, []string{"db", "rsa"}},
		{fromRuby, "ab/two\nlines", nil, []string{"ab", "two\nlines"}},
		{fromRuby, "no slash", nil, nil},
	} {
		got, err := c.schema.Key(c.title, c.params)
		if !slices.Equal(got, c.want) || (err != nil) != (c.want == nil) {
			t.Errorf("%s %q: got %q, %v; want %q", c.schema.Name, c.title, got, err, c.want)
		}
	}
}
