package origin

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

var plainSite = files{"manifests/site.pp": "notify { 'one': }"}

var digestID = regexp.MustCompile(`\A[0-9a-f]{12}\z`)

func TestTheIDIsTheCommit(t *testing.T) {
	for name, layout := range map[string]struct{ arrange, checkout string }{
		"a branch":        {"mv repo " + production, production},
		"packed refs":     {"git -C repo pack-refs --all; mv repo " + production, production},
		"a detached head": {"git -C repo checkout -q --detach; mv repo " + production, production},
		"a worktree":      {"git -C repo worktree add -q -b a/b ../" + production + "; git -C repo pack-refs --all", production},
		"a separate gitdir": {"git clone -q --separate-git-dir meta repo " + production +
			"; echo 'gitdir: ../../meta' > " + production + ".git", production},
		"a link into a checkout": {"ln -s ../repo/sub envs/production", "repo"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, nil)
			s.write(files{"repo/manifests/site.pp": "", "repo/sub/manifests/site.pp": ""})
			first := s.commit("repo")
			s.sh("mkdir -p envs; rm -rf envs/production; " + strings.ReplaceAll(layout.arrange, production+";", "envs/production;"))
			one, read := s.deploy()
			if one.ID != first {
				t.Fatalf("the id is %q, want %q", one.ID, first)
			}
			s.sh("git -C " + layout.checkout + " tag other; git -C " + layout.checkout + " pack-refs --all")
			if hasChanged(read) {
				t.Error("a tag counts as a change")
			}
			watched := func() string {
				return s.sh("for path in " + strings.Join(read.Paths(), " ") + "; do [ ! -f $path ] || cat $path; done")
			}
			before, second := watched(), s.commit(layout.checkout)
			if !hasChanged(read) || watched() == before {
				t.Errorf("an empty commit changed nothing among %q", read.Paths())
			}
			if two, again := s.deploy(); two.ID != second || two.Serial != 2 || Same(read, again) {
				t.Errorf("after an empty commit: revision %d, %q", two.Serial, two.ID)
			}
			s.edit(plainSite)
			if three, _ := s.deploy(); three.ID != second || three.Serial != 3 {
				t.Errorf("after an edit: revision %d, %q", three.Serial, three.ID)
			}
		})
	}
}

func TestTheIDWithoutACommit(t *testing.T) {
	version := func(command string) files { return files{"environment.conf": "config_version = /bin/echo " + command} }
	for name, test := range map[string]struct {
		extra files
		want  string // "" is a digest
	}{
		"g10k":           {files{g10kRecord: `{"signature": "abc1234", "deploy_success": true}`}, "abc1234"},
		"r10k, copied":   {files{r10kRecord: `{"signature": "42", "deploy_success": true}`, "environment.conf": "config_version = /bin/echo 7"}, "42"},
		"r10k, unsigned": {files{r10kRecord: `{"signature": "plain-default", "deploy_success": true}`}, ""},
		"config_version": {version("host-production-0a1b2c3d4e5f at $(date)"), "0a1b2c3d4e5f"},
		"the time":       {version("`date +%s%N`"), ""},
		"no commit yet":  {files{".git/HEAD": "ref: refs/heads/main"}, ""},
		"etckeeper":      {files{"../../.git/HEAD": strings.Repeat("a", 40), "../../.etckeeper": ""}, ""},
		"nothing":        {nil, ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, plainSite)
			for path, content := range test.extra {
				s.edit(files{path: strings.ReplaceAll(content, "$(date)", "`date`")})
			}
			first, _ := s.deploy()
			if first.ID != test.want && (test.want != "" || !digestID.MatchString(first.ID)) {
				t.Errorf("the id is %q", first.ID)
			}
			s.restart()
			if again, _ := s.deploy(); again.Serial != 1 || again.ID != first.ID {
				t.Errorf("compiling again gave revision %d, %q", again.Serial, again.ID)
			}
		})
	}
}

