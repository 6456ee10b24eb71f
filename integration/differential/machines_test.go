package differential

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"

	"github.com/tautcm/taut/internal/testenv"

	"github.com/tautcm/taut/integration/internal/harness"
)

const scenariosPerRound = 25

func TestRandomManifestsLeavePuppetsMachine(t *testing.T) {
	testenv.Programs(t, "puppet")
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	eachRound(t, func(t *testing.T, d dice) {
		// All scenarios share an exit status, so some rounds must be free of failures.
		mayFail := !d.oneIn(4)
		scenarios := make([]*scenario, scenariosPerRound)
		var setup, manifest strings.Builder
		for i := range scenarios {
			scenarios[i] = randomScenario(d, "s"+strconv.Itoa(i), mayFail)
			setup.WriteString(scenarios[i].setup)
			manifest.WriteString(scenarios[i].code)
		}
		harness.WriteFile(t, "/srv/setup.sh", setup.String())
		harness.WriteFile(t, "/srv/site.pp", manifest.String())
		runs := []string{d.pick("", "--noop", "--tags=red", "--skip_tags=red"), ""}
		want, got := applyScenarios(t, "puppet", runs, scenarios), applyScenarios(t, harness.Taut, runs, scenarios)
		if !strings.Contains(strings.Join(want, ""), "ran s") {
			t.Fatal("Puppet ran no command")
		}
		for i, s := range scenarios {
			if want[i] != got[i] {
				t.Errorf("with the flags %q, after\n%s\n%s\n%s", runs, s.setup, s.code, udiff.Unified("puppet", "taut", want[i], got[i]))
			}
		}
	})
}

// applyScenarios applies the manifest once with each flag, and gives each scenario's history.
func applyScenarios(t *testing.T, engine string, flags []string, scenarios []*scenario) []string {
	t.Helper()
	harness.Shell(t, "rm -rf /srv/run /srv/var; . /srv/setup.sh")
	histories := make([]string, len(scenarios))
	for _, flag := range flags {
		result := harness.Run(t, engine, strings.Fields("apply --detailed-exitcodes --modulepath /srv/none --vardir /srv/var "+flag+" /srv/site.pp")...)
		if result.Status == 1 {
			t.Fatalf("%s: %v", engine, result)
		}
		for i, s := range scenarios {
			histories[i] += fmt.Sprintf("exit %d\n%s", result.Status, strings.ReplaceAll(describeTree(s.dir), `\n`, "\n  "))
		}
	}
	return histories
}

// A scenario is some resources that keep to one folder, and the script that prepares it. Its commands
// write their names to a log there, which shows what ran, how often and in what order.
type scenario struct {
	dice
	name, dir   string
	mayFail     bool
	setup, code string
	count       int
	// finished has what a new resource can follow with no risk of a cycle.
	finished []string
	paths    []string
}

func randomScenario(d dice, name string, mayFail bool) *scenario {
	s := &scenario{dice: d, name: name, dir: "/srv/run/" + name, mayFail: mayFail}
	s.paths = []string{s.dir + "/tree", s.dir + "/none"}
	s.setup = fmt.Sprintf("mkdir -p %s/tree/sub; cd %[1]s; echo new | tee tree/a tree/sub/b >/dev/null\n", s.dir)
	s.code = "schedule { '" + name + "': period => never }\n"
	top := s.body(2, 3+d.IntN(3))
	s.code += top
	return s
}

// body declares resources in another order than the one that their edges give.
func (s *scenario) body(depth, size int) string {
	var lines []string
	for range size {
		s.count++
		id := fmt.Sprintf("%s_%d", s.name, s.count)
		attributes, earlier := s.metaparameters(), slices.Clone(s.finished)
		var reference string
		switch kind := s.IntN(10); {
		case kind < 2 && depth > 0:
			var declaration string
			reference, declaration = s.container(id, attributes, depth)
			lines = append(lines, declaration)
		case kind < 5:
			reference = fmt.Sprintf("File['%s/%s']", s.dir, id)
			lines = append(lines, s.files(s.dir+"/"+id, attributes)...)
		case kind < 6 && s.oneIn(2):
			reference = "Service['" + id + "']"
			lines = append(lines, s.service(id, attributes))
		case kind < 6:
			reference = "Notify['" + id + "']"
			lines = append(lines, fmt.Sprintf("notify { '%s': %s }\n", id, attributes))
		default:
			reference = "Exec['" + id + "']"
			lines = append(lines, s.exec(id, attributes))
		}
		if len(earlier) > 0 && s.oneIn(2) {
			s.code += s.pick(earlier...) + s.pick(" -> ", " ~> ", " ~> ") + reference + "\n"
		}
		s.finished = append(s.finished, reference)
	}
	return strings.Join(s.shuffled(lines), "")
}

func (s *scenario) metaparameters() string {
	attributes := s.sometimes(8, "noop => true, ", "noop => true, ", "noop => false, ") + s.sometimes(3, "tag => 'red', ") + s.sometimes(20, "schedule => '"+s.name+"', ")
	if len(s.finished) > 0 {
		attributes += s.sometimes(4, "require => "+s.pick(s.finished...)+", ") + s.sometimes(2, "subscribe => "+s.pick(s.finished...)+", ")
	}
	return attributes
}

