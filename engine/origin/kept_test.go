package origin

import (
	"slices"
	"strings"
	"testing"

	"github.com/tautcm/taut/internal/pinned"
	"github.com/tautcm/taut/internal/testenv"
)

const hieraConfig = "version: 5\nhierarchy: [{name: all, paths: ['%{facts.role}.yaml', common.yaml]}]"

func TestAKeptRevisionCompilesWithoutTheDisk(t *testing.T) {
	s := newSite(t, files{
		"hiera.yaml":                  hieraConfig,
		"environment.conf":            "config_version = version",
		"version":                     "#!/bin/sh\necho first",
		"data/common.yaml":            "word: data",
		"manifests/site.pp":           "include m notify { [$facts['size'], file($facts['local'])]: } if $facts['more'] { include m::more }",
		"modules/m/manifests/init.pp": "class m { notify { [lookup('word'), epp('m/t.epp'), file('m/f')]: } }",
		"modules/m/manifests/more.pp": "class m::more {}",
		"modules/m/templates/t.epp":   "template",
		"modules/m/files/f":           "file",
	})
	setFacts := func(others string) { s.write(files{"facts.json": `{"local": "` + s.dir + `/local", ` + others + `}`}) }
	setFacts(`"role": "web", "size": "small"`)
	s.write(files{"local": "old"})
	s.sh("chmod +x " + production + "version")
	first, _ := s.deploy()

	s.sh("rm -r envs")
	setFacts(`"role": "web", "size": "large"`)
	s.write(files{"local": "new"})
	s.wantKept(first, "data file large new template")
	s.restart()
	s.wantKept(s.newest, "data file large new template")

	draft := s.origin.Kept(s.newest, true)
	compiled, err := draft.Compile(t.Context(), nil)
	must(t, err)
	again := draft.Revision(compiled, pinned.Manifest{}, nil, 9)
	if again.Serial != 1 || again.ID != "first" || again.Catalog.Version != "first" || !again.PinsFiles() {
		t.Errorf("got %+v", again)
	}
	paths := draft.Inputs().Paths()
	if !slices.Contains(paths, s.dir+"/facts.json") || strings.Contains(strings.Join(paths, " "), "envs") || hasChanged(draft.Inputs()) {
		t.Errorf("its inputs are %q", paths)
	}

	setFacts(`"role": "web", "size": "large", "more": true`)
	_, err = s.compileKept(s.newest)
	mentions(t, err, "no copy of "+s.dir+"/"+production+"modules/m/manifests/more.pp")
	// A data file that is taken for missing would give the defaults, with no error at all.
	setFacts(`"role": "db", "size": "large"`)
	_, err = s.compileKept(s.newest)
	mentions(t, err, "data/db.yaml")
}

func TestAKeptRevisionNeverRunsALaterDeploy(t *testing.T) {
	testenv.Programs(t, "ruby")
	function := func(body string) string {
		return "Puppet::Functions.create_function(:'m::f') do\n def f(*args)\n" + body + "\n end\nend"
	}
	const f = "modules/m/lib/puppet/functions/m/f.rb"
	for name, test := range map[string]struct {
		call string
		code files
		// edited is the file in which "old" becomes "new". If it is refused, the revision cannot use its own.
		edited  string
		refused bool
	}{
		"a template": {"template('m/t.erb')", files{"modules/m/templates/t.erb": "<%= 'old' %>"}, "modules/m/templates/t.erb", false},
		"a function": {"m::f()", files{f: function("'old'")}, f, false},
		"a helper": {
			"m::f()", files{f: function("require 'helper'; WORD"), "modules/m/lib/helper.rb": "WORD = 'old'"},
			"modules/m/lib/helper.rb", true,
		},
		"a backend that opens its file": {
			"lookup('word')", files{
				f:            function("{ 'word' => File.read(args[0]['path']) }"),
				"hiera.yaml": "version: 5\nhierarchy: [{name: own, path: word, data_hash: 'm::f'}]", "data/word": "old",
			}, "data/word", true,
		},
		"a generator": {
			"generate(\"${module_directory('m')}/program\")", files{"modules/m/program": "#!/bin/sh\nprintf old"},
			"modules/m/program", true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, test.code)
			s.edit(files{"manifests/site.pp": "notify { " + test.call + ": }"})
			s.sh("chmod -R +x envs")
			old, _ := s.deploy()
			s.edit(files{test.edited: strings.ReplaceAll(test.code[test.edited], "old", "new")})
			for range 2 {
				if current, _ := s.deploy(); notices(current.Catalog) != "new" || current.Serial != 2 {
					t.Fatalf("the disk gives revision %d with %q", current.Serial, notices(current.Catalog))
				}
				for range 2 {
					if test.refused {
						_, err := s.compileKept(old)
						mentions(t, err, test.edited)
					} else {
						s.wantKept(old, "old")
					}
				}
			}
			s.edit(test.code)
			s.wantKept(old, "old")
		})
	}
}

