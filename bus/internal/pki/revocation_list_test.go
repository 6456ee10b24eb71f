package pki

import (
	"encoding/pem"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tautcm/taut/internal/testenv"
)

// A site's own root signs Puppet's authority, which signs two nodes and revokes one. With no crlnumber,
// openssl writes version 1 lists. Each part lasts a different number of days.
const siteRoot = `set -e
issue() {
  name=$1 days=$2; shift 2
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days $days -subj /CN=$name -keyout $name.key -out $name.crt "$@"
}
authority() { name=$1; shift; openssl ca -config $name.cnf -cert $name.crt -keyfile $name.key "$@"; }
mkdir certs private_keys
issue root 50
issue puppet 40 -CA root.crt -CAkey root.key
for node in web gone; do
  issue $node 30 -CA puppet.crt -CAkey puppet.key -addext basicConstraints=critical,CA:FALSE -addext extendedKeyUsage=clientAuth
  cp $node.crt certs/$node.pem
  cp $node.key private_keys/$node.pem
done
for ca in puppet root; do
  : >$ca.index
  printf '[ca]\ndefault_ca=d\n[d]\ndatabase=%s.index\ndefault_md=sha256\n' $ca >$ca.cnf
  cat $ca.crt >>certs/ca.pem
done
authority puppet -revoke gone.crt
authority puppet -gencrl -crldays 20 -out puppet.crl
authority root -gencrl -crldays 10 -out root.crl
authority root -revoke puppet.crt
authority root -gencrl -crldays 10 -out root-revoking.crl
openssl crl -in root.crl -noout -text | grep -q 'Version 1'
`

func TestVersion1RevocationLists(t *testing.T) {
	testenv.Programs(t, "openssl")
	script := exec.Command("sh", "-c", siteRoot)
	script.Dir = t.TempDir()
	if output, err := script.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	web, gone := Identity{script.Dir, "web"}, Identity{script.Dir, "gone"}
	list := func(name string) string {
		text, err := os.ReadFile(filepath.Join(script.Dir, name+".crl"))
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	install := func(text string) {
		if err := os.WriteFile(web.revocationFile(), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}

	install("\ufeff" + strings.ReplaceAll(list("puppet")+list("root"), "\n", "\r\n"))
	credentials := load(t, web)
	if err := credentials.verifyOwnerOf(credentials); err != nil {
		t.Error(err)
	}
	wantError(t, credentials.verifyOwnerOf(load(t, gone)), `"gone" is revoked`)
	expiry := credentials.Expiry
	for days, end := range map[int]time.Time{30: expiry.Certificate, 40: expiry.Authority, 10: expiry.RevocationList} {
		if left := time.Until(end).Round(24 * time.Hour); left != time.Duration(days)*24*time.Hour {
			t.Errorf("what lasts %d days expires in %v", days, left)
		}
	}

	install(list("puppet") + list("root-revoking"))
	wantError(t, load(t, web).verifyOwnerOf(credentials), `"puppet" is revoked`)

	for text, want := range map[string]string{
		withBadSignature(list("puppet")) + list("root"): "list of CN=puppet does not bear that authority's signature",
		list("puppet") + withBadSignature(list("root")): "list of CN=root does not bear that authority's signature",
		list("puppet") + list("root")[:100]:             "damaged or cut short",
		list("root"):                                    "no revocation list signed by CN=puppet",
	} {
		install(text)
		_, err := web.Load()
		wantError(t, err, want)
	}
}

func withBadSignature(list string) string {
	block, _ := pem.Decode([]byte(list))
	block.Bytes[len(block.Bytes)-1] ^= 1
	return string(pem.EncodeToMemory(block))
}
