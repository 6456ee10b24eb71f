package environment

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tautcm/taut/internal/testenv"
	"github.com/tautcm/taut/lang/internal/source"
)

func fixture(t *testing.T) string {
	t.Helper()
	dir := testenv.WriteFiles(t, t.TempDir(), map[string]string{
		"flat/site.pp": "", "loose.pp": "",
		"envs/production/manifests/site.pp": "", "envs/production/manifests/a/z.pp": "", "envs/production/manifests/a.pp": "",
		"envs/production/manifests/README": "", "envs/production/modules/ntp/files/conf": "",
		"envs/production/modules/ntp/metadata.json": "\ufeff{\"data_provider\": \"hiera\"}", "envs/production/modules/not-a-module/x": "",
		"envs/staging/environment.conf": "\ufeff# Layout\r\nmodulepath = \"site:$basemodulepath:${codedir}/staging\"\r\n manifest=main.pp\r\n",
		"envs/staging/main.pp":          "",
		"envs/broken/environment.conf":  "\nmodulepath site",
		"base/ntp/files/hidden":         "", "base/ssh/x": "",
	})
	t.Chdir(dir)
	return dir
}

func TestOpen(t *testing.T) {
	dir := fixture(t)
	const production = "envs/production/manifests/a.pp envs/production/manifests/a/z.pp envs/production/manifests/site.pp"
	for _, test := range []struct {
		settings Settings
		want     string // folder | manifests | module path
	}{
		{Settings{}, "envs/production | " + production + " | envs/production/modules base"},
		{Settings{Name: "staging"}, "envs/staging | envs/staging/main.pp | envs/staging/site base /code/staging"},
		{Settings{Name: "any", Manifest: "flat/site.pp"}, "flat | flat/site.pp | flat/modules base"},
		{Settings{Name: "any", Manifest: "envs/production/manifests/"}, "envs/production | " + production + " | envs/production/modules base"},
		{Settings{Manifest: "envs/production/manifests/site.pp", ModulePath: []string{"mine"}}, "envs/production | envs/production/manifests/site.pp | mine"},
		{Settings{Manifest: "loose.pp"}, "envs/production | loose.pp | envs/production/modules base"},
		{Settings{Name: "stagin"}, "there is no environment 'stagin' in the environment path (envs); did you mean 'staging'?"},
		{Settings{Name: "../base"}, `"../base" cannot name an environment: use only letters, digits and underscores`},
		{Settings{Manifest: "lose.pp"}, "there is no manifest file or folder lose.pp; did you mean 'loose.pp'?"},
		{Settings{Name: "broken"}, `envs/broken/environment.conf:2: expected 'setting = value', found "modulepath site"`},
	} {
		s := test.settings
		s.EnvironmentPath, s.BaseModulePath, s.Variables = []string{"envs"}, []string{dir + "/base"}, map[string]string{"codedir": "/code"}
		var got string
		if e, err := Open(source.NewReader(nil), s); err != nil {
			got = err.Error()
		} else {
			manifests, _ := e.Manifests()
			got = e.Dir + " | " + strings.Join(manifests, " ") + " | " + strings.Join(e.ModulePath, " ")
		}
		if got = strings.ReplaceAll(got, dir+"/", ""); got != test.want {
			t.Errorf("%+v:\n got %s\nwant %s", test.settings, got, test.want)
		}
	}
}

func TestEnvironmentConf(t *testing.T) {
	for conf, want := range map[string]string{
		"manifest = first.pp\nmanifest = last.pp":                    "first.pp | modules |  |  | environment.conf:2: manifest is ignored, since environment.conf:1 has already set it",
		"[agent]\nmanifest = a.pp\n[main]\nmodulepath = 'b'":         "manifests | b |  |  | environment.conf:2: manifest is ignored, since environment.conf cannot have a section [agent]",
		"module_path = $none":                                        "environment.conf has no such setting; did you mean 'modulepath'?",
		"modulepath = site-[ab]:sit?-c":                              "manifests | site-a site-c |",
		"modulepath = $environment\nconfig_version = v $environment": "manifests | $environment | v production |  | environment.conf:1: $environment is left as it is",
		"environment_data_provider = hiera\nenvironment_timeout = 0\nstatic_catalogs = true\nrich_data = true": "manifests | modules |  | hiera | .",
		"rich_data = False":        "environment.conf:1: rich_data = false is not supported",
		"manifest =":               "environment.conf:1: manifest has no value",
		"modulepath = $none":       "environment.conf:1: there is no setting $none",
		"#\nmanifest = caf\xe9.pp": "environment.conf:2:15: this byte is not valid UTF-8",
		"#\n\ufeffmanifest = a.pp": "environment.conf:2:1: there is an invisible byte order mark",
	} {
		dir := testenv.WriteFiles(t, t.TempDir(), map[string]string{
			"production/environment.conf": conf, "production/site-a/x": "", "production/site-c/x": "",
		})
		e, err := Open(source.NewReader(nil), Settings{EnvironmentPath: []string{dir}})
		got := fmt.Sprint(err)
		if err == nil {
			got = strings.Join([]string{e.Manifest, strings.Join(e.ModulePath, " "), e.ConfigVersion, e.DataProvider, strings.Join(e.Warnings, "; ") + "."}, " | ")
		}
		if got = strings.ReplaceAll(got, dir+"/production/", ""); !strings.Contains(got, want) {
			t.Errorf("%q:\n got %s\nwant %s", conf, got, want)
		}
	}
}

func TestAnEnvironmentMayBeForbiddenItsOwnManifest(t *testing.T) {
	dir := fixture(t)
	_, err := Open(source.NewReader(nil), Settings{
		Name: "staging", EnvironmentPath: []string{"envs"}, DefaultManifest: dir + "/loose.pp",
		Variables: map[string]string{"disable_per_environment_manifest": "true"},
	})
	if err == nil || !strings.Contains(err.Error(), "environment.conf:3: manifest differs from default_manifest") {
		t.Errorf("got %v", err)
	}
}

func TestModules(t *testing.T) {
	dir := fixture(t)
	e, err := Open(source.NewReader(nil), Settings{EnvironmentPath: []string{"envs"}, BaseModulePath: []string{dir + "/base"}})
	if err != nil {
		t.Fatal(err)
	}
	modules, err := e.Modules()
	if err != nil || len(modules) != 2 || modules[0].Dir != dir+"/envs/production/modules/ntp" || modules[1].Name != "ssh" {
		t.Fatalf("Modules() = %v, %v", modules, err)
	}
	if metadata, err := modules[0].Metadata(); err != nil || metadata.DataProvider != "hiera" {
		t.Errorf("Metadata() = %v, %v", metadata, err)
	}
	if e.Find("files", "ntp/conf") != modules[0].Path("files/conf") || e.Find("files", "ntp/hidden") != "" || e.Module("..") != nil {
		t.Error("only the first module of a name may be searched")
	}
}
