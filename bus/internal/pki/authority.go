package pki

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"math/big"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tautcm/taut/internal/safefile"
)

const (
	authorityYears   = 15
	certificateYears = 5
)

// An authority lives in DIR/ca. Beside it, DIR/NAME is the ssldir of each name that it has signed.
type authority struct {
	dir         string
	certificate *x509.Certificate
	key         crypto.Signer
	revoked     *x509.RevocationList
}

func (a *authority) file(name ...string) string {
	return filepath.Join(append([]string{a.dir, "ca"}, name...)...)
}

func checkName(name string) error {
	if name == "ca" || !regexp.MustCompile(`^[a-z0-9_][a-z0-9._-]*$`).MatchString(name) {
		return fmt.Errorf("%q cannot be a certificate name: use lower-case letters, digits, '.', '_' and '-', and not \"ca\"", name)
	}
	return nil
}

// Issue makes DIR/NAME, an ssldir for one node, and the authority too if DIR has none.
// altNames are further host names or addresses, by which a broker is reached. If the name has a certificate,
// that stays valid, and nil stands for its altNames.
func Issue(dir, name string, altNames []string) (Identity, error) {
	identity := Identity{filepath.Join(dir, name), name}
	if err := checkName(name); err != nil {
		return identity, err
	}
	a := &authority{dir: dir}
	if err := os.MkdirAll(a.file(), 0o700); err != nil {
		return identity, err
	}
	return identity, a.locked(func() error {
		if _, err := os.Stat(a.file("ca_crt.pem")); errors.Is(err, os.ErrNotExist) {
			if err := a.create(); err != nil {
				return err
			}
		}
		if err := a.load(); err != nil {
			return err
		}
		earlier, err := a.signed(name)
		if err != nil && !errors.Is(err, os.ErrNotExist) {
			return err // going on would forget certificates that may have to be revoked
		}
		if altNames == nil && len(earlier) > 0 && !a.isRevoked(earlier[0]) {
			altNames = altNamesOf(earlier[0])
		}
		return a.issue(identity, altNames, earlier)
	})
}

func altNamesOf(certificate *x509.Certificate) []string {
	names := slices.Clone(certificate.DNSNames)
	for _, ip := range certificate.IPAddresses {
		names = append(names, ip.String())
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == certificate.Subject.CommonName })
}

// Revoke adds all of a name's certificates to the revocation list, and updates the list in each ssldir in DIR.
// It returns the path of the authority's own copy.
func Revoke(dir, name string) (string, error) {
	a := &authority{dir: dir}
	if err := checkName(name); err != nil {
		return "", err
	}
	return a.file("ca_crl.pem"), a.locked(func() error {
		if err := a.load(); err != nil {
			return err
		}
		certificates, err := a.signed(name)
		if err != nil {
			return fmt.Errorf("the authority in %s has not signed %s: %w", dir, name, err)
		}
		entries := a.revoked.RevokedCertificateEntries
		for _, certificate := range slices.DeleteFunc(certificates, a.isRevoked) {
			entries = append(entries, x509.RevocationListEntry{SerialNumber: certificate.SerialNumber, RevocationTime: time.Now()})
		}
		return a.writeRevocations(entries, new(big.Int).Add(a.revoked.Number, big.NewInt(1)))
	})
}

// locked keeps two commands from each making an authority, or from losing a revocation.
func (a *authority) locked(work func() error) error {
	folder, err := os.Open(a.file())
	if err != nil {
		return fmt.Errorf("no authority made by `taut bus cert` is in %s: %w", a.dir, err)
	}
	defer folder.Close()
	if err := unix.Flock(int(folder.Fd()), unix.LOCK_EX); err != nil {
		return err
	}
	return work()
}

func (a *authority) create() error {
	if _, err := os.Stat(a.file("signed")); err == nil {
		return fmt.Errorf("%s is missing from an authority that is in use; restore it", a.file("ca_crt.pem"))
	}
	var err error
	a.certificate, a.key, err = a.sign(&x509.Certificate{
		Subject:  pkix.Name{CommonName: "taut authority " + rand.Text()[:8]},
		NotAfter: time.Now().AddDate(authorityYears, 0, 0),
		KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageCRLSign,
		IsCA:     true, MaxPathLenZero: true,
	})
	if err != nil {
		return err
	}
	if err := errors.Join(writeKey(a.file("ca_key.pem"), a.key), a.writeRevocations(nil, big.NewInt(1))); err != nil {
		return err
	}
	return writePEM(a.file("ca_crt.pem"), "CERTIFICATE", a.certificate.Raw)
}

