package facts

import (
	"cmp"
	"context"
	"crypto/x509"
	"encoding/asn1"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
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
	"pp_securitypolicy", "pp_cloudplatform", "pp_apptier", "pp_hostname", "pp_owner",
}

// authorizationExtensions are those under 3.
var authorizationExtensions = map[string]string{"1": "pp_authorization", "2": "pp_auth_auto_renew", "13": "pp_auth_role", "39": "pp_cli_auth"}

// Trusted returns $trusted, given Puppet's settings. The extensions are those of the node's certificate, if it has one.
func (g *Gatherer) Trusted(ctx context.Context, files *source.Reader, settings map[string]string) (*value.Hash, error) {
	certname := settings["certname"]
	extensions, err := readExtensions(files, settings["hostcert"], settings["trusted_oid_mapping_file"])
	if err != nil {
		return nil, fmt.Errorf("cannot read $trusted from %s: %w", settings["hostcert"], err)
	}
	external, err := g.trustedExternal(ctx, files, settings["trusted_external_command"], certname)
	if err != nil {
		return nil, fmt.Errorf("trusted_external_command: %w", err)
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
		value.String("external"), external,
	), nil
}

func isUnavailable(err error) bool { return source.IsMissing(err) || errors.Is(err, fs.ErrPermission) }

func readExtensions(files *source.Reader, certificate, mappingFile string) (*value.Hash, error) {
	data, err := files.Read(certificate)
	if isUnavailable(err) {
		return value.NewHash(0), nil
	}
	if err != nil {
		return nil, err
	}
	names, err := extensionNames(files, mappingFile)
	if err != nil {
		return nil, err
	}
	return certificateExtensions(data, names)
}

// extensionNames gives the short names of extensions by their OIDs: Puppet's own, and those of the site's file.
func extensionNames(files *source.Reader, mappingFile string) (map[string]string, error) {
	names := map[string]string{}
	for i, name := range registeredExtensions {
		names[fmt.Sprint(puppetArc, "1.", i+1)] = name
	}
	for number, name := range authorizationExtensions {
		names[puppetArc+"3."+number] = name
	}
	data, err := files.Read(mappingFile)
	if isUnavailable(err) {
		return names, nil
	}
	if err != nil {
		return nil, err
	}
	document, err := parseStructured(mappingFile, data)
	if err != nil {
		return nil, err
	}
	mapping, ok := document.At("oid_mapping").(*value.Hash)
	if !ok {
		return nil, fmt.Errorf("%s has no hash named oid_mapping", mappingFile)
	}
	for oid, entry := range mapping.All() {
		definition, _ := entry.(*value.Hash)
		if definition.At("shortname") == nil {
			return nil, fmt.Errorf("%s gives %s no shortname", mappingFile, value.ToString(oid))
		}
		names[value.ToString(oid)] = value.ToString(definition.At("shortname"))
	}
	return names, nil
}

func certificateExtensions(data []byte, names map[string]string) (*value.Hash, error) {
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
		oid := extension.Id.String()
		if !strings.HasPrefix(oid, puppetArc) {
			continue
		}
		// Certificates from before Puppet 4 hold the bare text.
		text := string(extension.Value)
		_, _ = asn1.Unmarshal(extension.Value, &text)
		extensions.Set(value.String(cmp.Or(names[oid], oid)), value.String(text))
	}
	return extensions, nil
}
