package exec

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/internal/providertest"
	"github.com/tautcm/taut/providers/resource"
)

func prepare(t *testing.T, attributes string) kit.Prepared {
	t.Helper()
	declaration := providertest.Declare(t, "exec", "/bin/true", attributes)
	return New(providertest.Settings(t)).Prepare(t.Context(), providertest.Site(t, declaration), []*graph.Resource{declaration})[0]
}

func TestBadAttributesAreRefusedByName(t *testing.T) {
	for attributes, want := range map[string]string{
		`{"command": "true"}`:      "'true' in command is not an absolute path",
		`{"unless": [["test"]]}`:   "'test' in unless",
		`{"command": []}`:          "command must be",
		`{"onlyif": true}`:         "onlyif must be",
		`{"cwd": "here"}`:          "cwd must be an absolute path",
		`{"creates": ["/a", "b"]}`: "creates must be an absolute path",
		`{"umask": 22}`:            "umask must be",
		`{"umask": "9"}`:           "umask must be",
		`{"environment": "A"}`:     "NAME=value",
		`{"timeout": "soon"}`:      "timeout must be",
		`{"tries": 0}`:             "tries must be",
		`{"try_sleep": -1}`:        "try_sleep",
		`{"logoutput": "loud"}`:    "logoutput must be",
		`{"provider": "windows"}`:  "not implemented natively",
	} {
		if err := prepare(t, attributes).Err; err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", attributes, err, want)
		}
	}
}

func TestOnlyAnUnguardedCommandRunsOnce(t *testing.T) {
	for attributes, want := range map[string]bool{
		`{}`: true, `{"unless": []}`: true, `{"refreshonly": false}`: true,
		`{"refreshonly": true}`: false, `{"creates": "/a"}`: false, `{"onlyif": "/bin/true"}`: false,
	} {
		if got := prepare(t, attributes).Unit.Traits.Once; got != want {
			t.Errorf("%s: Once is %v", attributes, got)
		}
	}
}

func TestOnlyACommandThatRanIsACommandError(t *testing.T) {
	for attributes, want := range map[string]bool{
		`{"command": "/bin/false"}`:                    true,
		`{"command": "/bin/sleep 60", "timeout": 0.1}`: true,
		`{"command": "/tt-missing"}`:                   false,
		`{"unless": "/bin/sh -c tt-missing"}`:          false,
	} {
		_, err := providertest.Sync(t, prepare(t, attributes).Unit.Resource)
		if _, ran := errors.AsType[*resource.CommandError](err); err == nil || ran != want {
			t.Errorf("%s: got %#v", attributes, err)
		}
	}
}

func TestWhatIsShown(t *testing.T) {
	secret := func(line string) string { return `{"__ptype": "Sensitive", "__pvalue": "` + line + `"}` }
	for attributes, want := range map[string]bool{
		`{"command": "/bin/ls /hunter2"}`:                                                              true,
		`{"command": "/bin/echo hunter2"}`:                                                             false,
		`{"command": "/bin/echo hunter2", "logoutput": true}`:                                          true,
		`{"command": ` + secret("/bin/ls /hunter2") + `}`:                                              false,
		`{"command": ` + secret("/hunter2") + `}`:                                                      false,
		`{"command": ` + secret("hunter2") + `}`:                                                       false,
		`{"unless": ` + secret("/bin/sh -c hunter2") + `}`:                                             false,
		`{"command": ` + secret("/bin/echo hunter2") + `, "logoutput": true}`:                          false,
		`{"command": "/usr/bin/env", "logoutput": true, "environment": [` + secret("A=hunter2") + `]}`: false,
	} {
		prepared := prepare(t, attributes)
		shown := fmt.Sprint(prepared.Err)
		if prepared.Err == nil {
			shown = fmt.Sprint(providertest.Sync(t, prepared.Unit.Resource))
		}
		if strings.Contains(shown, "hunter2") != want {
			t.Errorf("%s shows %s", attributes, shown)
		}
	}
}
