package certname

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tautcm/taut/internal/statefile"
	"github.com/tautcm/taut/internal/testenv"
)

// A machine starts one process after another in one vardir.
type machine struct {
	t                          *testing.T
	vardir, hostname, identity string
	// fromFiles is the name without the resolver, if that is another.
	fromFiles string
}

func newMachine(t *testing.T) *machine {
	return &machine{t: t, vardir: t.TempDir(), hostname: "db1.a", identity: "original"}
}

func (m *machine) workOut() (*Name, error) {
	return WorkOut(m.t.Context(), m.vardir, Host{
		Identity:          m.identity,
		Certname:          func(context.Context) string { return m.hostname },
		CertnameFromFiles: func() string { return cmp.Or(m.fromFiles, m.hostname) },
	})
}

// start wants the name, and a fault with the words if there are any.
func (m *machine) start(want string, words ...string) *Name {
	m.t.Helper()
	name, err := m.workOut()
	if err == nil {
		err = name.Keep()
	}
	if err != nil || name.String() != want {
		m.t.Fatalf("got the name %v, want %s (%v)", name, want, err)
	}
	wantFault(m.t, name, words...)
	return name
}

func (m *machine) startAs(given string) {
	m.t.Helper()
	name := Given(m.vardir, given)
	if err := name.Keep(); err != nil || name.Check(m.t.Context()) || name.Fault() != nil {
		m.t.Fatal(err, name.Fault())
	}
}

func wantFault(t *testing.T, name *Name, words ...string) {
	t.Helper()
	fault := name.Fault()
	if errors.Is(fault, ErrUnsettled) != (len(words) > 0) {
		t.Fatalf("the fault is %v, want one with %q", fault, words)
	}
	for _, word := range words {
		if !strings.Contains(fault.Error(), word) {
			t.Fatalf("%q lacks %q", fault, word)
		}
	}
}

func TestARenamedMachineKeepsItsName(t *testing.T) {
	m := newMachine(t)
	name := m.start("db1.a")
	m.hostname = "localhost"
	if !name.Check(t.Context()) || name.Check(t.Context()) {
		t.Error("the change is not news exactly once")
	}
	wantFault(t, name, "--certname db1.a", "--certname localhost")
	name = m.start("db1.a", "localhost")
	m.hostname = "db1.a"
	name.Check(t.Context())
	wantFault(t, name)
}

func TestACommandGetsTheKeptNameWithoutTheResolver(t *testing.T) {
	m := newMachine(t)
	m.start("db1.a")
	asked := 0
	resolver := func(context.Context) string { asked++; return "web7.a" }
	for identity, want := range map[string]string{"original": "db1.a", "clone": "web7.a"} {
		if got, err := InUse(t.Context(), m.vardir, Host{Identity: identity, Certname: resolver}); got != want || err != nil {
			t.Errorf("the %s goes by %s (%v)", identity, got, err)
		}
	}
	if asked != 1 {
		t.Errorf("the resolver was asked %d times", asked)
	}
}

func TestOnlyACertnameSettlesIt(t *testing.T) {
	m := newMachine(t)
	m.start("db1.a")
	m.hostname = "web7.a"
	m.startAs("") // a facts file
	m.start("db1.a", "web7.a")
	m.startAs("db1.a")
	m.start("db1.a", "web7.a")
	m.startAs("web7.a")
	m.start("web7.a")
	m.hostname = "web8.a"
	m.start("web7.a", "web8.a")
}

func TestACloneGoesByItsOwnName(t *testing.T) {
	m := newMachine(t)
	m.start("db1.a")
	m.hostname, m.identity = "web7.a", "clone"
	m.start("web7.a", "db1.a", "web7.a")
	name := m.start("web7.a", "db1.a", "web7.a")
	m.hostname = "db1.a"
	name.Check(t.Context())
	wantFault(t, name, "db1.a", "web7.a")
}

func TestRevisionsStandInForTheFile(t *testing.T) {
	for _, earlier := range []map[string]string{
		{"revisions/9.catalog": `{"version":1,"certname":"old"}`, "revisions/10.catalog": `{"version":1,"certname":"db1"}` + "\nbody"},
		{"revisions/1.catalog": `{"version":1,"certname":"db1"}`, "certname": "\x00"},
		{"last-good-catalog": `{"version":1,"input":"manifest /site.pp"}` + "\n" + `{"name":"db1","resources":[]}`},
	} {
		for hostname, want := range map[string][]string{"db1": {"db1"}, "db1.dns": {"db1", "db1.dns"}, "web7": {"web7", "db1"}} {
			m := newMachine(t)
			testenv.WriteFiles(t, m.vardir, earlier)
			m.hostname = hostname
			m.start(want[0], want[1:]...)
			m.start(want[0], want[1:]...)
		}
	}
}

func TestAnUpgradeRenamesNoUnchangedMachine(t *testing.T) {
	m := newMachine(t)
	testenv.WriteFiles(t, m.vardir, map[string]string{
		"last-good-catalog": `{"version":1,"input":"manifest /site.pp"}` + "\n" + `{"name":"db1","resources":[]}`,
	})
	m.hostname, m.fromFiles = "db1", "db1" // the resolver is down
	m.start("db1")
	m.hostname = "db1.dns"
	name := m.start("db1")
	m.hostname, m.fromFiles = "web7.dns", "web7"
	name.Check(t.Context())
	wantFault(t, name, "web7.dns")
}

func TestAMachineWithNoNameYetIsNotKeptAsLocalhost(t *testing.T) {
	m := newMachine(t)
	m.hostname = "localhost.localdomain"
	m.start("localhost.localdomain")
	m.hostname = "web7.a"
	m.start("web7.a")
	m.hostname = "localhost"
	m.start("web7.a", "localhost")
}

func TestADamagedFileIsAFaultUntilSettled(t *testing.T) {
	m := newMachine(t)
	testenv.WriteFiles(t, m.vardir, map[string]string{"certname": `{"version":1}`})
	m.start("db1.a", "damaged", "--certname db1.a")
	m.start("db1.a", "damaged")
	m.startAs("db1.a")
	m.start("db1.a")
}

func TestANewerFileIsLeftAlone(t *testing.T) {
	const content = `{"version":99}`
	m := newMachine(t)
	testenv.WriteFiles(t, m.vardir, map[string]string{"certname": content})
	if _, err := m.workOut(); !errors.As(err, new(*statefile.NewerError)) {
		t.Errorf("got %v", err)
	}
	m.startAs("db1.a")
	if data, err := os.ReadFile(filepath.Join(m.vardir, "certname")); string(data) != content {
		t.Errorf("it holds %s (%v)", data, err)
	}
}
