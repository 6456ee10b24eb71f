// Package certname keeps the name that a node worked out for itself, so that it never becomes another node unasked.
//
// A certname decides which catalog a node gets and whose exports it replaces, and a host's name can change by
// accident. So the first name is kept in the vardir, and a later one that differs is a fault until --certname
// settles it. Meanwhile a machine that was renamed goes on under the kept name. A clone, which got the vardir
// from another machine, goes by its own name instead: the other's catalog could take over that one's address or data.
package certname

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/tautcm/taut/engine/revision"
	"github.com/tautcm/taut/internal/statefile"
	"github.com/tautcm/taut/lang"
)

const formatVersion = 1

// ErrUnsettled marks the fault of a node whose name is in doubt.
var ErrUnsettled = errors.New("nothing is published until --certname settles this")

// A record is the file in the vardir.
type record struct {
	Version  int    `json:"version"`
	Certname string `json:"certname"`
	// IsGiven marks a name that an operator chose, which binds no later run.
	IsGiven bool `json:"given,omitempty"`
	// IsFromFiles marks a name that an earlier release worked out without the resolver, as it still would.
	IsFromFiles bool `json:"from_files,omitempty"`
	// Machine tells a clone from the original.
	Machine string `json:"machine,omitempty"`
}

// binds reports whether a later run must have the same name.
func (r record) binds() bool { return !r.IsGiven && !isPlaceholder(r.Certname) }

// A Host is the machine that a node runs on.
type Host struct {
	// Certname gives the one that its name implies now.
	Certname func(context.Context) string
	// CertnameFromFiles is the same without the resolver.
	CertnameFromFiles func() string
	// Identity differs between a machine and its clones.
	Identity string
}

// ThisHost is the machine that the process runs on.
func ThisHost(vardir string) Host {
	return Host{
		Certname: func(ctx context.Context) string {
			name, _ := lang.HostCertname(ctx, vardir)
			return name
		},
		CertnameFromFiles: lang.CertnameFromFiles,
		Identity:          machineIdentity(vardir),
	}
}

// machineIdentity is a digest of what cloning changes: the id that systemd gave the machine, the one that its
// firmware has, and where the vardir is.
func machineIdentity(vardir string) string {
	sum := sha256.New()
	for _, path := range []string{"/etc/machine-id", "/sys/class/dmi/id/product_uuid"} {
		id, _ := os.ReadFile(path) // a container may have neither
		fmt.Fprintf(sum, "%q", id)
	}
	absolute, _ := filepath.Abs(vardir)
	fmt.Fprintf(sum, "%q", absolute)
	return hex.EncodeToString(sum.Sum(nil)[:16])
}

// A Name is a node's certname for the life of one process. Any goroutine may ask for its Fault.
type Name struct {
	path string
	host Host
	// inUse is empty for a node whose facts come from a file.
	inUse string
	// kept is what the host's name must give. It is empty if the name was given, or if the file is damaged.
	kept string
	// isFromFiles lets the resolver give another name than kept, since it did so before the upgrade too.
	isFromFiles bool
	// unwritten is nil if the file is as it should be.
	unwritten *record
	fault     atomic.Pointer[error]
}

// Given is a name that an operator chose, which settles any doubt. It is empty for a node with a facts
// file, which says nothing of the machine and so settles nothing.
func Given(vardir, certname string) *Name {
	n := &Name{path: filepath.Join(vardir, "certname"), inUse: certname}
	found, err := read(n.path)
	if _, isNewer := errors.AsType[*statefile.NewerError](err); isNewer {
		return n
	}
	if certname == "" && !errors.Is(err, fs.ErrNotExist) {
		return n
	}
	// A kept name that is confirmed stays kept, so that dropping the flag does not rename the node.
	if err != nil || found.Certname != certname {
		n.unwritten = &record{Version: formatVersion, Certname: certname, IsGiven: true}
	}
	return n
}

