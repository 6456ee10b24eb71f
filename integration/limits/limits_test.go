package limits

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/tautcm/taut/internal/testenv"

	"github.com/tautcm/taut/integration/internal/harness"
)

var slowLimits = flag.Bool("slow-limits", false, "also try the limits that take gigabytes or minutes to reach")

const gigabyte = 1 << 30

// capped is the command line of a taut that dies if it takes more memory or processor time than given.
func capped(tb testing.TB, memory int64, seconds int, args ...string) []string {
	testenv.Programs(tb, "prlimit")
	return slices.Concat([]string{"prlimit", fmt.Sprint("--data=", memory), fmt.Sprint("--cpu=", seconds), harness.Taut}, args)
}

func wantRefusal(tb testing.TB, line []string, text string) {
	tb.Helper()
	result := harness.Run(tb, line[0], line[1:]...)
	if result.Status != 1 || !strings.Contains(result.Stderr, text) || len(result.Stderr) > 4000 {
		tb.Fatalf("want a short refusal with %q, got exit %d: %.1000s", text, result.Status, result.Stderr)
	}
}

// doubled sets $v to what a step makes of $m, sixty times over.
func doubled(first, step string) string { return repeated(60, first, step) }

func repeated(times int, first, step string) string {
	return fmt.Sprintf("$v = Integer[1, %d].reduce(%s) |$m, $i| { %s }\n", times, first, step)
}

func nested(open, inner, shut string, levels int) string {
	return strings.Repeat(open, levels) + inner + strings.Repeat(shut, levels)
}

const (
	tooDeep   = "limit of 1000 levels"
	tooMany   = "limit of 10000000 elements"
	tooLong   = "limit of 256 MB"
	tooHungry = "too much memory"
)

var hoardedStrings = repeated(23, "'x'", `"${m}${m}"`) + `$all = Integer[1, 9000].map |$i| { "${v}${i}" }`

func TestRunawayCodeIsRefused(t *testing.T) {
	shared := "$a0 = [1]\n"
	for i := range 60 {
		shared += fmt.Sprintf("$a%d = [$a%d, $a%[2]d]\n", i+1, i)
	}
	for name, c := range map[string]struct{ code, want string }{
		"nested arrays":        {"$v = " + nested("[", "", "]", 1e5), tooDeep},
		"nested blocks":        {nested("if true {", "", "}", 1e5), tooDeep},
		"nested strings":       {"$v = " + nested(`"${`, "1", `}"`, 1e5), tooDeep},
		"nested regex":         {"$v = /" + nested("(", "a", ")", 1e5) + "/", tooDeep},
		"a chain of operators": {"$v = 1" + strings.Repeat(" + 1", 1e5), "limit of 20000"},
		"recursive function":   {"function f() { f() } f()", tooDeep},
		"recursive type":       {`define d { d { String(Integer($title) + 1): } } d { "0": }`, tooDeep},
		"recursive template":   {"$t = '<%= inline_epp($t) %>' notice(inline_epp($t))", tooDeep},
		"wrapped array":        {repeated(1e8, "[]", "[$m]"), tooDeep},
		"wrapped iterator":     {repeated(1e8, "[1]", "$m.reverse_each"), tooDeep},
		"split text":           {repeated(26, "'x'", `"${m}${m}"`) + "$v.each |$c| { break() } notice(split($v, ''))", tooHungry},
		"wrapped secret":       {repeated(1e8, "1", "Sensitive([$m])"), tooDeep},
		"wrapped in two loops": {repeated(999, "[]", "Integer[1, 999].reduce($m) |$n, $j| { [$n] }"), tooDeep},
		"shared, to a type":    {shared + "define d(Data $v) {} d { x: v => $a60 }", tooMany},
		"shared, compared":     {doubled("{}", "({a => $m, b => $m})") + "notice($v == $v)", tooMany},
		"shared by operator":   {doubled("[1]", "$m << $m") + `notice("${v}")`, tooMany},
		"shared by function":   {doubled("[1]", "[1, 2].map |$j| { $m }") + "notice(flatten($v))", tooMany},
		"shared in a type":     {doubled("Integer", "Tuple[$m, $m]") + `notice("${v}")`, tooMany},
		"shared text":          {doubled("'"+strings.Repeat("x", 1000)+"'", "[$m, $m]") + `notice("${v}")`, tooLong},
		"doubled string":       {doubled("'xxx'", `"${m}${m}"`), tooLong},
		"shared by resources":  {repeated(24, "'x'", `"${m}${m}"`) + `Integer[1, 999].each |$i| { notify { "n${i}": message => $v } }`, "limit of 1 GB"},
		"hoarded strings":      {hoardedStrings, tooHungry},
		"backtracking":         {"notice('" + strings.Repeat("a", 60) + "!' =~ /^(a+)+\\1$/)", "limit of 5s"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := harness.NewScratch(t, c.code)
			wantRefusal(t, capped(t, gigabyte, 20, append(s.Offline(), "compile", s.Manifest)...), c.want)
		})
	}
}

