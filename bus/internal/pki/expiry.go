package pki

import (
	"crypto/x509"
	"time"
)

// Expiry says when each part of an ssldir stops working.
type Expiry struct {
	Certificate time.Time
	// Authority is the first to expire of those in ca.pem.
	Authority time.Time
	// RevocationList is the first to expire of those in crl.pem. It is zero if none ever does.
	RevocationList time.Time
}

func (c *Credentials) expiry(authorities []*x509.Certificate) Expiry {
	// A renewed authority may be listed beside its old certificate.
	renewed := map[string]time.Time{}
	for _, authority := range authorities {
		if subject := string(authority.RawSubject); authority.NotAfter.After(renewed[subject]) {
			renewed[subject] = authority.NotAfter
		}
	}
	expiry := Expiry{Certificate: c.Certificate.Leaf.NotAfter}
	for _, end := range renewed {
		expiry.Authority = earlier(expiry.Authority, end)
	}
	for _, list := range c.revocations {
		expiry.RevocationList = earlier(expiry.RevocationList, list.expires)
	}
	return expiry
}

// earlier takes the zero time for never.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
