// Package exec provides the exec type: a command, and the guards that say when it is needed.
package exec

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/command"
	"github.com/tautcm/taut/providers/internal/guards"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/resource"
	"github.com/tautcm/taut/watchers"
)

// New returns the provider.
func New(settings kit.Settings) kit.Provider {
	warner := kit.NewWarner(settings.Log)
	return kit.Each(func(site *kit.Site, declaration *graph.Resource) (resource.Unit, error) {
		e := &execution{ref: declaration.Ref, log: settings.Log, warner: warner, sensitive: declaration.Params.HasSensitive()}
		for _, read := range []func(graph.Params) error{e.readSurroundings, e.readCommands, e.readOutcome} {
			if err := read(declaration.Params); err != nil {
				return resource.Unit{}, err
			}
		}
		unit := resource.Unit{
			Resource: e,
			// Many resources may run one command line.
			Identity: declaration.Ref.String(),
			Traits: resource.Traits{
				Command:     true,
				RefreshOnly: e.refreshOnly,
				Once:        !e.refreshOnly && len(e.creates)+len(e.unless)+len(e.onlyIf) == 0,

				ReloadsFirewall: guards.ComparesRuleset(declaration.Params),
			},
			Automatic: append(site.Requires(declaration, "File", e.files()...), site.Requires(declaration, "User", e.base.User)...),
		}
		if !unit.Traits.Once && !e.refreshOnly {
			created := kit.WatchPaths(settings.Files, watchers.Itself, e.creates...)
			if graph.HasSensitive(declaration.Params.Get("creates")) {
				created.Conceal()
			}
			unit.Resource = watched{e, append(kit.Watches{created}, guards.Watch(settings.Files, declaration.Params)...)}
		}
		return unit, nil
	})
}

type watched struct {
	*execution
	kit.Watches
}

var (
	setting    = regexp.MustCompile(`^\w+=`)
	hasSetting = regexp.MustCompile(`\w=`)
	octal      = regexp.MustCompile(`^0?[0-7]{1,4}$`)
)

func (e *execution) readSurroundings(params graph.Params) error {
	switch provider := params.Text("provider"); provider {
	case "", "posix":
	case "shell":
		e.viaShell = true
	default:
		return kit.Unsupported("the provider %s", provider)
	}
	e.base = command.Command{
		User:   account(params, "user"),
		Group:  account(params, "group"),
		Dir:    params.Text("cwd"),
		Umask:  kit.Line(params.Text("umask")),
		Env:    command.ManifestEnv(),
		Secret: e.sensitive,
	}
	e.emptyUser = kit.IsString(params.Get("user")) && e.base.User == ""
	for _, folder := range graph.Flatten(graph.Unwrap(params.Get("path"))) {
		if !kit.IsString(folder) {
			return fmt.Errorf("path must be a string or a list of them, not %s", graph.Describe(params.Get("path")))
		}
	}
	if params.Has("cwd") && !kit.IsString(params.Get("cwd")) {
		return fmt.Errorf("cwd must be one absolute path, not %s", graph.Describe(params.Get("cwd")))
	}
	if e.hasPath = params.Has("path"); e.hasPath {
		e.path = strings.Join(params.Texts("path"), ":")
		e.base.Env = append(e.base.Env, "PATH="+e.path)
	}
	for i, element := range kit.Elements(params.Get("environment")) {
		switch text := graph.Text(element); {
		case !kit.IsString(element) || !hasSetting.MatchString(text):
			return fmt.Errorf("entry %d of environment must have the form NAME=value", i+1)
		case setting.MatchString(text):
			e.base.Env = append(e.base.Env, text)
		default:
			e.warner.Warn(e.ref, fmt.Sprintf("entry %d of environment is ignored: a name has only letters, digits and _", i+1))
		}
	}
	if umask := params.Get("umask"); umask != nil {
		if _, quoted := graph.Unwrap(umask).(graph.String); !quoted || !octal.MatchString(e.base.Umask) {
			return fmt.Errorf("umask must be a quoted octal number such as '022', not %s", graph.Describe(umask))
		}
	}
	e.creates = params.Texts("creates")
	for _, name := range []string{"cwd", "creates"} {
		if slices.ContainsFunc(params.Texts(name), func(path string) bool { return !filepath.IsAbs(path) }) {
			return fmt.Errorf("%s must be an absolute path, not %s", name, graph.Describe(params.Get(name)))
		}
	}
	return nil
}

func account(params graph.Params, name string) string {
	if kit.IsFalse(params.Get(name)) {
		return ""
	}
	return params.Text(name)
}

