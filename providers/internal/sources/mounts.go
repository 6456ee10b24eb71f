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

// readMounts returns the folder of each mount in a fileserver.conf, which need not exist.
func readMounts(path, certname string) (map[string]string, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	host, domain, _ := strings.Cut(certname, ".")
	config := mountConfig{
		folders:      map[string]string{},
		placeholders: strings.NewReplacer("%%", "%", "%h", host, "%H", certname, "%d", domain),
	}
	for i, line := range strings.Split(strings.TrimPrefix(string(text), "\ufeff"), "\n") {
		line, _, _ = strings.Cut(line, "#")
		if err := config.read(strings.TrimSpace(line)); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, i+1, err)
		}
	}
	for name, folder := range config.folders {
		if folder == "" && name != "modules" && name != "plugins" {
			return nil, fmt.Errorf("%s: the mount [%s] needs a line such as `path /srv/files`", path, name)
		}
	}
	return config.folders, nil
}

type mountConfig struct {
	folders      map[string]string
	placeholders *strings.Replacer
	current      string
}

func (c *mountConfig) read(line string) error {
	if header := mountHeader.FindStringSubmatch(line); header != nil {
		if _, taken := c.folders[header[1]]; taken {
			return fmt.Errorf("the mount %s is defined twice", line)
		}
		c.current, c.folders[header[1]] = header[1], ""
		return nil
	}
	switch setting := mountSetting.FindStringSubmatch(line); {
	case line == "":
	case setting == nil:
		return fmt.Errorf("expected `[name]` or `path /folder`, with no equals sign, but found %q", line)
	case c.current == "":
		return fmt.Errorf("%s must come after a mount's [name]", setting[1])
	case setting[1] == "allow" || setting[1] == "deny":
		// These speak of a server's clients, and Puppet 7 heeds them no more than we do.
	case setting[1] != "path":
		return fmt.Errorf("a mount has no setting %q; did you mean path?", setting[1])
	case !filepath.IsAbs(setting[2]):
		return fmt.Errorf("a mount's path must be absolute, not %q", setting[2])
	default:
		c.folders[c.current] = filepath.Clean(c.placeholders.Replace(setting[2]))
	}
	return nil
}
