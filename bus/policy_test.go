package bus

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/tautcm/taut/bus/internal/pki"
	"github.com/tautcm/taut/bus/internal/record"
)

// fingerprint changes with the name, time or content of anything below dir.
func fingerprint(t *testing.T, dir string) string {
	var text strings.Builder
	check(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		content, _ := os.ReadFile(path) // none for a folder
		fmt.Fprintf(&text, "%s %v %x\n", path, must(entry.Info()).ModTime(), sha256.Sum256(content))
		return err
	}))
	return text.String()
}

var comments = regexp.MustCompile(`(?m)^(#.*)?\n`)

func TestAPolicyIsDraftedFromAStore(t *testing.T) {
	s := newSecureSite(t, openPolicy)
	s.exporter("web1", "production", "Host[a]", "Haproxy::Member[a]").Close()
	s.exporter("web2", "production", "Haproxy::Member[b]", "Host[b]").Close()
	s.exporter("lb", "production").Close()
	s.exporter("gone", "production", "Host[c]").Close()
	mover := s.exporter("dev", "production", "File[/d]")
	publish(t, mover, catalog("test", "Host[d]"))
	mover.Close()
	admin := s.admin("ops")
	overwrite(t, admin, record.Key{Writer: record.ByNode, Environment: "production", Type: record.StatusType, Node: "new"},
		must(record.Encode(record.Status{Environment: "production"})))
	must(admin.Retire(t.Context(), "gone", true))
	importText(t, admin, `[{"certname": "old", "type": "Host", "title": "o", "exported": true, "environment": "test"}]`)
	const want = `version: 1
admins: [ops]
nodes:
  - names:
      - lb
      - new
    publish: [production]
    read: [production]
    publish_types: []
  - names:
      - web1
      - web2
    publish: [production]
    read: [production]
    publish_types: [haproxy::member, host]
  - names:
      - dev
      - old
    publish: [test]
    read: [test]
    publish_types: [host]
`
	draft := func(survey Survey, err error) string {
		check(t, err)
		return comments.ReplaceAllString(survey.Draft("ops"), "")
	}
	wantText(t, draft(s.admin("lb").Survey(t.Context())), want)
	wantText(t, draft(SurveyStore(t.Context(), s.options.StoreDir)), want)
	s.stop()
	before := fingerprint(t, s.options.StoreDir)
	wantText(t, draft(SurveyStore(t.Context(), s.options.StoreDir)), want)
	wantText(t, fingerprint(t, s.options.StoreDir), before)

	// Under it the fleet goes on, and the environments are apart.
	s.options.PolicyFile = policyFile(t, want)
	s.start()
	s.exporter("web1", "production", "Host[new]")
	tagged := catalog("test", "Host[d]")
	tagged.Exports[0].Tags = []string{"env_production"}
	dev := s.join("dev")
	publish(t, dev, tagged)
	pool := s.join("lb", func(o *Options) { o.CollectFrom = []string{"production"} })
	eventually(t, "new@web1/production b@web2/production", hosts(t, pool))
	wantText(t, hosts(t, dev, "production")(), "incomplete")
	dev.Publish(catalog("production", "Host[d]"))
	wantFault(t, dev, "does not let dev publish in environment production")
	survey := must(SurveyStore(t.Context(), s.options.StoreDir))
	if next := survey.Draft("ops"); !strings.Contains(next, `"dev" is left out`) {
		t.Errorf("the next draft does not leave out the node that was refused:\n%s", next)
	}
}

const typedPolicy = `
version: 1
admins: [ops]
nodes:
  - {names: [web.prod], publish: [production], publish_types: [Host]}
  - {names: [lb.prod], publish: [production], read: [production, unknown], publish_types: [], read_types: [host]}
  - {names: [monitor], read: ["*"], read_types: [file]}
`

func TestANodeIsHeldToItsTypes(t *testing.T) {
	onBothBrokersWith(t, typedPolicy, []string{"ops", "web.prod", "lb.prod", "monitor"}, func(t *testing.T, s *site) {
		web := s.exporter("web.prod", "production", "Host[a]")
		pool := s.exporter("lb.prod", "production")
		eventually(t, "a@web.prod/production", hosts(t, pool, "production"))
		wantText(t, fmt.Sprint(len(must(pool.Snapshot(t.Context()).Nodes([]string{"production"})))), "2")
		wantHealthy(t, pool)
		web.Close()

		conn, refusals := s.raw("web.prod")
		file := record.Key{Writer: record.ByNode, Environment: "production", Type: "file", Node: record.Name("web.prod")}
		check(t, conn.Publish(file.String(), nil))
		wantRefusal(t, refusals, file.String())

		// A type that may not be read is never an empty answer, in whichever environments it is sought.
		for _, environments := range [][]string{nil, {"production"}, {"unknown"}} {
			monitor := s.join("monitor", func(o *Options) { o.CollectFrom = environments })
			wantText(t, hosts(t, monitor)(), "incomplete")
			wantFault(t, monitor, "read_types")
			monitor.Close()
		}
		_, _, err := s.admin("monitor").Exports(t.Context(), "", nil)
		wantError(t, err, "--type")
	})
}

