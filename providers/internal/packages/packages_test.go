package packages

import (
	"errors"
	"strings"
	"testing"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/testenv"
	"github.com/tautcm/taut/providers/internal/command"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/internal/providertest"
)

func TestDatabaseAgreesWithDpkg(t *testing.T) {
	testenv.Programs(t, "dpkg-query")
	listing, err := command.Tool("dpkg-query", "--show", "--showformat=${binary:Package} ${db:Status-Status} ${Version}\n").Output(t.Context())
	db, unread := readDatabase()
	if err := errors.Join(err, unread); err != nil || listing == "" {
		t.Fatalf("no packages: %v", err)
	}
	for line := range strings.Lines(listing) {
		name, _, _ := strings.Cut(line, " ")
		if r := db.find(name); name+" "+r.status+" "+r.version+"\n" != line {
			t.Errorf("dpkg says %q, and we read %+v", line, r)
		}
	}
}

func TestArchitecturesJournalAndVirtualNames(t *testing.T) {
	db := database{}.add(`Package: lib
Status: deinstall ok config-files
Architecture: amd64
Version: 1

Package: lib
Status: hold ok installed
Architecture: i386
Version: 2
Description: text
 Package: not-a-field
Provides: first (= 2), second

Package: half
Status: install ok installed
Version: 3
`).add("Package: half\nStatus: install reinstreq half-installed\nVersion: 4\n")
	for name, want := range map[string]string{"lib": "2", "lib:amd64": absent, "lib:arm64": purged, "half": absent, "not-a-field": purged} {
		if got := db.find(name).state(); got != want {
			t.Errorf("%s is %s, want %s", name, got, want)
		}
	}
	if !db.providerOf("second", record.offers).held() || db.providerOf("first", record.offers).name != "" {
		t.Errorf("second is provided by %+v", db.providerOf("second", record.offers))
	}
}

func TestWhatIsRefusedOrLeftToPuppet(t *testing.T) {
	const fallback = "not implemented natively"
	for attributes, want := range map[string]string{
		`{"provider": "gem"}`:                                     fallback,
		`{"provider": "apt", "ensure": ">= 1.0"}`:                 fallback,
		`{"provider": "apt", "ensure": ["1", "2"]}`:               fallback,
		`{"provider": "apt", "name": "php-*"}`:                    fallback,
		`{"provider": "apt", "name": "a\nb hold"}`:                "line break",
		`{"provider": "apt", "ensure": "absent", "mark": "hold"}`: "mark cannot go with",
		`{"provider": "apt", "configfiles": "merge"}`:             "configfiles must be",
		`{"provider": "dpkg", "ensure": "1.0"}`:                   "cannot choose a version",
	} {
		declaration := providertest.Declare(t, "package", "a", attributes)
		err := New(providertest.Settings(t)).Prepare(t.Context(), providertest.Site(t, declaration), []*graph.Resource{declaration})[0].Err
		_, unsupported := errors.AsType[*kit.UnsupportedError](err)
		if err == nil || !strings.Contains(err.Error(), want) || unsupported != (want == fallback) {
			t.Errorf("%s: got %v, want %q", attributes, err, want)
		}
	}
}
