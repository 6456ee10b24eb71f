package facts

import (
	"crypto/x509"
	"encoding/asn1"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/tautcm/taut/lang/internal/source"
	"github.com/tautcm/taut/lang/internal/value"
)

// puppetArc is the prefix of the OIDs of Puppet's certificate extensions.
const puppetArc = "1.3.6.1.4.1.34380.1."

// registeredExtensions are those under 1, numbered from 1.
var registeredExtensions = []string{
	"pp_uuid", "pp_instance_id", "pp_image_name", "pp_preshared_key", "pp_cost_center", "pp_product", "pp_project",
	"pp_application", "pp_service", "pp_employee", "pp_created_by", "pp_environment", "pp_role", "pp_software_version",
	"pp_department", "pp_cluster", "pp_provisioner", "pp_region", "pp_datacenter", "pp_zone", "pp_network",
	"pp_securitypolicy", "pp_cloudplatform", "pp_apptier", "pp_hostname",
}

// Trusted returns $trusted. The extensions are those of the node's certificate in ssldir, if it has one.
func Trusted(files *source.Reader, certname, ssldir string) (*value.Hash, error) {
	extensions := value.NewHash(0)
	if ssldir != "" {
		path := filepath.Join(ssldir, "certs", certname+".pem")
		data, err := files.Read(path)
		if err == nil {
			extensions, err = certificateExtensions(data)
		}
		if err != nil && !source.IsMissing(err) && !errors.Is(err, fs.ErrPermission) {
			return nil, fmt.Errorf("cannot read $trusted from %s: %w", path, err)
		}
	}
	hostname, rest, qualified := strings.Cut(certname, ".")
	var domain value.Value
	if qualified {
		domain = value.String(rest)
	}
	return value.HashFrom(
		value.String("authenticated"), value.String("local"),
		value.String("certname"), value.String(certname),
		value.String("extensions"), extensions,
		value.String("hostname"), value.String(hostname),
		value.String("domain"), domain,
		value.String("external"), value.NewHash(0),
	), nil
}

func certificateExtensions(data []byte) (*value.Hash, error) {
	block, _ := pem.Decode(data)
	if block == nil {
		return nil, errors.New("it holds no PEM certificate")
	}
	certificate, err := x509.ParseCertificate(block.Bytes)
	if err != nil {
		return nil, err
	}
	extensions := value.NewHash(0)
	for _, extension := range certificate.Extensions {
		name := extension.Id.String()
		rest, ours := strings.CutPrefix(name, puppetArc)
		if !ours {
			continue
		}
		for i, registered := range registeredExtensions {
			if rest == fmt.Sprint("1.", i+1) {
				name = registered
			}
		}
		if short := map[string]string{"3.1": "pp_authorization", "3.13": "pp_auth_role"}[rest]; short != "" {
			name = short
		}
		// Certificates from before Puppet 4 hold the bare text.
		text := string(extension.Value)
		_, _ = asn1.Unmarshal(extension.Value, &text)
		extensions.Set(value.String(name), value.String(text))
	}
	return extensions, nil
}
