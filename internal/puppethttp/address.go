package puppethttp

import (
	"errors"
	"net/url"
	"strings"
)

// An Address is an http or https URL. It prints without its password and query, which may be secret.
type Address struct {
	location    *url.URL
	credentials credentials
}

// credentials are two readings of those in an address, each "user:password" or empty.
type credentials struct {
	// sent starts as Puppet's reading: the text as it is written, escapes and all, and nothing without a colon.
	sent string
	// decoded is how other programs read it. It takes the place of one that the server refuses.
	decoded string
}

// ParseAddress never quotes the text.
func ParseAddress(text string) (Address, error) {
	location, err := url.Parse(text)
	if err != nil || !isOnTheWeb(location) {
		return Address{}, errors.New("it is not a valid http or https address")
	}
	if strings.Contains(location.RawQuery, " ") {
		return Address{}, errors.New("its query has a space; write that as %20")
	}
	address := Address{location: location}
	password, hasPassword := location.User.Password()
	if location.User != nil {
		address.credentials.decoded = location.User.Username() + ":" + password
	}
	if hasPassword {
		_, authority, _ := strings.Cut(text, "//")
		if end := strings.IndexAny(authority, "/?#"); end >= 0 {
			authority = authority[:end]
		}
		address.credentials.sent = authority[:strings.LastIndex(authority, "@")]
	}
	location.User = nil
	return address, nil
}

func isOnTheWeb(location *url.URL) bool {
	return (location.Scheme == "http" || location.Scheme == "https") && location.Hostname() != ""
}

func (a Address) String() string {
	return a.location.Scheme + "://" + a.location.Host + a.location.EscapedPath()
}