func TestAKeptRevisionDoesNotDescribeALaterType(t *testing.T) {
	testenv.Programs(t, "puppet")
	const path = "modules/m/lib/puppet/type/thing.rb"
	s := newSite(t, files{
		"manifests/site.pp": "thing { 'x': old => 1 } notify { 'fine': }",
		path:                "Puppet::Type.newtype(:thing) { newparam(:name); newparam(:old) }",
	})
	s.deploy()
	s.edit(files{path: "Puppet::Type.newtype(:thing) { newparam(:name) }"})
	s.restart()
	s.wantKept(s.newest, "fine")
	s.sh("rm -r var/schemas")
	s.restart()
	_, err := s.compileKept(s.newest)
	mentions(t, err, path)
}

func TestAKeptRevisionDoesNotRunLaterFacts(t *testing.T) {
	testenv.Programs(t, "facter")
	for path, code := range (files{
		"modules/m/lib/facter/word.rb": "Facter.add(:word) { setcode { 'old' } }",
		"modules/m/facts.d/word.sh":    "#!/bin/sh\necho word=old",
	}) {
		s := newSite(t, files{"manifests/site.pp": "notify { $word: }", path: code}, gathersFacts)
		s.sh("chmod -R +x envs")
		s.deploy()
		s.restart()
		s.wantKept(s.newest, "old")
		s.edit(files{path: strings.ReplaceAll(code, "old", "new")})
		s.restart()
		_, err := s.compileKept(s.newest)
		mentions(t, err, path)
	}
}

func TestAPrivateKeyStaysOutOfTheVardir(t *testing.T) {
	key := "-----BEGIN RSA PRIVATE KEY-----\r\nc2VjcmV0\r\n-----END RSA PRIVATE KEY-----\r\n"
	s := newSite(t, files{"manifests/site.pp": "notify { String(file('m/key.pem').length > 0): }", "modules/m/files/key.pem": key})
	r, _ := s.deploy()
	if holders := s.sh("grep -rl c2VjcmV0 var || true"); holders != "" {
		t.Errorf("the key is in %s", holders)
	}
	s.wantKept(r, "true")
	s.edit(files{"modules/m/files/key.pem": "another"})
	_, err := s.compileKept(r)
	mentions(t, err, "key.pem")
}

func TestDamagedCodeLeavesTheCatalog(t *testing.T) {
	s := newSite(t, plainSite)
	s.deploy()
	s.sh("sed -i s/one/two/ var/revisions/1.code")
	s.restart()
	_, err := s.compileKept(s.newest)
	mentions(t, err, "no code")
	if compiled, err := Stored(s.newest).Compile(t.Context(), nil); err != nil || notices(compiled.Catalog) != "one" {
		t.Errorf("got %+v, %v", compiled, err)
	}
	whole, _ := s.deploy()
	s.wantKept(whole, "one")
}

func TestLostCodeIsCopiedAgain(t *testing.T) {
	s := newSite(t, plainSite)
	s.deploy()
	s.sh("rm -r var")
	s.deploy()
	s.deploy()
	s.restart()
	if s.wantKept(s.newest, "one"); s.newest.Serial != 1 {
		t.Errorf("got revision %d", s.newest.Serial)
	}
}

func TestDeferredFunctionsBelongToTheRevision(t *testing.T) {
	testenv.Programs(t, "ruby")
	version := func(word string) files {
		return files{
			"modules/m/functions/p.pp":              "function m::p($s) { \"" + word + " ${s}\" }",
			"modules/m/lib/puppet/functions/m/r.rb": "Puppet::Functions.create_function(:'m::r') { def r; '" + word + "'; end }",
		}
	}
	s := newSite(t, version("old"))
	s.edit(files{
		"manifests/site.pp":      "notify { 'n': message => [Deferred('m::p', [Deferred('m::r')]), Deferred('file', ['m/unread'])] }",
		"modules/m/files/unread": "disk",
	})
	draft := s.origin.Current(false)
	live, err := draft.Compile(t.Context(), nil)
	must(t, err)
	old := draft.Revision(live, s.pins.NewSet().Manifest(), nil, 1)
	must(t, s.store.Keep(old))
	if s.edit(version("new")); !hasChanged(draft.Inputs()) {
		t.Error("the functions are no inputs")
	}
	s.restart()
	stored, err := Stored(s.newest).Compile(t.Context(), nil)
	must(t, err)
	for _, compiled := range []*Compiled{live, stored} {
		resolved, err := s.compiler.ResolveDeferred(t.Context(), compiled.Catalog, compiled.Code())
		must(t, err)
		if got := resolved.Resources[len(resolved.Resources)-1].Params.Texts("message"); !slices.Equal(got, []string{"old old", "disk"}) {
			t.Errorf("got %q", got)
		}
	}
}