func TestANodeCannotSpeakForAnothersName(t *testing.T) {
	onBothBrokers(t, func(t *testing.T, s *site) {
		other := record.Name("web.prod")
		conn, refusals := s.raw("web.test")
		for _, subject := range []string{record.ProbeSubject(other), record.ClaimKey(other).String(), record.ReloadsKey.String(), record.NoticeSubject} {
			check(t, conn.Publish(subject, nil))
			wantRefusal(t, refusals, subject)
		}
		must(conn.SubscribeSync(record.ProbeSubject(other)))
		wantRefusal(t, refusals, record.ProbeSubject(other))
	})
}

func TestAHomeCannotListRecordsInAForbiddenEnvironment(t *testing.T) {
	s := newSecureSite(t, testPolicy)
	s.exporter("web.prod", "production", "Host[p]")
	home := must(record.Encode(record.Home{State: record.Active, Environment: "production", Types: []string{"Host"}}))
	_, err := s.admin("web.test").conn.Put(t.Context(), record.HomeKey(record.Name("web.test")), home, 0)
	wantError(t, err, "does not let web.test publish in environment production")
	pool := s.join("lb.prod")
	eventually(t, "p@web.prod/production", hosts(t, pool, "production"))
	wantHealthy(t, pool)
}

func TestTheDaemonThatRunsTheBrokerIsHeldToThePolicy(t *testing.T) {
	s := newSecureSite(t, testPolicy)
	s.exporter("web.prod", "production", "Host[p]")
	inside := func(name string) Access { return Access{Local: s.broker, Certname: name} }
	listed, unlisted := must(Join(Options{Access: inside("hub.test")})), must(Join(Options{Access: inside("hub")}))
	defer listed.Close()
	defer unlisted.Close()
	wantText(t, hosts(t, listed, "production")(), "incomplete")
	eventually(t, "p@web.prod/production", hosts(t, unlisted))
	for _, name := range []string{"hub.test", "hub"} {
		node := must(Connect(t.Context(), inside(name)))
		wantError(t, errorOf(node.Retire(t.Context(), "web.prod", true)), "only an admin")
		node.Close()
	}
}

func TestABadPolicyDoesNotHoldUpARevocation(t *testing.T) {
	s := newSecureSite(t, openPolicy)
	web := s.exporter("web", "production")
	check(t, os.WriteFile(s.options.PolicyFile, []byte("version: ["), 0o600))
	must(RevokeCertificate(s.certificates, "web"))
	wantFault(t, web, "refuses web")
	s.exporter("lb", "production")
}

func TestANameWithCapitalsIsRefused(t *testing.T) {
	s := newSecureSite(t, openPolicy)
	_, err := Join(Options{Access: Access{URLs: []string{s.options.Listen}, Certname: "Web", SSLDir: t.TempDir()}})
	wantError(t, err, `use a certificate for "web"`)
	_, err = ExternalConfig(s.options.PolicyFile, []string{"Web"})
	wantError(t, err, `use a certificate for "web"`)

	_, err = nats.Connect(s.options.Listen, nats.Secure(s.signedAs("Web")))
	wantError(t, err, "uthorization")
	must(nats.Connect(s.options.Listen, nats.Secure(s.signedAs("web")))).Close()
}

// signedAs gives a client's settings for a name that another authority than taut's might sign.
func (s *site) signedAs(name string) *tls.Config {
	authority := must(tls.LoadX509KeyPair(filepath.Join(s.certificates, "ca", "ca_crt.pem"), filepath.Join(s.certificates, "ca", "ca_key.pem")))
	config := must(pki.Identity{Dir: s.access("any").SSLDir, Name: "any"}.ClientConfig("127.0.0.1"))
	template := *config.Certificates[0].Leaf
	template.Subject, template.RawSubject = pkix.Name{CommonName: name}, nil
	config.Certificates[0].Certificate[0] = must(x509.CreateCertificate(rand.Reader, &template, authority.Leaf, template.PublicKey, authority.PrivateKey))
	return config
}
