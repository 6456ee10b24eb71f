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

// otherExtensions are the arcs themselves and those for authorization, by their numbers after puppetArc.
var otherExtensions = map[string]string{
	"1": "ppRegCertExt", "2": "ppPrivCertExt", "3": "ppAuthCertExt", "3.1": "pp_authorization", "3.13": "pp_auth_role",
}

// laterExtensions have names only in Puppet 8.
var laterExtensions = map[string]string{"3.2": "pp_auth_auto_renew", "3.39": "pp_cli_auth"}

// isTrusted is true of the registered, the private and the authorization extensions. Like Puppet, it compares text.
func isTrusted(oid string) bool {
	rest, isPuppets := strings.CutPrefix(oid, puppetArc)
	return isPuppets && strings.IndexAny(rest, "123") == 0
}

// Trusted returns $trusted, given Puppet's settings. The extensions are those of the node's certificate, if it has one.
func (g *Gatherer) Trusted(ctx context.Context, files *source.Reader, puppetVersion int, settings map[string]string) (*value.Hash, error) {
	certname := settings["certname"]
	extensions, err := readExtensions(files, puppetVersion, settings["hostcert"], settings["trusted_oid_mapping_file"])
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

func readExtensions(files *source.Reader, puppetVersion int, certificateFile, mappingFile string) (*value.Hash, error) {
	data, err := files.Read(certificateFile)
	if isUnavailable(err) {
		return value.NewHash(0), nil
	}
	if err != nil {
		return nil, err
	}
	names, err := extensionNames(files, puppetVersion, mappingFile)
	if err != nil {
		return nil, err
	}
	return certificateExtensions(data, names)
}

// extensionNames gives the short names of extensions by their OIDs: Puppet's own, and those of the site's file.
func extensionNames(files *source.Reader, puppetVersion int, mappingFile string) (map[string]string, error) {
	names := map[string]string{}
	for i, name := range registeredExtensions {
		names[fmt.Sprint(puppetArc, "1.", i+1)] = name
	}
	for number, name := range otherExtensions {
		names[puppetArc+number] = name
	}
	if puppetVersion >= 8 {
		for number, name := range laterExtensions {
			names[puppetArc+number] = name
		}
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

// A certificate is the outline of one. Package x509 would refuse some that OpenSSL, and so Puppet, accepts.
type certificate struct {
	Signed struct {
		Version                                                 int `asn1:"optional,explicit,tag:0"`
		Serial, Algorithm, Issuer, Validity, Subject, PublicKey asn1.RawValue
		IssuerID                                                asn1.BitString `asn1:"optional,tag:1"`
		SubjectID                                               asn1.BitString `asn1:"optional,tag:2"`
		Extensions                                              []struct {
			ID       asn1.RawValue
			Critical bool `asn1:"optional"`
			Value    []byte
		} `asn1:"optional,explicit,tag:3"`
	}
}

func certificateExtensions(data []byte, names map[string]string) (*value.Hash, error) {
	block, rest := pem.Decode(data)
	for block != nil && block.Type != "CERTIFICATE" {
		block, rest = pem.Decode(rest)
	}
	if block == nil {
		return nil, errors.New("it holds no PEM certificate")
	}
	var parsed certificate
	if _, err := asn1.Unmarshal(block.Bytes, &parsed); err != nil {
		return nil, fmt.Errorf("its certificate is malformed: %w", err)
	}
	extensions := value.NewHash(0)
	for _, extension := range parsed.Signed.Extensions {
		var id x509.OID
		if err := id.UnmarshalBinary(extension.ID.Bytes); err != nil {
			return nil, fmt.Errorf("its certificate is malformed: %w", err)
		}
		if oid := id.String(); isTrusted(oid) {
			extensions.Set(value.String(cmp.Or(names[oid], oid)), extensionValue(extension.Value))
		}
	}
	return extensions, nil
}

// extensionValue takes the content of a string of any type as it is. Certificates from before Puppet 4 hold the bare text.
func extensionValue(encoded []byte) value.Value {
	var decoded asn1.RawValue
	if rest, err := asn1.Unmarshal(encoded, &decoded); err != nil || len(rest) > 0 || decoded.IsCompound {
		return value.String(encoded)
	}
	if decoded.Class == asn1.ClassUniversal {
		var number int64
		var truth bool
		if _, err := asn1.Unmarshal(encoded, &number); err == nil {
			return value.Int(number)
		}
		if _, err := asn1.Unmarshal(encoded, &truth); err == nil {
			return value.Bool(truth)
		}
		if decoded.Tag == asn1.TagNull {
			return nil
		}
	}
	return value.String(decoded.Bytes)
}
