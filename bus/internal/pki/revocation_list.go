package pki

import (
	"crypto/x509"
	"encoding/asn1"
	"slices"
)

// signedList is the outline of a revocation list (RFC 5280, 5.1).
type signedList struct{ Content, Algorithm, Signature asn1.RawValue }

// version2 is the field that opens the content of a version 2 list. Version 1 has none.
var version2 = []byte{asn1.TagInteger, 1, 1}

// parseRevocationList also reads version 1, which `openssl ca -gencrl` writes unless it is given a crlnumber,
// and which Go refuses. That is version 2 without the field that says so.
func parseRevocationList(der []byte) (*x509.RevocationList, error) {
	var original signedList
	_, err := asn1.Unmarshal(der, &original)
	if err != nil || len(original.Content.Bytes) == 0 || original.Content.Bytes[0] == asn1.TagInteger {
		return x509.ParseRevocationList(der)
	}
	marked := original
	marked.Content.Bytes, marked.Content.FullBytes = slices.Concat(version2, original.Content.Bytes), nil
	markedDER, err := asn1.Marshal(marked)
	if err != nil {
		return nil, err
	}
	list, err := x509.ParseRevocationList(markedDER)
	if err != nil {
		return nil, err
	}
	// The signature is checked against these.
	list.Raw, list.RawTBSRevocationList = der, original.Content.FullBytes
	return list, nil
}
