package classify

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/tautcm/taut/internal/testenv"
	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/environment"
	"github.com/tautcm/taut/lang/internal/hiera"
	"github.com/tautcm/taut/lang/internal/source"
	"github.com/tautcm/taut/lang/internal/value"
)

// topScope is that of host1, with only what data files need.
type topScope struct{ call.Context }

func (topScope) Ctx() context.Context { return context.Background() }

func (topScope) Once(string) bool { return false }

func (topScope) Fact(name string) (value.Value, bool) {
	text, ok := map[string]value.String{"hostname": "host1", "osfamily": "Debian"}[name]
	if !ok {
		return nil, false
	}
	return text, true
}

func (s topScope) Variable(name string) (value.Value, bool) {
	return s.Fact(strings.TrimPrefix(name, "::"))
}

const stages = `basic prod/%{application}/%{hostname} prod/%{application}/%{env} prod/%{application}/default
	nonprod/%{application}/%{hostname} nonprod/%{application}/%{env} nonprod/%{application}/default`

type files = map[string]string

// classifyWith gives "bindings | classes | environment | unbound variables", or the error.
func classifyWith(t *testing.T, config string, data files) string {
	t.Helper()
	dir := t.TempDir()
	testenv.WriteFiles(t, dir+"/data", data)
	testenv.WriteFiles(t, dir, files{"hiera.yaml": strings.ReplaceAll(config, "DIR", dir), "secret.yaml": "classes: [leaked]"})
	reader := source.NewReader(nil)
	env, err := environment.Open(reader, environment.Settings{Manifest: dir})
	if err != nil {
		t.Fatal(err)
	}
	node, err := FromData(topScope{}, hiera.New(reader, env, dir+"/hiera.yaml"))
	if err != nil {
		return strings.ReplaceAll(err.Error(), dir+"/data/", "")
	}
	return fmt.Sprintf("%s | %s | %s | %d", value.ToString(node.Variables()), value.ToString(node.Classes.Keys()), node.Environment, len(node.Unbound))
}

