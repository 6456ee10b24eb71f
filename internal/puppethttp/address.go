package puppethttp

import (
	"errors"
	"net/url"
	"strings"
)

// An Address is an http or https URL. It prints without its password and query, which may be secret.
type Address struct {
	location *url.URL
	// credentials is "user:password", or empty.
	credentials string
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
	// Puppet sends these as they are written, escapes and all, and only if there is a password.
	if _, hasPassword := location.User.Password(); hasPassword {
		_, authority, _ := strings.Cut(text, "//")
		if end := strings.IndexAny(authority, "/?#"); end >= 0 {
			authority = authority[:end]
		}
		address.credentials = authority[:strings.LastIndex(authority, "@")]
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
