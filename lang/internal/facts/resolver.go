package facts

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tautcm/taut/internal/statefile"
	"github.com/tautcm/taut/lang/internal/subprocess"
)

const (
	hostsFile  = "/etc/hosts"
	resolvConf = "/etc/resolv.conf"
	nsswitch   = "/etc/nsswitch.conf"
)

// NameFiles are those that the host's full name depends on.
var NameFiles = []string{hostsFile, resolvConf, nsswitch}

const (
	// resolverPatience lets the C library give up on one dead name server, which takes 5 s, and ask the next.
	resolverPatience = 7 * time.Second
	// An answer serves again for one of these times, while the files are the same. The first spares a
	// daemon that is starting from asking several times. The second is for a look at live facts.
	freshAnswer, anyAnswer = 5 * time.Second, time.Duration(math.MaxInt64)
	// longestDoubt is how long a failure serves at most.
	longestDoubt = 5 * time.Minute
)

// localSources are those in nsswitch.conf that need no server, so that "not found" is the truth.
var localSources = []string{"files", "myhostname", "mymachines", "mdns", "mdns4", "mdns6", "mdns_minimal", "mdns4_minimal", "mdns6_minimal"}

// A resolver asks for the host's canonical name, as Facter does through getaddrinfo. While it cannot get an
// answer it gives the last one, since a name server that is down has not renamed the host.
type resolver struct {
	machine machine
	// ask gives the canonical name, or "" if there is surely none.
	ask func(ctx context.Context, hostname string, sources []string) (string, error)

	mutex sync.Mutex
	// question is the host name and the files under which the resolver was last asked.
	question string
	askedAt  time.Time
	failure  error
	last     resolvedName
}

// A resolvedName is the resolver's last answer, in the form that it has on disk.
type resolvedName struct {
	Version   int    `json:"version"`
	Hostname  string `json:"hostname"`
	Canonical string `json:"canonical"`
}

const resolvedVersion = 1

var systemResolver = &resolver{machine: machine{root: "/"}, ask: askSystem}

// asking returns a lookup that keeps the last answer in answerFile, and makes do with one of the given age.
func (r *resolver) asking(ctx context.Context, answerFile string, age time.Duration) lookup {
	return func(hostname string) (string, error) {
		sources := r.machine.hostSources()
		if sources[0] == "files" {
			if canonical, _ := r.machine.inHostsFile(hostname); canonical != "" || len(sources) == 1 {
				return canonical, nil
			}
		}
		r.mutex.Lock()
		defer r.mutex.Unlock()
		r.refresh(ctx, hostname, sources, age)
		if r.failure == nil {
			r.last.keep(answerFile)
			return r.last.Canonical, nil
		}
		for _, earlier := range []resolvedName{r.last, readResolved(answerFile)} {
			if earlier.Hostname == hostname {
				return earlier.Canonical, nil
			}
		}
		return "", r.failure
	}
}

// refresh asks again, unless the last outcome still serves.
func (r *resolver) refresh(ctx context.Context, hostname string, sources []string, age time.Duration) {
	inHosts, _ := r.machine.inHostsFile(hostname)
	question := fmt.Sprintf("%q %q %q %q", hostname, inHosts, sources, r.machine.read(resolvConf))
	if r.failure != nil {
		age = min(age, longestDoubt)
	}
	if question == r.question && time.Since(r.askedAt) < age {
		return
	}
	canonical, err := r.ask(ctx, hostname, sources)
	r.question, r.askedAt, r.failure = question, time.Now(), err
	switch {
	case err == nil:
		r.last = resolvedName{resolvedVersion, hostname, canonical}
	case ctx.Err() != nil:
		r.question = "" // the caller gave up, not the resolver
	}
}

// readResolved gives the zero value for a file that cannot be used. It is only a cache.
func readResolved(path string) (name resolvedName) {
	data, err := os.ReadFile(path)
	if err != nil {
		return resolvedName{}
	}
	if _, err := statefile.Decode(path, data, resolvedVersion, &name); err != nil {
		return resolvedName{}
	}
	return name
}

// keep writes only to a directory that is there already, so that a mere compile leaves none behind.
func (name resolvedName) keep(path string) {
	if _, err := os.Stat(filepath.Dir(path)); path != "" && err == nil && readResolved(path) != name {
		_ = statefile.Write(path, name, nil) // memory serves this process, and the next answer tries again
	}
}

// hostSources lists where the C library looks for hosts. It is never empty.
func (m machine) hostSources() []string {
	var sources []string
	for _, row := range m.rows(nsswitch) {
		if database, rest, _ := strings.Cut(strings.Join(row, " "), ":"); strings.TrimSpace(database) == "hosts" {
			isAction := func(word string) bool { return strings.ContainsAny(word, "[=]") }
			sources = slices.DeleteFunc(strings.Fields(rest), isAction)
		}
	}
	if len(sources) == 0 {
		return []string{"files", "dns"}
	}
	return sources
}

// inHostsFile is the lookup that asks only /etc/hosts: the first name on the first line that has the host's.
func (m machine) inHostsFile(hostname string) (string, error) {
	for _, row := range m.rows(hostsFile) {
		if !slices.ContainsFunc(row[1:], func(name string) bool { return strings.EqualFold(name, hostname) }) {
			continue
		}
		if _, err := netip.ParseAddr(row[0]); err == nil {
			return row[1], nil
		}
	}
	return "", nil
}

// askSystem asks through getent, since a static binary cannot load the C library's modules. getent does
// not tell a name that is unknown from a server that is down, so DNS is then asked which it was.
func askSystem(ctx context.Context, hostname string, sources []string) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, resolverPatience, fmt.Errorf("the resolver gave no answer within %s", resolverPatience))
	defer cancel()
	canonical, err := getent(ctx, hostname)
	if err != nil || canonical != "" && canonical != hostname {
		return canonical, err
	}
	for _, source := range sources {
		switch {
		case slices.Contains(localSources, source):
		case source == "dns" || source == "resolve":
			dns := net.Resolver{PreferGo: true, StrictErrors: true}
			_, err := dns.LookupHost(ctx, hostname)
			if err == nil {
				return getent(ctx, hostname) // the server may have come back just now
			}
			if failure, is := errors.AsType[*net.DNSError](err); !is || !failure.IsNotFound {
				return "", err
			}
		default:
			return "", fmt.Errorf("%s gave no name for %s, and may be out of reach", source, hostname)
		}
	}
	return "", nil
}

// getent gives "" if the name is not found, for whatever reason.
func getent(ctx context.Context, hostname string) (string, error) {
	const notFound = 2
	program, err := exec.LookPath("getent")
	if err != nil {
		program = "/usr/bin/getent"
	}
	output, err := subprocess.Output(ctx, resolverPatience, program, "ahosts", hostname)
	if exit, is := errors.AsType[*subprocess.ExitError](err); is && exit.Status == notFound {
		return "", nil
	}
	// The first line has an address, a kind of socket and the canonical name.
	first, _, _ := strings.Cut(string(output), "\n")
	if words := strings.Fields(first); err == nil && len(words) == 3 {
		return words[2], nil
	}
	return "", err
}