// twoLists sets $a and $b to 10,000 names each.
const twoLists = `$a = Integer[1, 10000].map |$i| { "a${i}" } $b = Integer[1, 10000].map |$i| { "b${i}" } `

const (
	arrowBetweenLists    = twoLists + `notify { $a + $b: } Notify[$a] -> Notify[$b]`
	tooManyRelationships = "limit of 10000000 relationships"
)

func TestCatalogsThatMultiplyAreRefused(t *testing.T) {
	longText := repeated(24, "'x'", `"${m}${m}"`)
	for name, c := range map[string]struct{ code, want string }{
		"arrow between lists":      {arrowBetweenLists, tooManyRelationships},
		"arrow between collectors": {twoLists + `notify { $a: } exec { $b: } Notify <||> -> Exec <||>`, tooManyRelationships},
		"arrow onto a shared list": {twoLists + `notify { $a: before => [] } notify { $b: } Notify[a1] -> Notify[$b]`, tooHungry},
		"shared require":           {twoLists + `notify { $a: } notify { $b: require => Notify[$a] }`, tooManyRelationships},
		"added requires":           {twoLists + `notify { $a: } exec { $b: require => [] } Exec <||> { require +> Notify[$a] }`, tooHungry},
		"waiting overrides":        {twoLists + `$r = Notify[$a] $b.each |$x| { $r[0, 10000] { message => 1 } }`, tooHungry},
		"passed references":        {twoLists + `define d($x) {} d { $a: x => Notify[$b] }`, tooHungry},
		"inherited tags":           {twoLists + `class c { tag($b) notify { $a: } } include c`, tooHungry},
		"inherited metaparameter":  {twoLists + longText + `define d { notify { $::a: } } d { x: schedule => $v }`, "limit of 1 GB"},
		"doubled instances":        {`define d { d { ["${title}a", "${title}b"]: } } d { x: }`, tooHungry},
		"doubled title":            {`define d { d { "${title}${title}": } } d { x: }`, tooHungry},
		"attributes":               {`notify { x: * => Hash(Integer[1, 99999].map |$i| { ["a${i}", 1] }) }`, "limit of 10000 attributes"},
		"messages":                 {longText + `Integer[1, 99999].each |$i| { notice($v) }`, "logged more than the limit"},
		"too many to enforce":      {`notify { Integer[1, 50000].map |$i| { "n${i}" }: }`, "to enforce the catalog"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := harness.NewScratch(t, c.code)
			wantRefusal(t, capped(t, 600<<20, 20, append(s.Offline(), "compile", s.Manifest)...), c.want)
		})
	}
}

