package deploy

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/tautcm/taut/integration/internal/harness"
	"github.com/tautcm/taut/internal/testenv"
)

// A gate is a program that does not end until the test opens it. It holds a compile, a deploy or an apply
// at a known point.
type gate struct {
	t       *testing.T
	program string
}

func newGate(t *testing.T) gate {
	// The loop also ends once the test's folder has gone.
	dir := testenv.WriteFiles(t, t.TempDir(), map[string]string{
		"gate": "#!/bin/sh\necho $$ >\"$0.reached\"\nwhile [ -e \"$0\" ] && [ ! -e \"$0.open\" ]; do sleep 0.05; done\n",
	})
	return gate{t, filepath.Join(dir, "gate")}
}

func (g gate) waitUntilReached() {
	g.t.Helper()
	testenv.Eventually(g.t, "the gate to be reached", func() bool { return harness.ContentOf(g.program+".reached") != "" })
}

func (g gate) open() {
	g.t.Helper()
	if err := os.WriteFile(g.program+".open", nil, 0o644); err != nil {
		g.t.Fatal(err)
	}
}
