package puppethttp

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"regexp"
	"strconv"
	"strings"
)

// proxyFor returns nil for a direct connection. As in Puppet, http_proxy serves https too and outranks the
// settings, and https_proxy is not read.
func (s settings) proxyFor(target *url.URL) (*url.URL, error) {
	exceptions, isSet := lookUpVariable("no_proxy")
	if !isSet {
		exceptions = s.optional("no_proxy")
	}
	if isExcepted(target, exceptions) {
		return nil, nil
	}
	// A variable that names no host is passed over, as in Puppet.
	variable, _ := lookUpVariable("http_proxy")
	if proxy, err := url.Parse(variable); err == nil && proxy.Hostname() != "" {
		return s.completeProxy(proxy)
	}
	host := strings.Trim(s.optional("http_proxy_host"), "[]")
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

// completeProxy gives the environment's proxy the user and password that it lacks, unless the settings
// mean those for another host.
func (s settings) completeProxy(proxy *url.URL) (*url.URL, error) {
	if proxy.Scheme != "http" {
		return nil, errors.New("the variable http_proxy must start with http://; no other kind of proxy is supported")
	}
	_, hasPassword := proxy.User.Password()
	configured := strings.Trim(s.optional("http_proxy_host"), "[]")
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

// isExcepted reads a no_proxy list. An entry is the end of a host's name, with * for any text, and may have a port.
func isExcepted(target *url.URL, exceptions string) bool {
	for entry := range strings.SplitSeq(exceptions, ",") {
		suffix := strings.TrimSpace(entry)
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