func TestIDFromVersion(t *testing.T) {
	whole := strings.Repeat("0123456789", 4)
	for version, want := range map[string]string{
		"puppet-production-9f8e7d6c5b4a":       "9f8e7d6c5b4a",
		"3f2a9c1b7d4e-production-9f8e7d6c5b4a": "9f8e7d6c5b4a",
		"v1.2-14-g9f8e7d6-dirty":               "9f8e7d6",
		"production_9f8e7d6":                   "9f8e7d6",
		whole + " Revert 9f8e7d6":              whole,
		"9f8e7d6 2030-01-31 12:00":             "9f8e7d6",
		"release 4.2\n  defaced":               "release 4.2 defaced",
		"1234":                                 "1234",
		"1900000000":                           "",
		"production-20300131.1200":             "",
		"Thu Jan 31 12:00:00 UTC 2030":         "",
		"01/31/2030":                           "",
		"":                                     "",
	} {
		if got := idFromVersion(version); got != want {
			t.Errorf("%q gives %q, want %q", version, got, want)
		}
	}
	if got := idFromVersion(strings.Repeat("long ", 99)); !digestID.MatchString(got) {
		t.Errorf("a long version gives %q", got)
	}
}

func TestOnlyAnEditMakesANewRevision(t *testing.T) {
	s := newSite(t, files{
		"manifests/site.pp":             "include $facts['role']",
		"modules/web/manifests/init.pp": "class web { notify { 'web': } }",
		"modules/db/manifests/init.pp":  "class db { notify { 'db': } }",
		"modules/web/files/a":           "a",
		"modules/db/files/b":            "b",
	})
	const ofWeb, ofDB = "modules/web/files/a", "modules/db/files/b"
	first, read := s.deploy(ofWeb)
	if again, reread := s.deploy(ofWeb); again.Code != first.Code || !Same(read, reread) {
		t.Error("an unchanged deploy was copied again, or its inputs differ")
	}

	s.write(files{"facts.json": `{"role": "db"}`})
	if !hasChanged(read) {
		t.Error("a change of facts is no reason to compile")
	}
	second, _ := s.deploy(ofDB)
	if second.Summary() != first.Summary() || notices(second.Catalog) != "db" {
		t.Fatalf("other facts gave %+v with %q, after %+v", second.Summary(), notices(second.Catalog), first.Summary())
	}

	ids := []string{first.ID}
	for _, edit := range []files{{ofDB: "edited"}, {"modules/db/manifests/init.pp": "class db {}"}, {"manifests/more.pp": ""}} {
		s.edit(edit)
		r, _ := s.deploy(ofDB)
		if r.Serial != len(ids)+1 || slices.Contains(ids, r.ID) {
			t.Errorf("%q gave revision %d, %s, after %q", edit, r.Serial, r.ID, ids)
		}
		ids = append(ids, r.ID)
	}

	// The first revision serves both roles.
	s.sh("rm -r envs")
	s.restart()
	s.wantKept(s.load(1), "db")
	s.write(files{"facts.json": `{"role": "web"}`})
	s.wantKept(s.load(1), "web")
	if paths := s.pins.Restore(s.load(1).Files).Manifest(); paths.Equal(first.Files) || !paths.Equal(second.Files) {
		t.Error("the first revision does not have the files of both roles")
	}
}

func TestACatalogFileIsANewRevisionOnlyIfItDiffers(t *testing.T) {
	s := newSite(t, nil, func(s *site) { s.input.CatalogFile = s.dir + "/catalog.json" })
	for _, step := range []struct {
		version, title string
		serial         int
		id             string
	}{
		{"1900000000", "a", 1, ""},
		{"1900000060", "a", 1, ""},
		{"1900000060", "b", 2, ""},
		{`"host-9f8e7d6"`, "b", 3, "9f8e7d6"},
		{`"host-9f8e7d6"`, "c", 4, "9f8e7d6"},
	} {
		s.write(files{"catalog.json": `{"version": ` + step.version + `, "resources": [{"type": "Notify", "title": "` + step.title + `"}]}`})
		r, _ := s.deploy()
		if r.Serial != step.serial || r.ID != step.id && (step.id != "" || !digestID.MatchString(r.ID)) {
			t.Errorf("%+v gave revision %d, %q", step, r.Serial, r.ID)
		}
		s.restart()
	}
	s.wantKept(s.load(1), "a")
}
