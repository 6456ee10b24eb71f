package facts

import (
	"context"
	"strings"

	"golang.org/x/sys/unix"
)

// hostNames are the facts hostname, domain and fqdn.
type hostNames struct {
	hostname, domain, fqdn string
	// doubt is why the resolver could not say whether it knows another name, if it could not.
	doubt error
}

// MachineCertname is the name that Puppet would give this machine. doubt is set if the resolver failed,
// so that the name rests on resolv.conf alone. answerFile is as for a Gatherer's ResolvedFile.
// The resolver is asked again only if its files have changed. Each gathering of facts asks it anyway.
func MachineCertname(ctx context.Context, answerFile string) (name string, doubt error) {
	names := machine{root: "/"}.hostNames(nodename(), systemResolver.asking(ctx, answerFile, anyAnswer))
	return certnameOf(names.hostname, names.domain), names.doubt
}

// CertnameFromFiles is what MachineCertname would be if the resolver knew only /etc/hosts.
func CertnameFromFiles() string {
	m := machine{root: "/"}
	names := m.hostNames(nodename(), m.inHostsFile)
	return certnameOf(names.hostname, names.domain)
}

// certnameOf is not always the fqdn, which may be a name of the resolver's that has nothing to do with the host's.
func certnameOf(hostname, domain string) string {
	return strings.ToLower(strings.TrimSuffix(hostname+"."+domain, "."))
}

func nodename() string {
	var system unix.Utsname
	_ = unix.Uname(&system) // it fails only for a bad address
	return unix.ByteSliceToString(system.Nodename[:])
}

// A lookup gives the resolver's canonical name for a host, or "" if it has none, or else why it cannot say.
type lookup func(hostname string) (canonical string, err error)

// hostNames takes the domain from the host name, else from the canonical name, else from resolv.conf. As in
// Facter, any canonical name is the fqdn, but it gives the domain only if it starts with the host name, in the same case.
func (m machine) hostNames(nodename string, resolve lookup) hostNames {
	var names hostNames
	names.hostname, names.domain, _ = strings.Cut(nodename, ".")
	if names.domain == "" {
		var canonical string
		if canonical, names.doubt = resolve(names.hostname); canonical != names.hostname {
			names.fqdn = canonical
		}
		if domain, isOwn := strings.CutPrefix(canonical, names.hostname+"."); isOwn {
			names.domain = domain
		}
	}
	if names.domain == "" {
		names.domain = m.resolverDomain()
	}
	if names.fqdn == "" {
		names.fqdn = strings.TrimSuffix(names.hostname+"."+names.domain, ".")
	}
	return names
}

// domainLines find the domain in resolv.conf, the better one first. systemd-resolved writes "search ." for none.
var domainLines = []string{`(?m)^domain[ \t]+([^.\s]\S*)`, `(?m)^search[ \t]+([^.\s]\S*)`}

func (m machine) resolverDomain() string {
	conf := m.read(resolvConf)
	for _, line := range domainLines {
		if found := submatches(line, conf); found != nil {
			return strings.TrimSuffix(found[1], ".")
		}
	}
	return ""
}

func (t tree) setNames(names hostNames) {
	t.set("networking.hostname", names.hostname, "hostname")
	t.set("networking.domain", names.domain, "domain")
	t.set("networking.fqdn", names.fqdn, "fqdn")
}
