package link

import (
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strings"
)

// DefaultPort is the port of an address that gives none.
const DefaultPort = "4222"

// An Address is one broker.
type Address struct {
	Host, Port string
	// asksForTLS is set by tls://.
	asksForTLS bool
}

// NeedsTLS reports whether plain text is ruled out. Beyond loopback it is, unless the user allows it.
func (a Address) NeedsTLS(insecure bool) bool {
	return a.asksForTLS || !insecure && !IsLoopback(a.Host)
}

// ParseAddress reads nats://HOST:PORT, tls://HOST:PORT or HOST:PORT.
func ParseAddress(text string) (Address, error) {
	text = strings.TrimSpace(text)
	if strings.Contains(text, "@") {
		return Address{}, fmt.Errorf("a bus address takes no user or password: nodes are known by their certificates (--ssldir)")
	}
	full := text
	if !strings.Contains(text, "://") {
		full = "nats://" + text
	}
	parsed, err := url.Parse(full)
	if err != nil || parsed.Scheme != "nats" && parsed.Scheme != "tls" || parsed.Hostname() == "" ||
		strings.Trim(parsed.Path, "/") != "" || parsed.RawQuery != "" {
		return Address{}, fmt.Errorf("%q is not a bus address such as tls://bus.example.com:4222", text)
	}
	address := Address{parsed.Hostname(), parsed.Port(), parsed.Scheme == "tls"}
	if address.Port == "" {
		address.Port = DefaultPort
	}
	return address, nil
}

func (a Address) String() string { return net.JoinHostPort(a.Host, a.Port) }

// IsLoopback reports whether traffic to host stays on this machine.
func IsLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && ip.IsLoopback()
}
