package entries_test

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/testenv"
	"github.com/tautcm/taut/providers/internal/entries/authorizedkey"
	"github.com/tautcm/taut/providers/internal/entries/cron"
	"github.com/tautcm/taut/providers/internal/entries/fileline"
	"github.com/tautcm/taut/providers/internal/entries/host"
	"github.com/tautcm/taut/providers/internal/entries/inisetting"
	"github.com/tautcm/taut/providers/internal/entries/sshkey"
	"github.com/tautcm/taut/providers/internal/kit"
	. "github.com/tautcm/taut/providers/internal/providertest"
	"github.com/tautcm/taut/providers/resource"
)

var providers = map[string]func(kit.Settings) kit.Provider{
	"host": host.New, "sshkey": sshkey.New, "ssh_authorized_key": authorizedkey.New,
	"cron": cron.New, "file_line": fileline.New, "ini_setting": inisetting.New,
}

// converge applies one declaration, in whose attributes FILE stands for the path, and then checks it again.
func converge(t *testing.T, typeName, title, attributes, path string) ([]resource.Change, error) {
	t.Helper()
	declaration := Declare(t, typeName, title, strings.NewReplacer("FILE", path, "UID", fmt.Sprint(os.Geteuid())).Replace(attributes))
	settings := Settings(t)
	settings.ShowDiff = true
	prepared := providers[typeName](settings).Prepare(t.Context(), Site(t, declaration), []*graph.Resource{declaration})[0]
	if prepared.Err != nil {
		return nil, prepared.Err
	}
	changes, err := Sync(t, prepared.Unit.Resource)
	if err != nil {
		return changes, err
	}
	if again, err := prepared.Unit.Resource.Check(t.Context(), resource.Everything); again != nil || err != nil {
		t.Errorf("%s %s is not in sync afterwards: %v, %v", typeName, attributes, again, err)
	}
	return changes, nil
}

func TestOddLinesAreKept(t *testing.T) {
	for _, c := range []struct{ typeName, attributes, before, after string }{
		{"host", `{"target": "FILE", "ip": "192.0.2.1"}`, "\ufeff192.0.2.9 n.test a\r\n# \xff\r\njunk\n", "\ufeff192.0.2.1\tn.test\ta\n# \xff\r\njunk\n"},
		{"host", `{"target": "FILE", "ip": "FE80::1%eth0"}`, "", "FE80::1%eth0\tn.test\n"},
		{"sshkey", `{"target": "FILE", "type": "rsa", "key": "K\n"}`, "half ssh-rsa\n@revoked  n.test ssh-rsa X", "half ssh-rsa\n@revoked  n.test ssh-rsa X\nn.test ssh-rsa K\n"},
		{
			"ssh_authorized_key", `{"target": "FILE", "user": "UID", "type": "rsa", "key": "K"}`,
			"not a key\ncommand=\"echo \\\" ssh-rsa X n.test\",from=\"\" ssh-rsa Y other\nssh-rsa OLD n.test\r\n",
			"not a key\ncommand=\"echo \\\" ssh-rsa X n.test\",from=\"\" ssh-rsa Y other\nssh-rsa K n.test\n",
		},
		{"file_line", `{"path": "FILE", "line": "a=2", "match": "^a="}`, "\xff\x00\na=1", "\xff\x00\na=2\n"},
		{"ini_setting", `{"path": "FILE", "section": "s", "setting": "k", "value": 2}`, "\ufeff[s]\n???\nk=1\n", "\ufeff[s]\n???\nk=2\n"},
		{"ini_setting", `{"path": "FILE", "section": "s", "setting": "k", "value": 2}`, "[s]\na=1\n[s]\nb=1\n", "[s]\na=1\n[s]\nb=1\nk = 2\n"},
	} {
		path := t.TempDir() + "/file"
		Write(t, path, c.before)
		if _, err := converge(t, c.typeName, "n.test", c.attributes, path); err != nil {
			t.Errorf("%s %s: %v", c.typeName, c.attributes, err)
		}
		WantFile(t, path, c.after)
	}
}

