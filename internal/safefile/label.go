package safefile

import (
	"cmp"
	"errors"
	"strings"

	"golang.org/x/sys/unix"
)

const labelName = "security.selinux"

// A Label is an SELinux context, or those parts of one that are to be set.
type Label struct{ User, Role, Type, Range string }

// ParseLabel reads a context such as system_u:object_r:etc_t:s0. It gives the zero Label for anything else.
func ParseLabel(text string) Label {
	parts := strings.SplitN(text, ":", 4)
	switch len(parts) {
	case 3: // A policy need not have ranges.
		return Label{User: parts[0], Role: parts[1], Type: parts[2]}
	case 4:
		return Label{User: parts[0], Role: parts[1], Type: parts[2], Range: parts[3]}
	}
	return Label{}
}

func (l Label) String() string {
	return strings.TrimSuffix(strings.Join([]string{l.User, l.Role, l.Type, l.Range}, ":"), ":")
}

// over fills in the parts that l lacks.
func (l Label) over(base Label) Label {
	return Label{
		User:  cmp.Or(l.User, base.User),
		Role:  cmp.Or(l.Role, base.Role),
		Type:  cmp.Or(l.Type, base.Type),
		Range: cmp.Or(l.Range, base.Range),
	}
}

// A Relabel gives an entry the parts of a label that are set. As in Puppet, a label that the kernel refuses
// stops nothing else: the loaded policy may not have its type yet.
type Relabel struct {
	Label Label
	// Refused, if set, is told why the label could not be given.
	Refused func(error)
}

var errNoLabel = errors.New("it has no context of which to change a part")

// applyTo labels an open entry. The descriptor may be an O_PATH one, of a link too.
func (r *Relabel) applyTo(fd int) {
	if r == nil {
		return
	}
	if err := setLabel(fd, r.Label); err != nil && r.Refused != nil {
		r.Refused(err)
	}
}

// setLabel changes a label in one step if it can. Otherwise it sets what parts it can, as Puppet does: a policy
// without MLS refuses every range, and the file still needs its type.
func setLabel(fd int, parts Label) error {
	err := setParts(fd, parts)
	if err != nil {
		for _, part := range []Label{{User: parts.User}, {Role: parts.Role}, {Type: parts.Type}, {Range: parts.Range}} {
			_ = setParts(fd, part) // The first error says it all.
		}
	}
	return err
}

func setParts(fd int, parts Label) error {
	current, err := labelOf(fd)
	if err != nil {
		return err
	}
	next := parts.over(current)
	switch {
	case next == current:
		return nil
	case next.User == "" || next.Role == "" || next.Type == "":
		return errNoLabel
	}
	// The kernel, too, stores a context with its terminator.
	return unix.Setxattr(descriptorPath(fd), labelName, []byte(next.String()+"\x00"), 0)
}

// labelOf goes by way of /proc, since no call reads the attributes of an O_PATH descriptor.
func labelOf(fd int) (Label, error) {
	value, err := sized(func(buffer []byte) (int, error) { return unix.Getxattr(descriptorPath(fd), labelName, buffer) })
	if errors.Is(err, unix.ENODATA) || errors.Is(err, unix.EOPNOTSUPP) {
		return Label{}, nil
	}
	return ParseLabel(strings.TrimSuffix(string(value), "\x00")), err
}

// Label returns the label of what stands at the place, or the zero Label if it has none.
func (p *Place) Label() (Label, error) {
	fd, err := openAt(p.folder, p.name, unix.O_PATH|unix.O_NOFOLLOW, 0)
	if err != nil {
		return Label{}, p.fail("open", err)
	}
	defer unix.Close(fd)
	label, err := labelOf(fd)
	return label, p.fail("read the SELinux context of", err)
}

// FileSystem describes the file system of what stands at the place or, if nothing does, of its folder.
func (p *Place) FileSystem() (stat unix.Statfs_t, err error) {
	fd, err := openAt(p.folder, p.name, unix.O_PATH|unix.O_NOFOLLOW, 0)
	if err == nil {
		defer unix.Close(fd)
	} else {
		fd = p.folder
	}
	err = retry(func() error { return unix.Fstatfs(fd, &stat) })
	return stat, p.fail("examine the file system of", err)
}
