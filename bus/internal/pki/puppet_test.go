package pki

import (
	"crypto/x509"
	"os/exec"
	"strings"
	"testing"

	"github.com/tautcm/taut/internal/testenv"
)

// An ssldir as Puppet Server leaves it: RSA keys, a root and a signing authority with a list each, and
// node certificates that have a common name alone. Ruby's OpenSSL makes it, as it does there.
const puppetSSLDir = `
require 'openssl'; require 'fileutils'
include OpenSSL
def sign(name, serial, issuer, extensions)
  key, cert = PKey::RSA.new(2048), X509::Certificate.new
  cert.version, cert.serial, cert.public_key = 2, serial, key.public_key
  cert.subject = X509::Name.new([['CN', name]])
  cert.not_before, cert.not_after = Time.now - 60, Time.now + 3600
  parent, signer = issuer || [cert, key]
  cert.issuer = parent.subject
  extensions.each { |n, v| cert.add_extension(X509::ExtensionFactory.new(parent, cert).create_extension(n, v, true)) }
  [cert.sign(signer, 'SHA256'), key]
end
def list(issuer, serials)
  crl = X509::CRL.new
  crl.version, crl.issuer, crl.last_update, crl.next_update = 1, issuer[0].subject, Time.now - 60, Time.now + 3600
  serials.each { |s| crl.add_revoked(X509::Revoked.new.tap { |r| r.serial, r.time = s, Time.now }) }
  crl.sign(issuer[1], 'SHA256').to_pem
end
authority = {'basicConstraints' => 'CA:TRUE', 'keyUsage' => 'keyCertSign,cRLSign'}
root = sign('Puppet Root CA', 1, nil, authority)
ca = sign('Puppet CA: puppet', 2, root, authority)
FileUtils.mkdir_p(%w[certs private_keys])
File.write('certs/ca.pem', ca[0].to_pem + root[0].to_pem)
File.write('crl.pem', list(ca, [3]) + list(root, [4]))
{'gone.example.com' => 3, 'web.example.com' => 4}.each do |name, serial|
  cert, key = sign(name, serial, ca, 'basicConstraints' => 'CA:FALSE', 'extendedKeyUsage' => 'serverAuth,clientAuth')
  File.write("certs/#{name}.pem", cert.to_pem.gsub("\n", "\r\n"))
  File.write("private_keys/#{name}.pem", key.to_pem)
end
`

func TestPuppetsCertificates(t *testing.T) {
	testenv.Programs(t, "ruby")
	ruby := exec.Command("ruby", "-e", puppetSSLDir)
	ruby.Dir = t.TempDir()
	if output, err := ruby.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	for name, revoked := range map[string]bool{"web.example.com": false, "gone.example.com": true} {
		credentials, err := Identity{ruby.Dir, name}.Load()
		if err != nil {
			t.Fatal(err)
		}
		leaf := credentials.Certificate.Leaf
		err = credentials.Verify([]*x509.Certificate{leaf}, x509.ExtKeyUsageClientAuth)
		if revoked != (err != nil) || revoked && !strings.Contains(err.Error(), "is revoked") {
			t.Errorf("%s: %v", name, err)
		}
		if !Names(leaf, name) || Names(leaf, "example.com") {
			t.Errorf("%s is not known by its common name alone", name)
		}
	}
}

func TestIssuingRefusesBadNames(t *testing.T) {
	dir := t.TempDir()
	if _, err := Issue(dir, "web", nil); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{"../x": "cannot be", "ca": "cannot be", "Web": "lower-case"} {
		if _, err := Issue(dir, name, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", name, err, want)
		}
	}
	if _, err := Revoke(dir, "db"); err == nil || !strings.Contains(err.Error(), "has not signed") {
		t.Errorf("revoking an unknown name: %v", err)
	}
}