// Puppet writes each of these again on every run. converge checks that they are in sync after one.
func TestAValueThatDoesNotReadBackIsWrittenOnce(t *testing.T) {
	const key = `"target": "FILE", "user": "UID", "type": "rsa", `
	for _, c := range []struct{ typeName, title, attributes, before, after string }{
		{"file_line", "a", `{"path": "FILE", "line": "a\nb\n"}`, "a\n", "a\na\nb\n"},
		{"file_line", "a", `{"path": "FILE", "line": "a\r"}`, "", "a\r\n"},
		{"file_line", "a", `{"path": "FILE", "line": "a\nb", "after": "^1"}`, "1\n2\n", "1\na\nb\n2\n"},
		{"file_line", "a", `{"path": "FILE", "line": "k=2\nb", "match": "^k="}`, "k=1\nb\nc\n", "k=2\nb\nc\n"},
		{"file_line", "a", `{"path": "FILE", "line": "a\nb", "match": "^[ab]", "replace_all_matches_not_matching_line": true}`, "a1\n", "a\nb\n"},
		{"file_line", "a", `{"path": "FILE", "line": "a\nb", "ensure": "absent"}`, "a\nb\n", "a\nb\n"},
		{"sshkey", "a", `{"target": "FILE", "type": "rsa", "key": "K\nb ssh-rsa L"}`, "", "a ssh-rsa K\nb ssh-rsa L\n"},
		{"sshkey", "a", `{"target": "FILE", "type": "rsa", "key": "K\nL"}`, "a ssh-rsa OLD\nL\n", "a ssh-rsa K\nL\n"},
		{"ini_setting", "a", `{"path": "FILE", "section": "s", "setting": "k", "value": "a\n  b\n"}`, "[s]\n[t]\n", "[s]\nk = a\n  b\n[t]\n"},
		{"ini_setting", "a", `{"path": "FILE", "setting": "k", "value": "a\n  b"}`, "k=x\nl=1\n", "k=a\n  b\nl=1\n"},
		{"ini_setting", "a", `{"path": "FILE", "setting": "k", "value": "a\n  b\n  c"}`, "k=x\n  b\n", "k=a\n  b\n  c\n"},
		{"ini_setting", "a", `{"path": "FILE", "setting": "k", "value": "a\nk=b\n[t]"}`, "k=x\n", "k=a\nk=b\n[t]\n"},
		{"sshkey", "#a", `{"target": "FILE", "type": "rsa", "key": "K"}`, "", "#a ssh-rsa K\n"},
		{"host", "a", `{"target": "FILE", "ip": "192.0.2.1", "host_aliases": "b#c"}`, "", "192.0.2.1\ta\tb#c\n"},
		{"ssh_authorized_key", "a\nb", `{` + key + `"key": "K"}`, "", "ssh-rsa K a\nb\n"},
		{"ssh_authorized_key", "a", `{` + key + `"key": ""}`, "", "ssh-rsa  a\n"},
		{"ssh_authorized_key", "a", `{` + key + `"key": "K", "options": "command=\"a \"b\""}`, "", "command=\"a \"b\" ssh-rsa K a\n"},
	} {
		path := t.TempDir() + "/file"
		Write(t, path, c.before)
		if _, err := converge(t, c.typeName, c.title, c.attributes, path); err != nil {
			t.Errorf("%s %s: %v", c.typeName, c.attributes, err)
		}
		WantFile(t, path, c.after)
	}
}

func TestBadValuesDamageNothing(t *testing.T) {
	for _, c := range []struct{ typeName, title, attributes, want string }{
		{"host", "a b", `{"target": "FILE", "ip": "192.0.2.1"}`, "not a host name"},
		{"host", "a.test", `{"target": "FILE", "ip": "192.0.2.256"}`, "IPv4 or IPv6"},
		{"host", "a.test", `{"target": "FILE", "ip": "192.0.2.1", "comment": "a\nb"}`, "line break"},
		{"host", "a.test", `{"target": "FILE", "ip": "192.0.2.1", "host_aliases": "a b"}`, "white space"},
		{"host", "a.test", `{"target": "FILE"}`, "ip is required"},
		{"host", "a.test", `{"target": ""}`, "target is empty"},
		{"host", "a.test", `{"provider": "augeas"}`, "not implemented natively"},
		{"sshkey", "a", `{"target": "FILE", "type": "ssh-ed2559", "key": "K"}`, "did you mean 'ssh-ed25519'"},
		{"ssh_authorized_key", "a", `{"target": "FILE", "user": "UID", "type": "rsa", "key": "ssh-rsa K"}`, "base64 text alone"},
		{"ssh_authorized_key", "a", `{"target": "FILE", "user": "UID", "options": "no-pty\nno-user-rc"}`, "without its restrictions"},
		{"ssh_authorized_key", "a", `{"target": "FILE", "type": "rsa", "key": "K"}`, "user is required"},
		{"cron", "a", `{"command": "x", "minute": 60}`, "from 0 to 59"},
		{"cron", "a", `{"command": "x", "minute": 1, "special": "daily"}`, "cannot both be set"},
		{"file_line", "a", `{"path": "FILE", "line": "a", "match": "("}`, "not a regular expression"},
		{"file_line", "a", `{"path": "FILE.missing", "line": "a"}`, "does not exist"},
		{"ini_setting", "a", `{"path": "FILE", "setting": "k\nl", "value": "a"}`, "line break"},
		{"ini_setting", "a", `{"path": "FILE", "section": "s", "setting": "k", "value": "a\n[s]"}`, "could not be read back"},
		{"ini_setting", "a", `{"path": "FILE", "setting": "k=l", "value": "a"}`, "could not be read back"},
	} {
		path := t.TempDir() + "/file"
		Write(t, path, "# as it was\n")
		if _, err := converge(t, c.typeName, c.title, c.attributes, path); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s %s: got %v, want an error with %q", c.typeName, c.attributes, err, c.want)
		}
		WantFile(t, path, "# as it was\n")
	}
}