func (a *authority) load() error {
	pair, err := tls.LoadX509KeyPair(a.file("ca_crt.pem"), a.file("ca_key.pem"))
	if err != nil {
		return fmt.Errorf("the authority in %s: %w", a.dir, err)
	}
	lists, err := readPEM(a.file("ca_crl.pem"), "X509 CRL", x509.ParseRevocationList)
	if err != nil {
		return err
	}
	a.certificate, a.revoked = pair.Leaf, lists[0]
	a.key, _ = pair.PrivateKey.(crypto.Signer)
	return nil
}

// sign completes a certificate with a new key. While the authority has none, it signs itself.
func (a *authority) sign(template *x509.Certificate) (*x509.Certificate, crypto.Signer, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	template.NotBefore = time.Now().AddDate(0, 0, -1) // for clocks that lag
	template.BasicConstraintsValid = true
	parent, signer := a.certificate, a.key
	if parent == nil {
		parent, signer = template, key
	}
	der, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), signer)
	if err != nil {
		return nil, nil, err
	}
	certificate, err := x509.ParseCertificate(der)
	return certificate, key, err
}

func (a *authority) issue(identity Identity, altNames []string, earlier []*x509.Certificate) error {
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: identity.Name},
		NotAfter:    time.Now().AddDate(certificateYears, 0, 0),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	for _, name := range append([]string{identity.Name}, altNames...) {
		if ip := net.ParseIP(name); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, name)
		}
	}
	certificate, key, err := a.sign(template)
	if err != nil {
		return err
	}
	all := [][]byte{certificate.Raw}
	for _, old := range earlier {
		all = append(all, old.Raw)
	}
	// A certificate that is not on file could never be revoked, so none is given out before that.
	if err := writePEM(a.file("signed", identity.Name+".pem"), "CERTIFICATE", all...); err != nil {
		return err
	}
	return errors.Join(
		writeKey(identity.keyFile(), key),
		writePEM(identity.certificateFile(), "CERTIFICATE", certificate.Raw),
		writePEM(identity.authorityFile(), "CERTIFICATE", a.certificate.Raw),
		writePEM(identity.revocationFile(), "X509 CRL", a.revoked.Raw))
}

// signed gives every certificate that a name has had, the newest first.
func (a *authority) signed(name string) ([]*x509.Certificate, error) {
	return readPEM(a.file("signed", name+".pem"), "CERTIFICATE", x509.ParseCertificate)
}

func (a *authority) isRevoked(certificate *x509.Certificate) bool {
	return slices.ContainsFunc(a.revoked.RevokedCertificateEntries, func(entry x509.RevocationListEntry) bool {
		return entry.SerialNumber.Cmp(certificate.SerialNumber) == 0
	})
}

func (a *authority) writeRevocations(entries []x509.RevocationListEntry, number *big.Int) error {
	der, err := x509.CreateRevocationList(rand.Reader, &x509.RevocationList{
		RevokedCertificateEntries: entries, Number: number,
		ThisUpdate: time.Now().AddDate(0, 0, -1), NextUpdate: a.certificate.NotAfter,
	}, a.certificate, a.key)
	if err != nil {
		return err
	}
	folders, err := os.ReadDir(a.dir)
	failures := []error{err, writePEM(a.file("ca_crl.pem"), "X509 CRL", der)}
	for _, folder := range folders {
		if _, err := a.signed(folder.Name()); err == nil && folder.IsDir() {
			failures = append(failures, writePEM(Identity{Dir: filepath.Join(a.dir, folder.Name())}.revocationFile(), "X509 CRL", der))
		}
	}
	return errors.Join(failures...)
}

func writeKey(path string, key crypto.Signer) error {
	der, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return err
	}
	return writePEM(path, "PRIVATE KEY", der)
}

func writePEM(path, kind string, items ...[]byte) error {
	var text []byte
	for _, der := range items {
		text = append(text, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})...)
	}
	return safefile.WriteState(path, text)
}
