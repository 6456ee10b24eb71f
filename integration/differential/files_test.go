package differential

import (
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/aymanbagabas/go-udiff"

	"github.com/tautcm/taut/internal/testenv"

	"github.com/tautcm/taut/integration/internal/harness"
)

var (
	fileCases = flag.Int("file-cases", 60, "how many random file resources to compare with Puppet")
	fileSeed  = flag.Uint64("file-seed", 1, "the seed of those resources")
)

// A fileCase is a folder that holds sources, something or nothing named x, and a declaration of x.
type fileCase struct{ setup, attributes string }

func randomFileCase(random *rand.Rand) fileCase {
	pick := func(options ...string) string { return options[random.IntN(len(options))] }
	sometimes := func(odds int, options ...string) string {
		if random.IntN(odds) > 0 {
			return ""
		}
		return pick(options...) + ", "
	}
	setup := pick(":", "echo old >x", "echo new >x", "install -m 4750 -o bin -g bin plain x", "mkdir -m 700 x", "mkfifo x",
		"ln -s plain x", "ln -s tree x", "ln -s nowhere x", "cp -a tree x; echo stray | tee x/a x/stray x/sub/stray >/dev/null",
		"mkdir -p x/a/in x/old; touch x/sub x/old/f x/.dot; ln -s ../plain x/link")
	ensure := sometimes(2, "ensure => file", "ensure => present", "ensure => absent", "ensure => directory")
	from := pick("", `content => "new\n", `, "source => '@/plain', ", "source => '@/tree', ", "source => ['@/none', '@/tree/link'], ", "target => 'plain', ")
	attributes := ensure + from + sometimes(3, "force => true") + sometimes(6, "replace => false") + sometimes(6, "backup => '.bak'") +
		sometimes(3, "mode => '0640'", "mode => '2755'", "mode => 'g+w,o-r'", "mode => 'a+X'") + sometimes(4, "group => 'daemon'") +
		sometimes(6, "source_permissions => use", "source_permissions => use_when_creating") +
		sometimes(8, "validate_cmd => '/bin/grep -q new %'")
	attributes += sometimes(2, "owner => 'daemon'", "owner => 'daemon'", "links => follow")
	if !strings.Contains(from, "target") && !strings.Contains(from, "content") && random.IntN(2) == 0 {
		attributes += "recurse => true, " + sometimes(2, "purge => true") + sometimes(4, "recurselimit => 1") + sometimes(4, "ignore => 's*'")
	}
	if knownDifference.MatchString(setup + " | " + attributes) {
		return randomFileCase(random)
	}
	return fileCase{setup, attributes}
}

// knownDifference matches the cases that docs/files.md lists, and those that contradict themselves.
var knownDifference = regexp.MustCompile(strings.Join([]string{
	`(content|source|target|ensure => file).*follow`,
	`(mkdir|cp -a|ln -s tree).*\|.*(ensure => file|content|source).*0640`,
	`4750.*mode => '[ag].*(owner|group)`,
	`absent, source.*recurse`,
	`ln -s tree.*source.*replace => false.*recurse`,
	`(present|directory), target.*(mode|group|owner)`,
}, "|"))

// describeTree lists every entry with its mode, owner and content.
func describeTree(root string) string {
	var text strings.Builder
	_ = filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		stat, _ := info.Sys().(*syscall.Stat_t)
		content, _ := os.Readlink(path)
		if info.Mode().IsRegular() {
			content = harness.ContentOf(path)
		}
		fmt.Fprintf(&text, "%s %v %d:%d %q\n", strings.TrimPrefix(path, root), info.Mode(), stat.Uid, stat.Gid, content)
		return nil
	})
	return text.String()
}

func TestRandomFilesEndAsUnderPuppet(t *testing.T) {
	testenv.Programs(t, "puppet")
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	random := rand.New(rand.NewPCG(*fileSeed, 1))
	cases := make([]fileCase, *fileCases)
	var setup, manifest strings.Builder
	setup.WriteString(`mkdir -p /srv/run /srv/model/tree/sub; cd /srv/model; echo new >plain; chmod 751 plain
		echo a >tree/a; echo new >tree/sub/b; chown bin tree/a; ln -s a tree/link` + "\n")
	for i := range cases {
		cases[i] = randomFileCase(random)
		dir := "/srv/run/" + strconv.Itoa(i)
		fmt.Fprintf(&setup, "cp -a /srv/model %s; cd %[1]s; %s\n", dir, cases[i].setup)
		// Two markers show whether it failed, and whether it counted as a change.
		fmt.Fprintf(&manifest, "file { '%s/x': %s } ~> exec { '/bin/touch %[1]s/changed': refreshonly => true }\n", dir, strings.ReplaceAll(cases[i].attributes, "@", dir))
		fmt.Fprintf(&manifest, "file { '%s/succeeded': ensure => file, require => File['%[1]s/x'] }\n", dir)
	}
	harness.WriteFile(t, "/srv/site.pp", manifest.String())
	harness.WriteFile(t, "/srv/setup.sh", setup.String())
	for name, engine := range map[string]string{"puppet": "puppet", "taut": harness.Taut} {
		harness.Must(t, "bash", "-e", "/srv/setup.sh")
		if result := harness.Run(t, engine, "apply", "--detailed-exitcodes", "--modulepath", "/srv/none", "--vardir", "/srv/var-"+name, "/srv/site.pp"); result.Status == 1 {
			t.Fatalf("%s: %v", name, result)
		}
		harness.Shell(t, "rm -r /srv/model; mv /srv/run /srv/"+name)
	}
	for i, c := range cases {
		if want, got := describeTree("/srv/puppet/"+strconv.Itoa(i)), describeTree("/srv/taut/"+strconv.Itoa(i)); got != want {
			t.Errorf("after `%s`, with %s\n%s", c.setup, c.attributes, udiff.Unified("puppet", "taut", want, got))
		}
	}
}
