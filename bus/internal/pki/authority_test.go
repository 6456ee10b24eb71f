package pki

import (
	"crypto/x509"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func issue(t *testing.T, dir, name string, altNames []string) *Credentials {
	t.Helper()
	identity, err := Issue(dir, name, altNames)
	if err != nil {
		t.Fatal(err)
	}
	return load(t, identity)
}

func load(t *testing.T, identity Identity) *Credentials {
	t.Helper()
	credentials, err := identity.Load()
	if err != nil {
		t.Fatal(err)
	}
	return credentials
}

func (c *Credentials) verifyOwnerOf(other *Credentials) error {
	return c.Verify([]*x509.Certificate{other.Certificate.Leaf}, x509.ExtKeyUsageClientAuth)
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one that says %q", err, text)
	}
}

func TestRenewingKeepsTheOldCertificateUntilTheNameIsRevoked(t *testing.T) {
	dir := t.TempDir()
	first, second, broker := issue(t, dir, "web", nil), issue(t, dir, "web", nil), issue(t, dir, "bus", nil)
	if first.Certificate.Leaf.Equal(second.Certificate.Leaf) {
		t.Fatal("the certificate was not renewed")
	}
	for _, web := range []*Credentials{first, second} {
		if err := broker.verifyOwnerOf(web); err != nil {
			t.Error(err)
		}
	}

	if _, err := Revoke(dir, "web"); err != nil {
		t.Fatal(err)
	}
	third := issue(t, dir, "web", nil)
	broker = load(t, Identity{filepath.Join(dir, "bus"), "bus"})
	wantError(t, broker.verifyOwnerOf(first), "is revoked")
	wantError(t, broker.verifyOwnerOf(second), "is revoked")
	if err := broker.verifyOwnerOf(third); err != nil {
		t.Error(err)
	}
}

func TestRenewingKeepsAlternativeNamesUnlessOthersAreGiven(t *testing.T) {
	dir := t.TempDir()
	issue(t, dir, "bus", []string{"bus.example.com", "10.0.0.5"})
	for _, step := range []struct {
		given []string
		want  string
	}{
		{nil, "[bus.example.com 10.0.0.5]"},
		{[]string{"10.0.0.6"}, "[10.0.0.6]"},
		{[]string{}, "[]"},
	} {
		if got := fmt.Sprint(altNamesOf(issue(t, dir, "bus", step.given).Certificate.Leaf)); got != step.want {
			t.Errorf("given %#v: got %s, want %s", step.given, got, step.want)
		}
	}
}

func TestADamagedFileOfSignedCertificatesIsNotReplaced(t *testing.T) {
	dir := t.TempDir()
	issue(t, dir, "web", nil)
	if err := os.Truncate(filepath.Join(dir, "ca", "signed", "web.pem"), 100); err != nil {
		t.Fatal(err)
	}
	_, err := Issue(dir, "web", nil)
	wantError(t, err, "damaged or cut short")
}
