package puppethttp

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// webProxyFor is proxyFor, except that where puppet.conf names no proxy, the variable for the target's scheme
// is read as other programs read it. Puppet would go past such a proxy, on a node that may have no other way out.
func (s settings) webProxyFor(target *url.URL) (*url.URL, error) {
	if s.proxyHost() != "" || isLoopback(target) || s.isDirect(target) {
		return s.proxyFor(target)
	}
	name := target.Scheme + "_proxy"
	variable := cmp.Or(os.Getenv(name), os.Getenv(strings.ToUpper(name)))
	if !strings.Contains(variable, "://") {
		variable = "http://" + variable
	}
	if proxy, err := url.Parse(variable); err == nil && proxy.Hostname() != "" {
		return s.completeProxy(name, proxy)
	}
	return s.proxyFor(target)
}

func isLoopback(target *url.URL) bool {
	return target.Hostname() == "localhost" || net.ParseIP(target.Hostname()).IsLoopback()
}

// proxyFor returns nil for a direct connection. As in Puppet, http_proxy serves https too and outranks the
// settings, and https_proxy is not read.
func (s settings) proxyFor(target *url.URL) (*url.URL, error) {
	if s.isDirect(target) {
		return nil, nil
	}
	// A variable that names no host is passed over, as in Puppet.
	variable, _ := lookUpVariable("http_proxy")
	if proxy, err := url.Parse(variable); err == nil && proxy.Hostname() != "" {
		return s.completeProxy("http_proxy", proxy)
	}
	host := s.proxyHost()
	if host == "" {
		return nil, nil
	}
	if strings.ContainsAny(host, "/@") || strings.Count(host, ":") == 1 {
		return nil, errors.New("the setting http_proxy_host must be a host name alone; the port goes in http_proxy_port")
	}
	port := s["http_proxy_port"]
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return nil, fmt.Errorf("the setting http_proxy_port is '%s', which is not a port", port)
	}
	return &url.URL{Scheme: "http", Host: net.JoinHostPort(host, port), User: s.proxyUser(s.optional("http_proxy_user"))}, nil
}

func (s settings) proxyHost() string { return strings.Trim(s.optional("http_proxy_host"), "[]") }

// completeProxy gives the environment's proxy the user and password that it lacks, unless the settings
// mean those for another host.
func (s settings) completeProxy(variable string, proxy *url.URL) (*url.URL, error) {
	if !slices.Contains([]string{"http", "https", "socks5", "socks5h"}, proxy.Scheme) {
		return nil, fmt.Errorf("the variable %s must start with http://, https:// or socks5://", variable)
	}
	_, hasPassword := proxy.User.Password()
	configured := s.proxyHost()
	if !hasPassword && (configured == "" || strings.EqualFold(configured, proxy.Hostname())) {
		proxy.User = s.proxyUser(cmp.Or(proxy.User.Username(), s.optional("http_proxy_user")))
	}
	return proxy, nil
}

func (s settings) proxyUser(name string) *url.Userinfo {
	switch {
	case name == "":
		return nil
	case s.optional("http_proxy_user") == "":
		return url.User(name)
	}
	return url.UserPassword(name, s.optional("http_proxy_password"))
}

// lookUpVariable prefers the name in lower case, even if its value is empty.
func lookUpVariable(name string) (value string, isSet bool) {
	if value, isSet = os.LookupEnv(name); isSet {
		return value, true
	}
	return os.LookupEnv(strings.ToUpper(name))
}

// isDirect reports whether no_proxy, the variable or else the setting, lists the target.
func (s settings) isDirect(target *url.URL) bool {
	exceptions, isSet := lookUpVariable("no_proxy")
	if !isSet {
		exceptions = s.optional("no_proxy")
	}
	return isExcepted(target, exceptions)
}

// isExcepted reads a no_proxy list. An entry is a range of addresses, or the end of a host's name, which
// may have * for any text, and a port.
func isExcepted(target *url.URL, exceptions string) bool {
	for entry := range strings.SplitSeq(exceptions, ",") {
		suffix := strings.TrimSpace(entry)
		if _, network, err := net.ParseCIDR(suffix); err == nil && network.Contains(net.ParseIP(target.Hostname())) {
			return true
		}
		if host, port, err := net.SplitHostPort(suffix); err == nil {
			if port != "" && port != portOf(target) {
				continue
			}
			suffix = host
		}
		suffix = strings.Trim(suffix, "[]")
		if suffix == "" {
			continue
		}
		pattern := "(?i)" + strings.ReplaceAll(regexp.QuoteMeta(suffix), `\*`, ".*") + "$"
		if matches, _ := regexp.MatchString(pattern, target.Hostname()); matches {
			return true
		}
	}
	return false
}

func portOf(address *url.URL) string {
	if address.Scheme == "https" {
		return cmp.Or(address.Port(), "443")
	}
	return cmp.Or(address.Port(), "80")
}
