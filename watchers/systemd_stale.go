package watchers

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	// UnitFolder is where the administrator's unit files, masks and enabling links go.
	UnitFolder = "/etc/systemd/system"
	// RuntimeUnitFolder has those that last until the next boot.
	RuntimeUnitFolder = "/run/systemd/system"
)

// unitFolders are in order of precedence.
var unitFolders = []string{
	"/etc/systemd/system.control", "/run/systemd/system.control", "/run/systemd/transient", "/run/systemd/generator.early",
	UnitFolder, "/etc/systemd/system.attached", RuntimeUnitFolder, "/run/systemd/system.attached", "/run/systemd/generator",
	"/usr/local/lib/systemd/system", "/usr/lib/systemd/system", "/lib/systemd/system", "/run/systemd/generator.late",
}

// NeedsReload reports whether a unit's files differ from what systemd has loaded. systemd's own answer
// misses a first drop-in folder and a file that newly shadows another, so those are looked for here.
func (s *Systemd) NeedsReload(ctx context.Context, id string) (bool, error) {
	values := map[string]any{}
	err := s.call(ctx, func(ctx context.Context, link *systemdLink) error {
		for _, name := range []string{"NeedDaemonReload", "FragmentPath", "DropInPaths"} {
			property, err := link.calls.GetUnitPropertyContext(ctx, id, name)
			if err != nil {
				return err
			}
			values[name] = property.Value.Value()
		}
		return nil
	})
	if err != nil {
		return false, err
	}
	fragment, _ := values["FragmentPath"].(string)
	dropIns, _ := values["DropInPaths"].([]string)
	names := []string{id}
	if template := TemplateOf(id); template != "" {
		names = append(names, template)
	}
	return values["NeedDaemonReload"] == true || isShadowed(names, fragment) || hasNewDropIn(names, dropIns), nil
}

// TemplateOf gives the name of an instance's template, or is empty for a plain unit.
func TemplateOf(name string) string {
	prefix, _, isInstance := strings.Cut(name, "@")
	if !isInstance {
		return ""
	}
	return prefix + "@" + filepath.Ext(name)
}

func isShadowed(names []string, fragment string) bool {
	loaded, _ := os.Stat(fragment)
	for _, name := range names {
		for _, folder := range unitFolders {
			if onDisk, err := os.Stat(filepath.Join(folder, name)); err == nil {
				return loaded == nil || !os.SameFile(onDisk, loaded)
			}
		}
	}
	return false
}

func hasNewDropIn(names, loaded []string) bool {
	for _, name := range names {
		for _, folder := range unitFolders {
			entries, _ := os.ReadDir(filepath.Join(folder, name+".d"))
			for _, entry := range entries {
				file := entry.Name()
				known := slices.ContainsFunc(loaded, func(path string) bool { return filepath.Base(path) == file })
				if !known && filepath.Ext(file) == ".conf" && file[0] != '.' {
					return true
				}
			}
		}
	}
	return false
}
