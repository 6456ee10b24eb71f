package facts

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/tautcm/taut/internal/testenv"
	"github.com/tautcm/taut/lang/internal/source"
	"github.com/tautcm/taut/lang/internal/value"
)

// printExtensions prints a certificate's extensions as Puppet reads them, and its own major version first.
const printExtensions = `
require 'puppet'
Puppet::SSL::Oids.register_puppet_oids
Puppet::SSL::Oids.load_custom_oid_file(ARGV[1])
certificate = Puppet::SSL::Certificate.from_instance(OpenSSL::X509::Certificate.new(File.read(ARGV[0])))
puts Puppet.version[0]
certificate.custom_extensions.each { |extension| puts "#{extension['oid']}=#{extension['value']}" }
`

func TestExtensionsAgreeWithPuppet(t *testing.T) {
	testenv.Programs(t, "ruby", "puppet")
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "web"}, DNSNames: []string{"web"}}
	add := func(encoded string, arcs ...int) {
		id := append(asn1.ObjectIdentifier{1, 3, 6, 1, 4, 1, 34380, 1}, arcs...)
		template.ExtraExtensions = append(template.ExtraExtensions, pkix.Extension{Id: id, Value: []byte(encoded), Critical: len(arcs) == 1})
	}
	for number := range 41 {
		add("\x0c\x03web", 1, number)
		add("\x0c\x04true", 3, number)
	}
	for arc := range 12 {
		add("\x0c\x03arc", arc)
	}
	for i, encoded := range []string{
		"\x13\x03a_b", "\x16\x03a@b", "\x04\x05octet", "\x1a\x07visible", "\x14\x03t61", "\x12\x0242", "\x0c\x05café", "\x0c\x00",
		"bare text", "\x0c\x01and more", "A\x02hi", "\x02\x01\x2a", "\x01\x01\xff", "\x05\x00",
	} {
		add(encoded, 2, i)
	}
	public, private, _ := ed25519.GenerateKey(nil)
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		t.Fatal(err)
	}
	dir := testenv.WriteFiles(t, t.TempDir(), map[string]string{
		"web.pem":   string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})),
		"oids.yaml": "oid_mapping:\r\n  1.3.6.1.4.1.34380.1.2.2: {shortname: tier, longname: Tier}\r\n  1.3.6.1.4.1.34380.1.4: {shortname: outside, longname: Outside}\r\n",
	})
	output, err := exec.CommandContext(t.Context(), "ruby", "-e", printExtensions, dir+"/web.pem", dir+"/oids.yaml").Output()
	if err != nil {
		t.Fatal(err)
	}
	version, rest, _ := strings.Cut(strings.TrimSuffix(string(output), "\n"), "\n")
	extensions, err := readExtensions(source.NewReader(nil), int(number(version)), dir+"/web.pem", dir+"/oids.yaml")
	if err != nil {
		t.Fatal(err)
	}
	var ours []string
	for name, v := range extensions.All() {
		ours = append(ours, value.ToString(name)+"="+value.ToString(v))
	}
	if theirs := strings.Split(rest, "\n"); !slices.Equal(ours, theirs) {
		t.Errorf("got %q\nPuppet has %q", ours, theirs)
	}
}
