package cron

import (
	"os"
	"os/exec"
	"testing"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/testenv"
	. "github.com/tautcm/taut/providers/internal/providertest"
)

func TestAJobThatIsCommentedOutKeepsItsName(t *testing.T) {
	for between, isNamed := range map[string]bool{
		"#0 2 * * * sync":              false,
		"A=1\n  ## @daily sync":        false,
		"# */5 1-3 * jan mon sync":     false,
		"#0 2 * * * weekly":            true,
		"# 1 note of six words or so":  true,
		"#0 2 * * * sync\n" + nameOfIt: true,
	} {
		text := nameOfIt + "\n" + between + "\n30 7 * * 1 weekly\n"
		tab := parse(text)
		if last := tab.items[len(tab.items)-1]; (last.name == "it") != isNamed || !isNamed && tab.String() != text {
			t.Errorf("with %q between: the job is named %q, in\n%s", between, last.name, tab)
		}
	}
}

const nameOfIt = namePrefix + "it"

func TestATableInstalledDuringOursIsNotLost(t *testing.T) {
	testenv.Programs(t, "crontab")
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	// The other table arrives after the last listing, once.
	dir := t.TempDir()
	Write(t, dir+"/crontab", `#!/bin/sh
if [ "$1" = - ] && mkdir `+dir+`/once 2>/dev/null; then echo '@daily theirs' | /usr/bin/crontab -; sleep 0.2; fi
exec /usr/bin/crontab "$@"
`)
	if err := os.Chmod(dir+"/crontab", 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	job := Declare(t, "cron", "it", `{"command": "ours"}`)
	_, err := Sync(t, New(Settings(t)).Prepare(t.Context(), Site(t, job), []*graph.Resource{job})[0].Unit.Resource)
	if got, _ := exec.Command("crontab", "-l").Output(); err != nil || string(got) != "@daily theirs\n"+nameOfIt+"\n* * * * * ours\n" {
		t.Errorf("got %v and\n%s", err, got)
	}
}
