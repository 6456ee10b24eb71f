package store

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// member gives the store of one of three members, in which JetStream has made a stream.
func member(t *testing.T) *Dir {
	d, err := Open(filepath.Join(t.TempDir(), "broker"), 3)
	check(t, err)
	t.Cleanup(d.Close)
	check(t, d.Prepare())
	check(t, os.MkdirAll(streamDir(d.Live()), 0o700))
	check(t, os.MkdirAll(filepath.Join(d.Live(), "$SYS/_js_/S-R3F-abc"), 0o700))
	return d
}

func TestAStoreIsIntactOnceItIsComplete(t *testing.T) {
	d := member(t)
	if state := d.State(); state != (State{HasStream: true, Stream: "S-R3F-abc"}) {
		t.Errorf("at first: %+v", state)
	}
	check(t, d.MarkComplete())
	check(t, d.Anchor())
	check(t, d.Prepare())
	if !d.State().Intact {
		t.Error("it is not intact")
	}
	check(t, d.SetAside())
	if state, aside := d.State(), d.Aside(); state != (State{}) || len(aside) != 1 || !exists(streamDir(aside[0])) {
		t.Errorf("once set aside: %+v, %v", state, aside)
	}
}

func TestARestoredStoreIsNotIntact(t *testing.T) {
	for name, restore := range map[string]string{
		"whole":                 "rm -r broker && cp -a backup broker",
		"without its times":     "rm -r broker && cp -r backup broker",
		"only where it differs": "cp -an backup/. broker; for f in broker/*; do test -e backup/${f#*/} || rm $f; done",
	} {
		d := member(t)
		check(t, d.MarkComplete())
		run := func(script string) {
			command := exec.Command("sh", "-c", script)
			command.Dir = filepath.Dir(d.path)
			check(t, command.Run())
		}
		time.Sleep(20 * time.Millisecond) // file times are coarse
		run("cp -a broker backup")
		check(t, d.Anchor())
		run(restore)
		if state := d.State(); state.Intact || state.Stream == "" {
			t.Errorf("%s: %+v", name, state)
		}
	}
}