// WorkOut finds the name of a node that is given none. It writes nothing.
func WorkOut(ctx context.Context, vardir string, host Host) (*Name, error) {
	current := host.Certname(ctx)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	n := &Name{path: filepath.Join(vardir, "certname"), host: host, inUse: current, kept: current}
	found, err := read(n.path)
	if _, isNewer := errors.AsType[*statefile.NewerError](err); isNewer {
		return nil, err
	}
	switch {
	case err != nil:
		n.recover(vardir, err)
	case found.binds():
		n.kept, n.isFromFiles = found.Certname, found.IsFromFiles
		if found.Machine == host.Identity {
			n.inUse = n.kept
		}
	}
	if n.kept == "" {
		return n, nil
	}
	// A clone leaves the file as it is, and so stays a clone.
	wanted := record{Version: formatVersion, Certname: n.kept, IsFromFiles: n.isFromFiles, Machine: host.Identity}
	if n.inUse != n.kept {
		wanted.Machine = found.Machine
	}
	if wanted != found {
		n.unwritten = &wanted
	}
	n.compare(current)
	return n, nil
}

// InUse is the name that WorkOut would go by. On the machine that kept one, it does not wait for the resolver.
func InUse(ctx context.Context, vardir string, host Host) (string, error) {
	if found, err := read(filepath.Join(vardir, "certname")); err == nil && found.binds() && found.Machine == host.Identity {
		return found.Certname, nil
	}
	name, err := WorkOut(ctx, vardir, host)
	if err != nil {
		return "", err
	}
	return name.inUse, nil
}

// recover does without the file. An earlier release kept none, but its revisions say whose they are.
func (n *Name) recover(vardir string, cause error) {
	last := revision.LastCertname(vardir)
	switch {
	case isPlaceholder(last):
	case last != "":
		n.kept = last
		n.isFromFiles = errors.Is(cause, fs.ErrNotExist) && last == n.host.CertnameFromFiles()
		// Nothing says which machine they were made on, so only another domain is taken for the same one.
		if hostPart(last) == hostPart(n.inUse) {
			n.inUse = last
		}
	case !errors.Is(cause, fs.ErrNotExist):
		n.kept = ""
		fault := fmt.Errorf("cannot tell whether this node's certname is still %s, since %w; %w: start taut with --certname %[1]s if it is",
			n.inUse, cause, ErrUnsettled)
		n.fault.Store(&fault)
	}
}

// isPlaceholder is true of the name that a machine has until it is given one, as in an image or early in its
// first boot. To keep it would give every such machine the same certname.
func isPlaceholder(certname string) bool { return hostPart(certname) == "localhost" }

func hostPart(certname string) string {
	host, _, _ := strings.Cut(certname, ".")
	return host
}

// read leaves a damaged file where it is, so that the doubt outlasts a restart.
func read(path string) (record, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return record{}, err
	}
	var found record
	if _, err := statefile.Decode(path, data, formatVersion, &found); err != nil {
		return record{}, err
	}
	if found.Certname == "" && !found.IsGiven {
		return record{}, &statefile.DamagedError{Path: path, Cause: errors.New("it has no name")}
	}
	return found, nil
}

// String is the name that the node goes by.
func (n *Name) String() string { return n.inUse }

// Keep writes the name down. The vardir must be locked.
func (n *Name) Keep() error {
	if n.unwritten == nil {
		return nil
	}
	if err := statefile.Write(n.path, n.unwritten, nil); err != nil {
		return fmt.Errorf("cannot keep the certname on disk: %w", err)
	}
	n.unwritten = nil
	return nil
}

// FollowsHost reports whether a change in the host's name matters.
func (n *Name) FollowsHost() bool { return n.kept != "" }

// Check looks at the host's name again, and reports whether the Fault has changed.
func (n *Name) Check(ctx context.Context) bool {
	if !n.FollowsHost() {
		return false
	}
	current := n.host.Certname(ctx)
	if ctx.Err() != nil {
		return false
	}
	earlier := n.Fault()
	n.compare(current)
	return fmt.Sprint(earlier) != fmt.Sprint(n.Fault())
}

func (n *Name) compare(current string) {
	if current == n.kept || n.isFromFiles && n.host.CertnameFromFiles() == n.kept {
		current = n.inUse // a clone cannot take up the kept name while it runs
	}
	if current == n.kept {
		n.fault.Store(nil)
		return
	}
	fault := fmt.Errorf("this node's certname was %[1]s, but the host's name now gives %[2]s; %[3]w: "+
		"start taut with --certname %[1]s to keep the old name, or --certname %[2]s to take the new one", n.kept, current, ErrUnsettled)
	n.fault.Store(&fault)
}

// Fault is nil unless the name is in doubt. The node must then publish nothing.
func (n *Name) Fault() error {
	if fault := n.fault.Load(); fault != nil {
		return *fault
	}
	return nil
}