func TestFromData(t *testing.T) {
	for name, test := range map[string]struct {
		hierarchy string
		data      files
		want      []string
	}{
		"by path, then by key": {stages, files{
			"nonprod/app1/host1.yaml": "classes: [basic, app1]\nenv: dev", "nonprod/app1/dev.yaml": "classes: Debug\nenvironment: testing",
			"nonprod/app1/default.yaml": "classes: [basic]\nenv: qa\nenvironment: other", "nonprod/app2/host2.yaml": "classes: [app2]", "basic.yaml": "classes:",
		}, []string{"{application => app1, env => dev} | [basic, app1, debug] | testing | 0"}},
		"operations outrank developers": {stages, files{
			"prod/app1/host1.yaml": "env: live", "nonprod/app1/host1.yaml": "application: app2\nenv: dev",
			"nonprod/app2/host1.yaml": "classes: [app2]", "nonprod/app3/host1.yaml": "classes: [app3]",
		}, []string{"{application => app1, env => live} | [] |  | 0"}},
		"a lower directory cannot bring a higher key into view": {"sites/%{site} " + stages, files{
			"prod/app1/host1.yaml": "classes: [app1]", "nonprod/app2/host1.yaml": "site: lab\nclasses: [debug]", "sites/lab.yaml": "application: app2",
		}, []string{"{application => app1} | [app1] |"}},
		"a value with a slash leads to the node's file": {stages + " common", files{
			"common.yaml": "application: shop/web", "prod/shop/web/host1.yaml": "classes: [web]", "nonprod/app2/host1.yaml": "classes: [debug]",
		}, []string{"{application => shop/web} | [web] |"}},
		"a directory ranks by its first level": {"prod/%{fqdn} nonprod/%{hostname} prod/%{hostname}", files{
			"prod/host1.yaml": "classes: [a]", "nonprod/host1.yaml": "classes: [debug]",
		}, []string{"| [a] |"}},
		"what names no node still takes part": {"prod/nodes/%{hostname} prod/more/%{hostname} nonprod/%{hostname} os/%{osfamily} common", files{
			"prod/nodes/host1.yaml": "classes: [a]", "prod/more/host1.yaml": "classes: [b]", "nonprod/host1.yaml": "classes: [debug]",
			"os/Debian.yaml": "classes: [c]", "common.yaml": "classes: [d]",
		}, []string{"| [a, b, c, d] |"}},
		"a higher directory still speaks for a lower one's node": {stages, files{
			"prod/app1/default.yaml": "classes: [audit]", "nonprod/app1/host1.yaml": "classes: [app1]",
		}, []string{"| [audit, app1] |"}},
		"a higher key settles two matches": {stages, files{
			"basic.yaml": "application: app2", "nonprod/app1/host1.yaml": "env: a", "nonprod/app2/host1.yaml": "env: b",
		}, []string{"{application => app2, env => b}"}},
		"a level that comes into view later settles them too": {"sites/%{site} apps/%{app}/%{hostname} common", files{
			"common.yaml": "site: north", "sites/north.yaml": "app: b", "apps/a/host1.yaml": "", "apps/b/host1.yaml": "",
		}, []string{"{app => b, site => north}"}},
		"a higher level overrides the default that led to it": {"roles/%{role} common", files{
			"common.yaml": "role: a", "roles/a.yaml": "role: b\nclasses: [a]", "roles/b.yaml": "role: b\nclasses: [b]",
		}, []string{"{role => b} | [b]"}},
		"two variables in one path": {"%{site}/%{::role}/%{role}-%{facts.hostname}", files{
			"north/web/web-host1.yaml": "", "north/db/web-host1.yaml": "",
		}, []string{"{site => north, role => web}"}},
		"facts are not bound": {"%{osfamily} %{role} common", files{
			"common.yaml": "osfamily: Other\nrole: 'of/%{osfamily}'", "of/Debian.yaml": "classes: [a]",
		}, []string{"{role => of/Debian} | [a]"}},
		"a level that does not name the node binds nothing": {stages, files{"nonprod/app1/default.yaml": "classes: [app1]"}, []string{"{} | [] |  | 2"}},
		"two matches": {stages, files{"nonprod/app1/host1.yaml": "", "nonprod/app2/host1.yaml": ""},
			[]string{"more than one file", "nonprod/app1/host1.yaml", "nonprod/app2/host1.yaml"}},
		"loop": {"roles/%{role} common", files{"common.yaml": "role: a", "roles/a.yaml": "role: b", "roles/b.yaml": "role: a"},
			[]string{"in a loop", "roles/a.yaml", "roles/b.yaml"}},
		"a file that disowns its path": {stages, files{"nonprod/app1/host1.yaml": "application: app2"}, []string{"in a loop", "nonprod/app1/host1.yaml"}},
		"climbing":                     {stages, files{"nonprod/app1/host1.yaml": "env: ../../../secret"}, []string{"nonprod/app1/host1.yaml sets env", "out of the data folder"}},
		"climbing from the root":       {"%{role} common", files{"common.yaml": "role: /etc/secret"}, []string{"out of the data folder"}},
		"climbing inside a hash":       {"%{app.role} common", files{"common.yaml": "app: {role: ../secret}"}, []string{"out of the data folder"}},
		"bad class":                    {"common", files{"common.yaml": "classes: {a: {b: 1}}"}, []string{"common.yaml: ", "not the name of a class"}},
		"bad environment":              {"common", files{"common.yaml": "environment: ../x"}, []string{"common.yaml: '../x' cannot name an environment"}},
	} {
		version3, version5 := ":yaml:\n  :datadir: DIR/data\n:hierarchy:\n", "version: 5\nhierarchy:\n"
		for path := range strings.FieldsSeq(test.hierarchy) {
			version3 += fmt.Sprintf("  - %q\n", path)
			version5 += fmt.Sprintf("  - {name: %q, path: %q}\n", path, path+".yaml")
		}
		for _, config := range []string{version3, version5} {
			got := classifyWith(t, config, test.data)
			for _, want := range test.want {
				if !strings.Contains(got, want) {
					t.Errorf("%s, with %.10s: got %s\nwant %s", name, config, got, want)
				}
			}
		}
	}
}

// Whatever the developers write, a node that operations name is classified as if they had written nothing.
func TestALowerDirectoryCannotSteerANode(t *testing.T) {
	const host = "classes: [app1, \"%{lookup('extra')}\", \"%{alias('more')}\"]\nenvironment: \"%{lookup('stage')}\"\nmore: [base]\n"
	const want = "{application => app1} | [app1, base] |  | 1"
	attempts := []string{
		"environment: sandbox", "classes: [debug]", "env: qa", "application: app2", "site: evil", "extra: debug", "stage: sandbox",
		"lookup_options: {more: {merge: unique}}\nmore: [debug]", "not: [valid", "env: ../../x", "classes: {a: b}",
	}
	levels := func(datadir, prefix string) string {
		return fmt.Sprintf("  - {name: %s%s, datadir: %[1]s, paths: ['%[2]s%%{application}/%%{hostname}.yaml', "+
			"'%[2]s%%{application}/%%{env}.yaml', '%[2]s%%{application}/default.yaml']}\n", datadir, prefix)
	}
	for name, hierarchy := range map[string]string{
		"paths":    levels("data", "prod/") + levels("data", "nonprod/"),
		"datadirs": levels("data/prod", "") + levels("data/nonprod", ""),
		"a level of the lower one comes first": "  - {name: first, path: nonprod/app1/default.yaml}\n" +
			levels("data", "prod/") + levels("data", "nonprod/"),
		"a glob covers both": levels("data", "prod/") + levels("data", "nonprod/") + "  - {name: all, glob: '*/app1/default.yaml'}\n",
	} {
		for _, attempt := range attempts {
			got := classifyWith(t, "version: 5\nhierarchy:\n"+hierarchy, files{
				"prod/app1/host1.yaml": host, "prod/app1/qa.yaml": "classes: [qa]",
				"nonprod/app1/default.yaml": attempt, "nonprod/app1/host1.yaml": attempt, "nonprod/app2/host1.yaml": attempt,
			})
			if got != want {
				t.Errorf("%s, with %q: got %s\nwant %s", name, attempt, got, want)
			}
		}
	}
}