func TestSecretsStayOutOfChanges(t *testing.T) {
	const secret = `{"__ptype": "Sensitive", "__pvalue": "hunter2"}`
	for _, c := range []struct{ typeName, attributes, before string }{
		{"sshkey", `{"target": "FILE", "type": "rsa", "key": ` + secret + `}`, "a ssh-rsa hunter1\n"},
		{"file_line", `{"path": "FILE", "match": "hunter", "line": ` + secret + `}`, "hunter1\n"},
		{"ini_setting", `{"path": "FILE", "setting": "k", "value": ` + secret + `}`, "k = hunter1\n"},
		{"ini_setting", `{"path": "FILE", "setting": "k", "value": "hunter2", "show_diff": "md5"}`, "k = hunter1\n"},
	} {
		path := t.TempDir() + "/file"
		Write(t, path, c.before)
		if changes, err := converge(t, c.typeName, "a", c.attributes, path); err != nil || strings.Contains(fmt.Sprint(changes), "hunter") {
			t.Errorf("%s: %v, %v", c.typeName, changes, err)
		}
		WantFile(t, path, strings.Replace(c.before, "hunter1", "hunter2", 1))
	}
}

func TestAValueThatWasSensitiveStaysHidden(t *testing.T) {
	path, settings := t.TempDir()+"/file", Settings(t)
	settings.ShowDiff = true
	for _, value := range []string{`{"__ptype": "Sensitive", "__pvalue": "hunter2"}`, `"plain"`} {
		declaration := Declare(t, "ini_setting", "a", fmt.Sprintf(`{"path": %q, "setting": "k", "value": %s}`, path, value))
		changes, err := Sync(t, inisetting.New(settings).Prepare(t.Context(), Site(t, declaration), []*graph.Resource{declaration})[0].Unit.Resource)
		if err != nil || len(changes) != 1 || strings.Contains(fmt.Sprint(changes), "hunter") {
			t.Errorf("%s: %v, %v", value, changes, err)
		}
	}
}

func TestALineWhoseFileHasGoneGetsTheGraceBeforeItFails(t *testing.T) {
	path, settings := t.TempDir()+"/file", Settings(t)
	settings.Daemon = true
	Write(t, path, "a\n")
	declaration := Declare(t, "file_line", "a", fmt.Sprintf(`{"path": %q, "line": "a"}`, path))
	line := fileline.New(settings).Prepare(t.Context(), Site(t, declaration), []*graph.Resource{declaration})[0].Unit.Resource
	if _, err := Sync(t, line); err != nil || os.Remove(path) != nil {
		t.Fatal(err)
	}
	changes, err := line.Check(t.Context(), resource.Noticed)
	if err != nil || len(changes) != 1 || changes[0].Kind != resource.Missing {
		t.Fatal(changes, err)
	}
	if _, err := line.Apply(t.Context(), changes); err == nil || !strings.Contains(err.Error(), "does not exist") {
		t.Errorf("got %v", err)
	}
}