func TestOversizedFilesAreRefused(t *testing.T) {
	s := harness.NewScratch(t, "")
	refuse := func(want string, args ...string) {
		t.Helper()
		wantRefusal(t, capped(t, gigabyte, 20, append(args, s.Offline()...)...), want)
	}
	harness.Must(t, "truncate", "--size", "65M", s.Path("large.pp"), s.Path("large.yaml"))
	harness.Must(t, "truncate", "--size", "1025M", s.Path("large.json"))
	harness.WriteFile(t, s.Path("deep.yaml"), "k: "+nested("[", "", "]", 5000))
	harness.WriteFile(t, s.Path("deep.json"), `{"k":`+nested("[", "", "]", 5000)+"}")
	refuse("limit of 64 MB", "compile", s.Path("large.pp"))
	refuse("limit of 1 GB", "apply", "--noop", "--catalog", s.Path("large.json"))
	refuse(tooDeep, "apply", "--noop", "--catalog", s.Path("deep.json"))
	for data, want := range map[string]string{"large.yaml": "limit of 64 MB", "deep.yaml": "1000"} {
		harness.WriteFile(t, s.Path("hiera.yaml"), fmt.Sprintf("{version: 5, hierarchy: [{name: a, datadir: ., data_hash: yaml_data, path: %s}]}", data))
		refuse(want, "compile", "-e", "notice(lookup(k))", "--hiera_config", s.Path("hiera.yaml"))
	}
	receive := strings.Join(capped(t, gigabyte, 20, "receive", "--vardir", s.Vardir, "--config", os.DevNull), " ")
	harness.WantMatch(t, harness.Shell(t, "head -c 200M /dev/zero | "+receive), "limit of 64 MB")
}

func TestRunawayCodeLeavesTheDaemonAtWork(t *testing.T) {
	good := `file { "${dir}/conf": content => 'right' }`
	s := harness.NewScratch(t, good)
	line := capped(t, gigabyte, 60, append(s.Offline(), "run", "--settle", "20ms", s.Manifest)...)
	daemon := harness.Start(t, s.Vardir, exec.Command(line[0], line[1:]...))
	daemon.Wait()
	s.Edit(hoardedStrings)
	daemon.WaitForFault(tooHungry)
	s.Edit(arrowBetweenLists)
	daemon.WaitForFault(tooManyRelationships)
	harness.WriteFile(t, s.Path("conf"), "edited")
	harness.WaitForContent(t, s.Path("conf"), "right")
	s.Edit(good)
	daemon.Wait()
}

func TestSlowLimits(t *testing.T) {
	if !*slowLimits {
		t.Log("these need -slow-limits")
		return
	}
	compile := func(code, want string, memory int64, seconds int) func(*testing.T) {
		return func(t *testing.T) {
			s := harness.NewScratch(t, code)
			wantRefusal(t, capped(t, memory, seconds, append(s.Offline(), "compile", s.Manifest)...), want)
		}
	}
	const resources = `Integer[1, 2000000].each |$i| { notify { "n${i}": } }`
	t.Run("resources", compile(resources, "limit of 1000000 resources", 4*gigabyte, 60))
	t.Run("resources on a small machine", compile(resources, tooHungry, gigabyte/2+gigabyte/4, 60))
	t.Run("dense manifest", compile("$v = ["+strings.Repeat("1,", 30<<20)+"]", tooHungry, gigabyte, 60))
	t.Run("dense data", func(t *testing.T) {
		s := harness.NewScratch(t, "notice(lookup(k))")
		harness.WriteFile(t, s.Path("dense.yaml"), "k:\n"+strings.Repeat("- 1\n", 15<<20))
		harness.WriteFile(t, s.Path("hiera.yaml"), "{version: 5, hierarchy: [{name: a, datadir: ., data_hash: yaml_data, path: dense.yaml}]}")
		wantRefusal(t, capped(t, gigabyte, 60, append(s.Offline(), "compile", s.Manifest, "--hiera_config", s.Path("hiera.yaml"))...), tooHungry)
	})
	t.Run("piped catalog", func(t *testing.T) {
		apply := strings.Join(capped(t, 8*gigabyte, 120, append(harness.NewScratch(t, "").Offline(), "apply", "--noop", "--catalog", "-")...), " ")
		wantRefusal(t, []string{"bash", "-c", `{ echo [; yes "\"$(printf %9999s)\","; } | ` + apply}, "limit of 1 GB")
	})
	t.Run("time", compile("Integer[1, 9000000000000].each |$i| { }", "limit of 10 minutes", gigabyte, 1300))
}

func TestOversizedExportsAreAFaultThatPasses(t *testing.T) {
	f := harness.NewFleet(t)
	f.Broker()
	node := f.Node("web", "production", harness.Member("small"))
	node.Wait()
	f.Write("web", harness.Member("${generate('/bin/sh', '-c', 'head -c 9M /dev/urandom | base64')}"))
	node.WaitUntilFault("limit of 8 MB")
	f.Write("web", harness.Member("small again"))
	node.WaitUntilHealthy()
}