func (s *scenario) container(id, attributes string, depth int) (reference, declaration string) {
	inside := s.body(depth-1, s.IntN(4))
	if s.oneIn(3) {
		s.code += fmt.Sprintf("define %s {\n%s}\n", id, inside)
		return capitalized(id) + "['it']", fmt.Sprintf("%s { 'it': %s }\n", id, attributes)
	}
	s.code += fmt.Sprintf("class %s {\n%s}\n", id, inside)
	declaration = fmt.Sprintf("class { '%s': %s }\n", id, attributes)
	if depth < 2 {
		declaration += s.sometimes(2, "contain "+id+"\n")
	}
	return "Class['" + id + "']", declaration
}

func (s *scenario) exec(id, attributes string) string {
	logs := func(word string) string { return fmt.Sprintf("echo %s %s >>%s/log", word, id, s.dir) }
	command, made := logs("ran"), s.dir+"/"+id+".made"
	if s.mayFail {
		command += s.sometimes(6, "; exit 3")
		attributes += s.sometimes(10, "tries => 2, ", "returns => [0, 3], ", "cwd => '"+s.pick(s.paths...)+"', ")
	}
	guard := func() string {
		return logs("asked") + "; " + s.pick("true", "false", "test -e "+made, "test -e "+s.pick(s.paths...))
	}
	attributes += s.sometimes(2, "refreshonly => true, ") + s.sometimes(5, "creates => '"+made+"', ", "creates => '"+s.pick(s.paths...)+"', ") +
		s.sometimes(6, "onlyif => '"+guard()+"', ", "onlyif => ['"+guard()+"', '"+guard()+"'], ") + s.sometimes(6, "unless => '"+guard()+"', ") +
		s.sometimes(6, "refresh => '"+logs("refreshed")+"', ", "refresh => '"+logs("refreshed")+"; false', ")
	return fmt.Sprintf("exec { '%s': command => '%s%s', path => '/usr/bin:/bin', %s }\n", id, s.sometimes(2, "touch "+made+"; "), command, attributes)
}

// service is running while a file exists.
func (s *scenario) service(id, attributes string) string {
	marker := s.dir + "/" + id + ".up"
	s.setup += s.sometimes(2, "touch "+marker+"\n")
	command := func(name, effect string) string {
		if s.mayFail && s.oneIn(6) {
			effect = "test -d"
		}
		return fmt.Sprintf("%s => '/bin/echo %[1]s %s >>%s/log; %s %s', ", name, id, s.dir, effect, marker)
	}
	attributes += s.pick("ensure => running, ", "ensure => running, ", "ensure => stopped, ", "") +
		command("start", "touch") + command("stop", "rm") + s.sometimes(2, command("restart", "touch"))
	return fmt.Sprintf("service { '%s': provider => base, status => '/usr/bin/test -e %s', %s }\n", id, marker, attributes)
}

// files declares a path, over a random start, and for a folder perhaps something inside it.
func (s *scenario) files(path, attributes string) []string {
	start := s.pick(":", ":", "echo old >@", "echo new >@", "ln -s tree/a @", "ln -s none @")
	form := s.pick(`content => "new\n"`, `content => "new\n", mode => '0600'`, "ensure => file, owner => 'daemon'", "ensure => absent", "ensure => present",
		"source => '"+s.dir+"/tree/a', replace => false", "ensure => link, target => '"+s.pick(s.paths...)+"'")
	isFolder := s.oneIn(3)
	if isFolder {
		start = s.pick(start, "mkdir @", "cp -a tree @", "mkdir -p @/old; echo old | tee @/a @/old/f @/in >/dev/null")
		form = "ensure => directory" + s.sometimes(2, ", mode => '0750'", ", group => 'daemon'") +
			s.sometimes(2, ", recurse => true", ", recurse => true, purge => true", ", recurse => true, purge => true, force => true") +
			s.sometimes(3, ", source => '"+s.dir+"/tree'")
	} else if s.mayFail && s.oneIn(6) && !strings.HasPrefix(start, "ln") { // Puppet removes a link before it validates
		form = s.pick("source => '"+s.dir+"/none'", "ensure => file, owner => 'no_such_user'", "content => 'bad', validate_cmd => '/bin/false %'")
	}
	s.setup += strings.ReplaceAll(start, "@", path) + "\n"
	s.paths = append(s.paths, path)
	lines := []string{fmt.Sprintf("file { '%s': %s, %s }\n", path, form, attributes)}
	if isFolder && s.oneIn(2) {
		inner := path + "/" + s.pick("in", "a", "sub", "sub/b")
		lines = append(lines, fmt.Sprintf("file { '%s': %s, %s }\n", inner, s.pick("content => 'inner'", "ensure => directory", "ensure => absent"), s.metaparameters()))
		s.finished = append(s.finished, "File['"+inner+"']")
	}
	return lines
}
