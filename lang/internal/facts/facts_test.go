package facts

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/tautcm/taut/internal/testenv"
	"github.com/tautcm/taut/lang/internal/environment"
	"github.com/tautcm/taut/lang/internal/source"
	"github.com/tautcm/taut/lang/internal/value"
)

func external(t *testing.T, dirs ...string) (facts *value.Hash, warnings []string, err error) {
	t.Helper()
	found, err := filesIn(source.NewReader(nil), dirs...)
	if err != nil {
		t.Fatal(err)
	}
	g := Gatherer{answers: loadAnswers("", "node", nil)}
	facts, err = g.external(t.Context(), found, func(message string) { warnings = append(warnings, message) })
	return facts, warnings, err
}

func TestExternalFactsAsPeopleSaveThem(t *testing.T) {
	dir := testenv.WriteFiles(t, t.TempDir(), map[string]string{
		"good/a.txt": "\ufeffrole=web\r\n# a comment\r\nsite = north\r\n", "good/b.yaml": "\ufeffsince: 2024-01-31\r\n", "good/c.yml": "c: 1",
		"yaml/a.yaml": "role: a: b", "crlf/run": "#!/bin/sh\r\necho a=1\r\n",
		"latin/a.txt": "a=1\ncity=K\xf6ln", "joined/a.txt": "a=1\n\ufeffb=2", "printed/run": "#!/bin/sh\nprintf 'a=\\366'",
	})
	facts, warnings, err := external(t, dir+"/good")
	if got := value.Describe(facts); err != nil || got != "{'role' => 'web', 'site ' => ' north', 'since' => '2024-01-31'}" || len(warnings) != 2 {
		t.Errorf("got %s, %q, %v", got, warnings, err)
	}
	for folder, want := range map[string]string{
		"yaml": "a.yaml:1: not valid YAML", "crlf": "CRLF", "latin": "a.txt:2", "joined": "a.txt:2", "printed": "UTF-8",
	} {
		if _, _, err := external(t, dir+"/"+folder); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", folder, err, want)
		}
	}
}

func TestGathererKeepsOnlyWhatIsCostly(t *testing.T) {
	dir := t.TempDir()
	testenv.WriteFiles(t, dir, map[string]string{
		"stdlib/facts.d/count": "#!/bin/sh\necho run >>" + dir + "/log\necho zone=program\n", "stdlib/facts.d/role.txt": "role=web",
	})
	t.Setenv("FACTER_Zone", "variable")
	var g Gatherer
	gather := func() *value.Hash {
		files := source.NewReader(nil)
		env, err := environment.Open(files, environment.Settings{ModulePath: []string{dir}, Manifest: dir})
		if err != nil {
			t.Fatal(err)
		}
		gathered, err := g.Gather(t.Context(), files, Options{Certname: "node", Environment: env, Warn: func(string) {}})
		if err != nil {
			t.Fatal(err)
		}
		return gathered.Facts
	}
	first := gather()
	if first.At("zone") != value.String("variable") || first.At("clientcert") != value.String("node") {
		t.Errorf("got %s", value.Describe(first))
	}
	if gather() != first {
		t.Error("nothing changed, but the facts did")
	}
	testenv.WriteFiles(t, dir, map[string]string{"stdlib/facts.d/role.txt": "role=db"})
	if gather().At("role") != value.String("db") {
		t.Error("an edit to a static fact was missed")
	}
	g.Forget()
	gather()
	if log, _ := os.ReadFile(dir + "/log"); string(log) != "run\nrun\n" {
		t.Errorf("the program must run once for each Gatherer, but logged %q", log)
	}
}

func TestLoad(t *testing.T) {
	dir := testenv.WriteFiles(t, t.TempDir(), map[string]string{
		"plain.json": `{"fqdn": "Web.Example.com"}`, "puppet.json": `{"name": "n", "values": {"fqdn": "web.example.com"}}`,
		"facts.yaml": "networking:\n  fqdn: web.example.com\n", "empty.yaml": "", "list.json": "[]",
	})
	for name, valid := range map[string]bool{"plain.json": true, "puppet.json": true, "facts.yaml": true, "empty.yaml": false, "list.json": false, "absent": false} {
		facts, err := Load(source.NewReader(nil), dir+"/"+name)
		if (err == nil) != valid || valid && Certname("", facts) != "web.example.com" {
			t.Errorf("%s: got %s, %v", name, value.Describe(facts), err)
		}
	}
}

func TestTrustedExtensions(t *testing.T) {
	public, private, _ := ed25519.GenerateKey(nil)
	role, _ := asn1.MarshalWithParams("web", "utf8")
	template := &x509.Certificate{ExtraExtensions: []pkix.Extension{
		{Id: asn1.ObjectIdentifier{1, 3, 6, 1, 4, 1, 34380, 1, 1, 13}, Value: role},
		{Id: asn1.ObjectIdentifier{1, 3, 6, 1, 4, 1, 34380, 1, 2, 7}, Value: []byte("bare")},
		{Id: asn1.ObjectIdentifier{1, 3, 6, 1, 4, 1, 34380, 1, 2, 8}, Value: role},
	}}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		t.Fatal(err)
	}
	dir := testenv.WriteFiles(t, t.TempDir(), map[string]string{
		"a.b.c.pem": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})),
		"oids.yaml": "oid_mapping: {1.3.6.1.4.1.34380.1.2.8: {shortname: tier, longname: Tier}}",
	})
	for certname, want := range map[string]string{
		"a.b.c": "'extensions' => {'pp_role' => 'web', '1.3.6.1.4.1.34380.1.2.7' => 'bare', 'tier' => 'web'}, 'hostname' => 'a', 'domain' => 'b.c'",
		"short": "'extensions' => {}, 'hostname' => 'short', 'domain' => undef",
	} {
		settings := map[string]string{"certname": certname, "hostcert": dir + "/" + certname + ".pem", "trusted_oid_mapping_file": dir + "/oids.yaml"}
		if trusted, err := new(Gatherer).Trusted(t.Context(), source.NewReader(nil), 7, settings); err != nil || !strings.Contains(value.Describe(trusted), want) {
			t.Errorf("%s: got %s, %v", certname, value.Describe(trusted), err)
		}
	}
}

func TestReleasedStdlibNeedsNoRuby(t *testing.T) {
	testenv.Modules(t, "stdlib")
	files := source.NewReader(nil)
	env, err := environment.Open(files, environment.Settings{ModulePath: []string{"/usr/share/puppet/modules"}, Manifest: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	got := tree{}
	for _, file := range (machine{"/"}).stdlibStandIns(files, tree{"os": tree{"family": "Debian"}}, nil, Options{Environment: env}) {
		maps.Copy(got, file.facts)
	}
	if want := "is_pe package_provider root_home service_provider"; strings.Join(got.names(), " ") != want {
		t.Errorf("got %v, want %s", got, want)
	}
}
