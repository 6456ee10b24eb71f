package harm

import (
	"regexp"
	"strings"
	"testing"

	"github.com/tautcm/taut/internal/testenv"

	"github.com/tautcm/taut/integration/internal/harness"
)

func TestACrashInMidEditIsAFaultThatNamesTheOldText(t *testing.T) {
	testenv.Programs(t, "strace")
	t.Parallel()
	const old = "retired\nmine\n"
	s := harness.NewScratch(t, `file_line { 'a': path => "${dir}/f", line => 'retired', ensure => absent }`)
	harness.WriteFile(t, s.Path("f"), old)
	// The kill comes once the new text is written, and before the rest of the old is cut off.
	killer := []string{"-f", "-P", s.Path("f"), "-e", "inject=ftruncate:signal=KILL", harness.Taut, "apply", s.Manifest}
	harness.Run(t, "strace", append(killer, s.Offline()...)...)
	harness.WantContent(t, s.Path("f"), "mine\ned\nmine\n")

	daemon := s.Run()
	daemon.WaitForFault("was cut short")
	kept := regexp.MustCompile(`old text is in (\S+):`).FindStringSubmatch(daemon.Ask("wait").Stderr)[1]
	harness.WantContent(t, kept, old)
	harness.Must(t, "cp", kept, s.Path("f"))
	harness.WaitForContent(t, s.Path("f"), "mine\n")
	daemon.WaitUntilHealthy()
}

func TestAFullDiskLeavesAnEditedFileWhole(t *testing.T) {
	t.Parallel()
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	harness.Shell(t, `mount -t tmpfs -o size=64k none /mnt; cd /mnt; printf 'k=1\nmine\n' | tee changed >added; cat /dev/zero >filler || true`)
	s := harness.NewScratch(t, `$long = 'k=`+strings.Repeat("x", 9000)+`'
		file_line { 'changed': path => '/mnt/changed', line => $long, match => '^k=' }
		file_line { 'added': path => '/mnt/added', line => $long }`)
	result := harness.Run(t, harness.Taut, append([]string{"apply", s.Manifest}, s.Offline()...)...)
	for _, path := range []string{"/mnt/changed", "/mnt/added"} {
		harness.WantMatch(t, result.Stderr, path+": no space left on device")
		harness.WantContent(t, path, "k=1\nmine\n")
	}
}

func TestASecretStaysHiddenFromALaterDaemon(t *testing.T) {
	t.Parallel()
	s := harness.NewScratch(t, `file { "${dir}/f": content => Sensitive('hunter2') }`)
	harness.Must(t, harness.Taut, append([]string{"apply", s.Manifest}, s.Offline()...)...)
	s.Edit(`file { "${dir}/f": content => 'plain' }`)
	daemon := s.Run("--show_diff")
	daemon.Wait()
	if shown := daemon.Must("why", s.Path("f")) + daemon.Log(); strings.Contains(shown, "hunter2") || !strings.Contains(shown, "it is kept in") {
		t.Error(shown)
	}
}
