package ruby

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tautcm/taut/internal/testenv"

	"github.com/tautcm/taut/integration/internal/harness"
)

// ledgerModules has a file_line of its own, which replaces the whole file where stdlib's appends.
var ledgerModules = testenv.Path("integration", "conformance", "apply", "custom-type-with-native-name", "modules")

func TestReceiveUsesAModulesOwnTypeOfANativeName(t *testing.T) {
	testenv.Programs(t, "puppet")
	_, ask := startSpeaker(t, receiveCommand(t, "--modulepath", ledgerModules))
	path := filepath.Join(t.TempDir(), "motto")
	harness.WriteFile(t, path, "old\n")
	if reply := ask("file_line motto { path: " + path + ", line: new }"); !strings.Contains(reply, `"failed":false`) {
		t.Errorf("got %s", reply)
	}
	harness.WantContent(t, path, "new\n")
}

func TestTheLastGoodCatalogKeepsItsTypes(t *testing.T) {
	testenv.Programs(t, "puppet")
	s := harness.NewScratch(t, `file_line { 'motto': path => "${dir}/motto", line => 'new' }`)
	harness.WriteFile(t, s.Path("motto"), "old\n")
	daemon := s.Run("--modulepath", ledgerModules)
	daemon.Wait()
	daemon.Stop()
	s.Edit("broken {")

	isRestored := func() {
		harness.WriteFile(t, s.Path("motto"), "old\n")
		daemon = s.Run("--modulepath", ledgerModules)
		harness.WaitForContent(t, s.Path("motto"), "new\n")
		daemon.Stop()
	}
	revisions := filepath.Join(s.Vardir, "revisions")
	header, catalog, _ := strings.Cut(harness.ContentOf(filepath.Join(revisions, "1.catalog")), "\n")
	if !strings.Contains(header, `"File_line":{"by":"ruby"}`) {
		t.Fatalf("the types are not in %s", header)
	}
	isRestored()

	// The first release kept one catalog, without its types.
	if err := os.RemoveAll(revisions); err != nil {
		t.Fatal(err)
	}
	header = fmt.Sprintf(`{"version":1,"input":%q,"environment":"production","modulepath":[%q]}`, "manifest "+s.Manifest, ledgerModules)
	harness.WriteFile(t, filepath.Join(s.Vardir, "last-good-catalog"), header+"\n"+catalog)
	isRestored()
}

func TestAPatchedConcatRunsInRubyWithItsFile(t *testing.T) {
	testenv.Programs(t, "puppet")
	testenv.Modules(t, "concat")
	s := harness.NewScratch(t, `
		concat_file { 'joined': path => "${dir}/joined", mode => '0600' }
		concat_fragment { 'piece': target => 'joined', content => 'text' }
		file { "${dir}/joined": ensure => file, mode => '0640' }
		~> exec { 'cp -p joined copy': refreshonly => true }
		concat_file { "${dir}/later/empty": }
		file { "${dir}/later": ensure => directory }`)
	if err := os.CopyFS(s.Path("modules/concat"), os.DirFS(testenv.SystemModules+"/concat")); err != nil {
		t.Fatal(err)
	}
	typeFile := s.Path("modules/concat/lib/puppet/type/concat_fragment.rb")
	harness.WriteFile(t, typeFile, harness.ContentOf(typeFile)+"Puppet::Type.type(:concat_fragment).attrclass(:content).munge { |text| text.upcase }\n")
	harness.Must(t, harness.Taut, "apply", "--vardir", s.Vardir, "--modulepath", s.Path("modules"), s.Manifest)
	harness.WantContent(t, s.Path("copy"), "TEXT")
	if _, err := os.Stat(s.Path("later/empty")); err != nil {
		t.Errorf("a concat did not wait for its directory: %v", err)
	}
	if info, err := os.Stat(s.Path("joined")); err != nil || info.Mode().Perm() != 0o640 {
		t.Errorf("got %v, %v; want the file resource's mode", info, err)
	}
}