func TestOnTheMachine(t *testing.T) {
	testenv.Programs(t, "crontab")
	if !testenv.InHost(t) {
		return
	}
	shell := func(script string) string {
		output, err := exec.Command("sh", "-ec", script).CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v: %s", script, err, output)
		}
		return string(output)
	}
	must := func(_ []resource.Change, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	shell(`printf '# Puppet Name: a\nA=1\n@daily x\n# Puppet Name: b\n@daily y\nB=foreign\n# Puppet Name: dangling\n' | crontab -`)
	must(converge(t, "cron", "a", `{"environment": "absent", "minute": 5}`, ""))
	if _, err := converge(t, "cron", "c", `{"command": "x", "environment": "A=1\n* * * * * y"}`, ""); err == nil {
		t.Error("a job in environment was accepted")
	}
	if got := shell("crontab -l"); got != "# Puppet Name: a\n5 * * * * x\n# Puppet Name: b\n@daily y\nB=foreign\n# Puppet Name: dangling\n" {
		t.Errorf("the crontab is %q", got)
	}

	// Repairs of a job of several lines leave no copies behind.
	const written = "# Puppet Name: c\n# note\nA=1\n* * * * * x\n1 1 1 1 1 y\n"
	shell("crontab -r")
	for _, drift := range []string{"", "s/A=1/A=2/", "/ y$/d", "s/ x$/ z/"} {
		shell("crontab -l 2>/dev/null | sed '" + drift + "' | crontab -")
		must(converge(t, "cron", "c", `{"command": "x\n1 1 1 1 1 y", "environment": "# note\nA=1"}`, ""))
		got := shell("crontab -l")
		if !slices.Equal(slices.Sorted(strings.Lines(got)), slices.Sorted(strings.Lines(written))) {
			t.Errorf("after %q the crontab is %q", drift, got)
		}
	}

	jobs := []*graph.Resource{
		Declare(t, "cron", "bad", `{"command": "x", "user": "daemon", "minute": "70-80"}`),
		Declare(t, "cron", "good", `{"command": "y", "user": "daemon"}`),
	}
	units := cron.New(Settings(t)).Prepare(t.Context(), Site(t, jobs...), jobs)
	results := units[0].Unit.Resource.(resource.Batcher).ApplyBatch(t.Context(), []resource.Resource{units[0].Unit.Resource, units[1].Unit.Resource}, nil)
	if got := shell("crontab -u daemon -l"); results[0].Err == nil || results[1].Err != nil || got != "# Puppet Name: good\n* * * * * y\n" {
		t.Errorf("beside a job that crontab rejects: %+v, %q", results, got)
	}

	shell("mkdir -m 755 /etc/keys && mkdir -m 777 /etc/open")
	const byRoot = `{"target": "FILE", "user": "daemon", "type": "rsa", "key": "K", "drop_privileges": false}`
	must(converge(t, "ssh_authorized_key", "a", byRoot, "/etc/keys/daemon"))
	if got := shell("stat -c '%U %G %a' /etc/keys/daemon"); got != "daemon daemon 600\n" {
		t.Errorf("the key file is %s", got)
	}
	if _, err := converge(t, "ssh_authorized_key", "a", byRoot, "/etc/open/daemon"); err == nil {
		t.Error("root wrote keys in a folder that anyone can change")
	}
	must(converge(t, "ssh_authorized_key", "a", strings.Replace(byRoot, "false", "true", 1), "/etc/open/daemon"))
	if got := shell(fmt.Sprintf("grep -h ^Uid /proc/%d/task/*/status | sort -u", os.Getpid())); got != "Uid:\t0\t0\t0\t0\n" {
		t.Errorf("afterwards the threads run as %s", got)
	}
}

func BenchmarkKnownHosts(b *testing.B) {
	path, declarations := b.TempDir()+"/known_hosts", make([]*graph.Resource, 10_000)
	for i := range declarations {
		declarations[i] = Declare(b, "sshkey", fmt.Sprint("host", i), fmt.Sprintf(`{"target": %q, "type": "rsa", "key": "%0372d"}`, path, i))
	}
	var members []resource.Resource
	for _, prepared := range sshkey.New(Settings(b)).Prepare(b.Context(), Site(b, declarations...), declarations) {
		members = append(members, prepared.Unit.Resource)
	}
	for b.Loop() {
		Write(b, path, "")
		if result := members[0].(resource.Batcher).ApplyBatch(b.Context(), members, nil)[0]; result.Err != nil {
			b.Fatal(result.Err)
		}
	}
}
