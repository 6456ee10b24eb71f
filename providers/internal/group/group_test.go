package group

import (
	"errors"
	"os"
	"testing"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/testenv"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/internal/providertest"
)

func TestMembersGoToPuppetWhereItSetsThemWithoutLibuser(t *testing.T) {
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	// With libuser, members go to Puppet on every release.
	if err := os.RemoveAll("/usr/sbin/lgroupadd"); err != nil {
		t.Fatal(err)
	}
	declaration := providertest.Declare(t, "group", "app", `{"members": ["root"]}`)
	for release, want := range map[string]bool{
		"Rocky Linux release 9.4 (Blue Onyx)":      false,
		"AlmaLinux release 10.0 (Purple Lion)":     true,
		"Fedora release 41 (Forty One)":            true,
		"CentOS Linux release 7.9.2009 (Core)\r\n": false,
	} {
		providertest.Write(t, "/etc/redhat-release", release)
		err := New(providertest.Settings(t)).Prepare(t.Context(), providertest.Site(t, declaration), []*graph.Resource{declaration})[0].Err
		if _, got := errors.AsType[*kit.UnsupportedError](err); got != want {
			t.Errorf("on %s: got %v", release, err)
		}
	}
}