func (e *execution) readOutcome(params graph.Params) (err error) {
	if e.returns = params.Texts("returns"); !params.Has("returns") {
		e.returns = []string{"0"}
	}
	if e.refreshOnly, err = kit.Flag(params, "refreshonly", false); err != nil {
		return err
	}
	// Puppet finds any state in sync with an empty list, so only a refresh runs the command.
	e.refreshOnly = e.refreshOnly || len(e.returns) == 0
	if e.logOutput, err = kit.Choice(params, "logoutput", "on_failure", "true", "false", "on_failure"); err != nil {
		return err
	}
	if e.base.Timeout, err = seconds(params, "timeout", 300*time.Second); err != nil {
		return err
	}
	if e.trySleep, err = seconds(params, "try_sleep", 0); err != nil {
		return err
	}
	if e.trySleep < 0 {
		return errors.New("try_sleep cannot be negative")
	}
	if e.tries = 1; params.Has("tries") {
		e.tries, err = readTries(params.Get("tries"))
	}
	return err
}

func readTries(value graph.Value) (int, error) {
	tries, err := strconv.Atoi(kit.Line(graph.Text(value)))
	if err == nil && tries >= 1 {
		return tries, nil
	}
	err = fmt.Errorf("tries must be a whole number from 1 up, not %s", graph.Describe(value))
	if fraction, isFloat := value.(graph.Float); isFloat && fraction >= 1 {
		return 0, kit.FailAlone(err)
	}
	return 0, err
}

func seconds(params graph.Params, name string, fallback time.Duration) (time.Duration, error) {
	texts := params.Texts(name)
	if len(texts) == 0 {
		return fallback, nil
	}
	value, err := strconv.ParseFloat(strings.TrimSpace(texts[0]), 64)
	if err != nil || math.IsNaN(value) {
		return 0, fmt.Errorf("%s must be a number of seconds, not %s", name, graph.Describe(params.Get(name)))
	}
	return time.Duration(min(value, math.MaxInt32) * float64(time.Second)), nil
}

func (e *execution) readCommands(params graph.Params) (err error) {
	var main graph.Value = graph.String(e.ref.Title)
	for _, name := range []string{"name", "command"} {
		if params.Has(name) {
			main = params.Get(name)
		}
	}
	if e.command, err = e.readCommand("command", main); err != nil {
		return err
	}
	if params.Has("refresh") {
		if e.refresh, err = e.readCommand("refresh", params.Get("refresh")); err != nil {
			return err
		}
	}
	if e.unless, err = e.readGuards("unless", params); err != nil {
		return err
	}
	e.onlyIf, err = e.readGuards("onlyif", params)
	return err
}

// readGuards takes a list as several commands, so a program with its arguments is a list within the list.
func (e *execution) readGuards(attribute string, params graph.Params) ([]invocation, error) {
	value := graph.Unwrap(params.Get(attribute))
	list, isList := value.(graph.Array)
	if e.viaShell && kit.IsFalse(value) {
		value = graph.String("false") // Puppet hands the shell the word
	}
	if !isList && value != nil {
		list = graph.Array{value}
	}
	guards := make([]invocation, len(list))
	for i, item := range list {
		var err error
		if guards[i], err = e.readCommand(attribute, item); err != nil {
			return nil, err
		}
	}
	return guards, nil
}

func (e *execution) readCommand(attribute string, value graph.Value) (invocation, error) {
	var c invocation
	switch value := graph.Unwrap(value).(type) {
	case graph.String:
		c = invocation{words: []string{string(value)}, program: firstWord(string(value))}
	case graph.Array:
		for _, word := range graph.Flatten(value) {
			c.words = append(c.words, graph.Text(word))
		}
		if len(c.words) > 0 {
			c.program = c.words[0]
		}
	}
	if len(c.words) == 0 {
		return c, fmt.Errorf("%s must be a command line, or a list of a program and its arguments", attribute)
	}
	if !e.viaShell && !e.hasPath && !absoluteLine.MatchString(c.program) {
		return c, fmt.Errorf("the program %s in %s is not an absolute path; write it in full, or set path", e.quote(c.program), attribute)
	}
	return c, nil
}

var (
	quotedStart  = regexp.MustCompile(`(?m)^(?:"([^"]+)"|'([^']+)')`)
	absoluteLine = regexp.MustCompile(`(?m)^/`)
	absoluteWord = regexp.MustCompile(`(?m)^/\S+`)
	quotedWord   = regexp.MustCompile(`(?m)^"([^"]+)"`)
)

// firstWord is what Puppet takes for the program. Only a space ends it, even one at the start.
func firstWord(line string) string {
	if match := quotedStart.FindStringSubmatch(line); match != nil {
		return match[1] + match[2]
	}
	word, _, _ := strings.Cut(line, " ")
	return word
}

// files lists what must come first if the catalog manages it: the working folder, and each program that
// starts a line of the command or of a guard.
func (e *execution) files() []string {
	paths := []string{e.base.Dir}
	for _, c := range slices.Concat([]invocation{e.command}, e.onlyIf, e.unless) {
		paths = append(paths, absoluteWord.FindAllString(c.words[0], -1)...)
	}
	for _, match := range quotedWord.FindAllStringSubmatch(e.command.words[0], -1) {
		paths = append(paths, match[1])
	}
	return paths
}
