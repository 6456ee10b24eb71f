package sources

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

var (
	mountHeader  = regexp.MustCompile(`^\[([-\w]+)\]$`)
	mountSetting = regexp.MustCompile(`^(\w+)\s+([^=\s].*)$`)
)

// A mount is one section of fileserver.conf.
type mount struct {
	name, folder string
	// base must exist. It is the folder, less any part that depends on the node: not every node need have one.
	base string
}

// gone returns an error if the mount's folder is not there. What is missing from it then says nothing
// of what should be, and the next source in a list is no substitute. For no mount it returns nil.
func (m *mount) gone() error {
	if m == nil {
		return nil
	}
	if info, err := os.Stat(m.base); err == nil && info.IsDir() {
		return nil
	}
	return fmt.Errorf("the file server mount [%s] has no directory at %s", m.name, m.base)
}

// readMounts returns the mounts in a fileserver.conf, which need not exist.
func readMounts(path, certname string) (map[string]*mount, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	host, domain, _ := strings.Cut(certname, ".")
	config := mountConfig{
		mounts:       map[string]*mount{},
		placeholders: strings.NewReplacer("%%", "%", "%h", host, "%H", certname, "%d", domain),
	}
	for i, line := range strings.Split(strings.TrimPrefix(string(text), "\ufeff"), "\n") {
		line, _, _ = strings.Cut(line, "#")
		if err := config.read(strings.TrimSpace(line)); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, i+1, err)
		}
	}
	for name, m := range config.mounts {
		if m.folder == "" && name != "modules" && name != "plugins" {
			return nil, fmt.Errorf("%s: the mount [%s] needs a line such as `path /srv/files`", path, name)
		}
	}
	return config.mounts, nil
}

type mountConfig struct {
	mounts       map[string]*mount
	placeholders *strings.Replacer
	current      *mount
}

func (c *mountConfig) read(line string) error {
	if header := mountHeader.FindStringSubmatch(line); header != nil {
		if _, taken := c.mounts[header[1]]; taken {
			return fmt.Errorf("the mount %s is defined twice", line)
		}
		c.current = &mount{name: header[1]}
		c.mounts[header[1]] = c.current
		return nil
	}
	switch setting := mountSetting.FindStringSubmatch(line); {
	case line == "":
	case setting == nil:
		return fmt.Errorf("expected `[name]` or `path /folder`, with no equals sign, but found %q", line)
	case c.current == nil:
		return fmt.Errorf("%s must come after a mount's [name]", setting[1])
	case setting[1] == "allow" || setting[1] == "deny":
		// These speak of a server's clients, and Puppet 7 heeds them no more than we do.
	case setting[1] != "path":
		return fmt.Errorf("a mount has no setting %q; did you mean path?", setting[1])
	case !filepath.IsAbs(setting[2]):
		return fmt.Errorf("a mount's path must be absolute, not %q", setting[2])
	default:
		c.current.folder = filepath.Clean(c.placeholders.Replace(setting[2]))
		c.current.base = c.current.folder
		if fixed, _, varies := strings.Cut(setting[2], "%"); varies {
			c.current.base = filepath.Dir(fixed)
		}
	}
	return nil
}
