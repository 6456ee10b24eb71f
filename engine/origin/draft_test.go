package origin

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/tautcm/taut/internal/testenv"
	"github.com/tautcm/taut/lang"
)

func gathersFacts(s *site) {
	testenv.MachineFacts(s)
	s.input.Code.FactsFile = ""
}

func TestADraftSeesOneStateOfEachFile(t *testing.T) {
	s := newSite(t, plainSite)
	draft := s.origin.Current(true)
	for range 2 {
		if compiled, err := draft.Compile(t.Context(), nil); err != nil || notices(compiled.Catalog) != "one" {
			t.Fatalf("got %+v, %v", compiled, err)
		}
		s.edit(files{"manifests/site.pp": "broken {"})
	}
	if !hasChanged(draft.Inputs()) {
		t.Error("the edit went unseen")
	}
}

func TestDataThatIsALinkToDevNullIsWatched(t *testing.T) {
	s := newSite(t, files{"hiera.yaml": "version: 5", "manifests/site.pp": "notify { lookup('a', undef, undef, 'default'): }"})
	const data = production + "data/common.yaml"
	s.sh("mkdir " + production + "data; ln -s /dev/null " + data)
	masked, read := s.deploy()
	if !slices.Contains(read.Paths(), s.dir+"/"+data) || hasChanged(read) {
		t.Errorf("the inputs are %q", read.Paths())
	}
	s.sh("rm " + data + "; echo a: saved > " + data)
	if saved, _ := s.deploy(); !hasChanged(read) || notices(saved.Catalog) != "saved" || saved.Serial != 2 {
		t.Errorf("got revision %d with %q", saved.Serial, notices(saved.Catalog))
	}
	s.wantKept(masked, "default")
}

func TestAFactProgramThatFailsKeepsItsLastValues(t *testing.T) {
	s := newSite(t, files{"manifests/site.pp": `notify { "role=${facts['role']}": }`}, gathersFacts)
	s.edit(files{"modules/m/facts.d/role.sh": "#!/bin/sh\n. " + s.dir + "/behaviour"})
	s.sh("chmod -R +x envs; mkdir var")
	want := func(behaviour, role string, isFault bool) {
		t.Helper()
		s.write(files{"behaviour": behaviour})
		for _, gather := range []bool{true, false} {
			compiled, err := s.origin.Current(gather).Compile(t.Context(), nil)
			must(t, err)
			fault := errors.Join(compiled.Faults...)
			if got := notices(compiled.Catalog); got != "role="+role || errors.Is(fault, lang.ErrFactProgram) != isFault {
				t.Fatalf("%q gave %q with the fault %v", behaviour, got, fault)
			}
		}
	}
	want("echo role=unproven; exit 1", "unproven", false)
	want("exit 1", "", false)
	want("echo role=db", "db", false)
	want("echo role=half; exit 1", "db", true)
	want("kill -9 $$", "db", true)
	s.restart()
	want("exit 1", "db", true)

	s.input.Code.Certname = "clone"
	s.restart()
	want("exit 1", "", false)
	want("echo role=web", "web", false)
	want("true", "", false)
	want("exit 1", "", false)
}

func TestACancelledCompileKillsWhatItRuns(t *testing.T) {
	const stuck = "#!/bin/sh\n[ -e DIR/fixed ] && { echo {}; exit; }\nsleep 600 &\necho $! > DIR/pid.new; mv DIR/pid.new DIR/pid\nwait"
	for name, test := range map[string]struct {
		code   files
		adjust func(*site)
	}{
		"generate":       {files{"manifests/site.pp": "notice(generate('DIR/stuck'))"}, func(*site) {}},
		"config_version": {files{"environment.conf": "config_version = DIR/stuck"}, func(*site) {}},
		"a fact program": {files{"modules/m/facts.d/stuck": stuck}, gathersFacts},
		"a classifier":   {nil, func(s *site) { s.input.Code.NodeTerminus, s.input.Code.ExternalNodes = "exec", s.dir+"/stuck" }},
		"Ruby": {
			files{"manifests/site.pp": `notice(inline_template('<%= system("DIR/stuck >/dev/null") %>'))`},
			func(s *site) { testenv.Programs(s, "ruby") },
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, plainSite, test.adjust)
			for path, content := range test.code {
				s.edit(files{path: strings.ReplaceAll(content, "DIR", s.dir)})
			}
			s.write(files{"stuck": strings.ReplaceAll(stuck, "DIR", s.dir)})
			s.sh("chmod -R +x envs stuck")

			ctx, cancel := context.WithCancel(t.Context())
			draft, ended := s.origin.Current(true), make(chan error)
			go func() {
				_, err := draft.Compile(ctx, nil)
				ended <- err
			}()
			testenv.Eventually(t, "the program starts", func() bool { return exists(s.dir + "/pid") })
			if !slices.Contains(draft.Inputs().Paths(), s.dir+"/"+production+"environment.conf") {
				t.Errorf("a compile under way has the inputs %q", draft.Inputs().Paths())
			}
			queued, giveUp := context.WithCancel(t.Context())
			giveUp()
			if _, err := s.origin.Current(false).Compile(queued, nil); !errors.Is(err, context.Canceled) {
				t.Errorf("a compile behind it gave %v", err)
			}
			cancel()
			if err := <-ended; !errors.Is(err, context.Canceled) {
				t.Errorf("got %v", err)
			}
			stat := "/proc/" + s.sh("cat pid") + "/stat"
			testenv.Eventually(t, "the program's child dies", func() bool {
				state, err := os.ReadFile(stat)
				return err != nil || strings.Contains(string(state), ") Z")
			})
			s.write(files{"fixed": ""})
			s.deploy()
		})
	}
}

func TestACancelledCompileStopsReadingAPipe(t *testing.T) {
	s := newSite(t, plainSite, func(s *site) { s.input.Code.FactsFile = s.dir + "/pipe" })
	must(t, syscall.Mkfifo(s.dir+"/pipe", 0o600))
	writer, err := os.OpenFile(s.dir+"/pipe", os.O_RDWR, 0)
	must(t, err)
	defer writer.Close()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		// This is more than a pipe holds, so it returns only once the compile is reading.
		_, _ = writer.Write(make([]byte, 1<<20))
		cancel()
	}()
	if _, err := s.origin.Current(true).Compile(ctx, nil); err == nil {
		t.Error("the compile succeeded")
	}
}
