package service

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/command"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/resource"
	"github.com/tautcm/taut/watchers"
)

const initFolder = "/etc/init.d"

// scriptName gives the init script that systemd would wrap as a unit.
func scriptName(unit string) string { return strings.TrimSuffix(unit, ".service") }

// An initScript is a System V script on a machine without systemd, such as a container. It is looked for at
// each use, since the catalog may install it.
type initScript struct {
	name       string
	folders    []string
	hasRestart bool
}

func (p *provider) prepareInitScript(declaration *graph.Resource, ensure string, own ownCommands) (resource.Resource, error) {
	params := declaration.Params
	hasStatus, _ := kit.Flag(params, "hasstatus", true) // The caller has refused bad values.
	hasRestart, _ := kit.Flag(params, "hasrestart", false)
	enable, err := kit.Choice(params, "enable", "", "true", "false", masked)
	switch {
	case err != nil:
		return nil, err
	case !hasStatus && own.status == "":
		return nil, kit.Unsupported("finding a service by its pattern")
	case command.Installed("openrc-run"):
		return nil, kit.Unsupported("OpenRC")
	case enable == masked:
		return nil, kit.FailAlone(fmt.Errorf("it cannot be masked, since %w", watchers.ErrNoSystemd))
	}
	p.warner.NoEffect(declaration, "with init scripts", "timeout", "flags", "control", "manifest", "logonaccount", "logonpassword")

	s := p.newScripted(declaration, ensure, own)
	s.enable = enable
	s.script = &initScript{name: declaration.Name(), folders: []string{initFolder}, hasRestart: hasRestart}
	if params.Has("path") {
		s.script.folders = filepath.SplitList(strings.Join(params.Texts("path"), ":"))
	}
	if enable != "" {
		s.Watches = append(s.Watches, watchLinks(p.settings.Files, s.script.name))
	}
	return s, nil
}

// locate is empty if there is no script.
func (i *initScript) locate() string {
	for _, name := range []string{i.name, i.name + ".sh"} {
		for _, folder := range i.folders {
			path := filepath.Join(folder, name)
			if _, err := os.Stat(path); err == nil {
				return path
			}
		}
	}
	return ""
}

func (i *initScript) missing() error {
	return fmt.Errorf("%w, and %s has no init script %s", watchers.ErrNoSystemd, strings.Join(i.folders, " or "), i.name)
}

// command goes through service(8) where Puppet does: for the status, and on Red Hat for everything.
func (i *initScript) command(path, verb string) command.Command {
	argv := []string{path, verb}
	if command.Installed("service") && (verb == "status" || usesChkconfig()) {
		argv = []string{"service", i.name, verb}
	}
	return command.Command{Argv: argv, Env: command.ManifestEnv()}
}

func (i *initScript) state(ctx context.Context) (string, error) {
	path := i.locate()
	if path == "" {
		return stopped, nil
	}
	result, err := i.command(path, "status").Run(ctx)
	return stateWord(result.Status == 0), err
}

func (i *initScript) run(ctx context.Context, verb string) error {
	path := i.locate()
	if path == "" {
		return i.missing()
	}
	if _, err := i.command(path, verb).Output(ctx); err != nil {
		return fmt.Errorf("could not %s it: %w", verb, err)
	}
	return nil
}

func usesChkconfig() bool { return command.Installed("chkconfig") && !command.Installed("update-rc.d") }

// The exit statuses of `invoke-rc.d --query`.
const (
	queryForbidden = 101
	queryAllowed   = 104
	queryUncertain = 105
	queryFallback  = 106
)

func (i *initScript) isEnabled(ctx context.Context) (bool, error) {
	if i.locate() == "" {
		return false, nil
	}
	if usesChkconfig() {
		result, err := command.Tool("chkconfig", i.name).Run(ctx)
		// SUSE's succeeds either way, and prints the state.
		return result.Status == 0 && !slices.Contains(strings.Fields(result.Output), "off"), err
	}
	result, err := command.Tool("invoke-rc.d", "--quiet", "--query", i.name, "start").Run(ctx)
	if result.Status != queryForbidden && result.Status != queryUncertain {
		return result.Status == queryAllowed || result.Status == queryFallback, err
	}
	// A container has no runlevel, or a policy that forbids every start, so the links have to tell.
	const multiUserRunlevels = 4
	links, err := filepath.Glob("/etc/rc*.d/S??" + i.name)
	return len(links) >= multiUserRunlevels, err
}

func (i *initScript) setEnabled(ctx context.Context, enabled bool) error {
	var steps [][]string
	switch {
	case i.locate() == "":
		return i.missing()
	case usesChkconfig() && enabled:
		steps = [][]string{{"chkconfig", "--add", i.name}, {"chkconfig", i.name, "on"}}
	case usesChkconfig():
		steps = [][]string{{"chkconfig", "--level", "0123456", i.name, "off"}}
	case !command.Installed("update-rc.d"):
		return errors.New("enable needs systemd, update-rc.d or chkconfig")
	case enabled:
		steps = [][]string{{"update-rc.d", "-f", i.name, "remove"}, {"update-rc.d", i.name, "defaults"}}
	default:
		steps = [][]string{{"update-rc.d", i.name, "disable"}}
	}
	for _, argv := range steps {
		if _, err := command.Tool(argv...).Output(ctx); err != nil {
			return err
		}
	}
	return nil
}