func TestATopDirectoryHasOneOwnerInEveryBackend(t *testing.T) {
	const config = ":backends: [json, yaml]\n:json:\n  :datadir: DIR/data/secret\n:yaml:\n  :datadir: DIR/data/plain\n" +
		":hierarchy: ['prod/%{hostname}', 'nonprod/%{hostname}', nonprod/default, common]"
	data := files{
		"plain/prod/host1.yaml": "classes: [app]", "plain/common.yaml": "classes: [base]",
		"secret/nonprod/host1.json": `{"environment": "sandbox"}`, "secret/nonprod/default.json": `{"classes": ["debug"]}`,
	}
	const want = "{} | [app, base] |  | 0"
	if got := classifyWith(t, config, data); got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
	data["secret/prod/host1.json"] = "{}"
	if got := classifyWith(t, config, data); got != want {
		t.Errorf("with secrets for the node: got %s\nwant %s", got, want)
	}
}

func TestOtherKindsOfLevel(t *testing.T) {
	for _, test := range []struct {
		levels string
		data   files
		want   string
	}{
		{`{name: a, glob: "%{app}/{%{hostname},all}/*.yaml"}`, files{"shop/host1/1.yaml": "classes: [a]", "shop/host1/2.yaml": "classes: [b]"}, "{app => shop} | [a, b]"},
		{`{name: a, datadir: "data/%{team}", path: "%{hostname}.yaml"}`, files{"red/host1.yaml": "classes: [a]"}, "{team => red} | [a]"},
		{`{name: a, mapped_paths: [roles, r, "%{r}.yaml"]}, {name: b, path: c.yaml}`, files{"c.yaml": "roles: [x, y]", "y.yaml": "classes: [y]"}, "{roles => [x, y]} | [y]"},
		{`{name: a, mapped_paths: [roles, r, "%{r}.yaml"]}, {name: b, path: c.yaml}`, files{"c.yaml": "roles: [../secret]"}, "out of the data folder"},
		{`{name: a, glob: "%{role}.yaml"}, {name: b, path: c.yaml}`, files{"c.yaml": "role: '{..,x}/secret'"}, "out of the data folder"},
		{`{name: a, path: "%{a}/%{b}.yaml"}, {name: b, path: c.yaml}`, files{"c.yaml": "a: ''\nb: etc/x", "etc/x.yaml": "classes: [inside]"}, "[inside]"},
	} {
		if got := classifyWith(t, "version: 5\nhierarchy: ["+test.levels+"]", test.data); !strings.Contains(got, test.want) {
			t.Errorf("%s: got %s\nwant %s", test.levels, got, test.want)
		}
	}
}

func TestFromProgram(t *testing.T) {
	for script, want := range map[string]string{
		`echo "{classes: {a: , b: {port: 1}}, parameters: {words: $1 $2}, environment: dev}"`: "{a => , b => {port => 1}} {words => flag host1} dev",
		`printf -- '---\r\n:classes:\r\n- a\r\n- ::b\r\n'`:                                    "{a => , b => } {} ",
		`printf 'parameters:\n  a: :b'`:                                                       "{} {a => b} ",
		`echo 'parameters: {day: 2030-01-31}'`:                                                "enc:1:19: Puppet data cannot hold a date",
		`printf 'parameters: {a: caf\351}'`:                                                   "enc:1:20: this byte is not valid UTF-8",
		`echo {}`:                                                                             "{} {} ",
		`true`:                                                                                "must be a YAML hash",
		`echo 'classes: {a: 1}'`:                                                              "the parameters of class a must be a hash",
		`echo 'classes: ['`:                                                                   "not valid YAML",
		`echo {}; echo no such >&2; exit 1`:                                                   "exited with status 1: no such",
		`yes`:                                                                                 "printed more than 64 MB",
	} {
		dir := testenv.WriteFiles(t, t.TempDir(), files{"enc": "#!/bin/sh\n" + script})
		node, err := FromProgram(t.Context(), source.NewReader(nil), dir+"/enc flag", "host1")
		got := fmt.Sprint(err)
		if err == nil {
			got = value.ToString(node.Classes) + " " + value.ToString(node.Parameters) + " " + node.Environment
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %s\nwant %s", script, got, want)
		}
	}
}
