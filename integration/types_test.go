package integration

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tautcm/taut/internal/testenv"
)

// ledgerModules has a file_line of its own, which replaces the whole file where stdlib's appends.
var ledgerModules = testenv.Path("integration", "conformance", "apply", "custom-type-with-native-name", "modules")

func TestReceiveUsesAModulesOwnTypeOfANativeName(t *testing.T) {
	testenv.Programs(t, "puppet")
	_, ask := startSpeaker(t, receiveCommand(t, "--modulepath", ledgerModules))
	path := filepath.Join(t.TempDir(), "motto")
	writeFile(t, path, "old\n")
	if reply := ask("file_line motto { path: " + path + ", line: new }"); !strings.Contains(reply, `"failed":false`) {
		t.Errorf("got %s", reply)
	}
	wantContent(t, path, "new\n")
}

func TestTheLastGoodCatalogKeepsItsTypes(t *testing.T) {
	testenv.Programs(t, "puppet")
	s := newScratch(t, `file_line { 'motto': path => "${dir}/motto", line => 'new' }`)
	writeFile(t, s.path("motto"), "old\n")
	daemon := s.run("--modulepath", ledgerModules)
	daemon.wait()
	daemon.stop()
	s.edit("broken {")

	lastGood := filepath.Join(s.vardir, "last-good-catalog")
	header, catalog, _ := strings.Cut(contentOf(lastGood), "\n")
	if !strings.Contains(header, `"File_line":{"by":"ruby"}`) {
		t.Fatalf("the types are not in %s", header)
	}
	earliestHeader := regexp.MustCompile(`,"types":\{.*?\}\}`).ReplaceAllString(header, "")
	for _, header := range []string{header, earliestHeader} {
		if err := os.WriteFile(lastGood, []byte(header+"\n"+catalog), 0o600); err != nil {
			t.Fatal(err)
		}
		writeFile(t, s.path("motto"), "old\n")
		daemon = s.run("--modulepath", ledgerModules)
		waitForContent(t, s.path("motto"), "new\n")
		daemon.stop()
	}
}
