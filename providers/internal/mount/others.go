package mount

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/coreos/go-systemd/v22/unit"

	"github.com/tautcm/taut/providers/resource"
	"github.com/tautcm/taut/watchers"
)

// yieldToOthers returns a *resource.BusyError if the daemon would cut into someone else's work by mounting
// or unmounting now. Two mounts of one directory at once would end up stacked.
func (m *mount) yieldToOthers(ctx context.Context) error {
	if !m.settings.Daemon || m.point == "" {
		return nil
	}
	reason, err := systemdWork(ctx, m.point)
	if err != nil {
		return fmt.Errorf("cannot tell whether systemd is at work on it: %w", err)
	}
	if reason == "" {
		reason = toolAtWork(m.pathsInUse(), m.isMounted)
	}
	if reason == "" {
		return nil
	}
	m.hasWaited = true
	return &resource.BusyError{Reason: reason}
}

// longestUnitName is systemd's limit. It shortens the name for a longer path in a way of its own.
const longestUnitName = 255

// systemdWork says what systemd is doing to a mount point, if anything. The connection is not kept, since it
// would hear of every unit on the machine for the sake of a rare question.
func systemdWork(ctx context.Context, point string) (string, error) {
	systemd := watchers.NewSystemd(new(watchers.Poller))
	defer systemd.Close()
	switch isStopping, err := systemd.ShuttingDown(ctx); {
	case errors.Is(err, watchers.ErrNoSystemd):
		return "", nil
	case err != nil:
		return "", err
	case isStopping:
		return "the machine is shutting down", nil
	}
	for _, suffix := range []string{".mount", ".automount"} {
		name := unit.UnitNamePathEscape(point) + suffix
		if len(name) > longestUnitName {
			continue
		}
		switch state, err := systemd.Unit(ctx, name); {
		case err != nil:
			return "", err
		case state.Job != "":
			return fmt.Sprintf("systemd has a %s job for %s", state.Job, name), nil
		case state.ActiveState == "activating", state.ActiveState == "deactivating":
			return name + " is " + state.ActiveState, nil
		}
	}
	return "", nil
}

// deviceTags are the ways in which fstab names a device other than by its path.
var deviceTags = map[string]string{
	"UUID":      "/dev/disk/by-uuid",
	"LABEL":     "/dev/disk/by-label",
	"PARTUUID":  "/dev/disk/by-partuuid",
	"PARTLABEL": "/dev/disk/by-partlabel",
}

// pathsInUse lists the paths by which a command may name the mount or its device.
func (m *mount) pathsInUse() []string {
	paths := []string{m.point, pointOf(m.name)}
	if device := devicePath(m.field(deviceColumn)); filepath.IsAbs(device) {
		paths = append(paths, device)
	}
	return paths
}

// devicePath gives all the names of one device the same spelling. It follows only the links in /dev.
func devicePath(device string) string {
	if tag, value, _ := strings.Cut(device, "="); deviceTags[tag] != "" {
		device = filepath.Join(deviceTags[tag], strings.Trim(value, `"`))
	}
	if strings.HasPrefix(device, "/dev/") {
		if resolved, err := filepath.EvalSymlinks(device); err == nil {
			return resolved
		}
	}
	return filepath.Clean(device)
}

// isOfflineTool reports whether a program works on a file system that is not mounted. A helper such as
// mount.ntfs also stays to serve one that is, so these count only while it is not.
func isOfflineTool(name string) bool {
	family, _, _ := strings.Cut(name, ".")
	switch family {
	case "mount", "umount", "mkfs", "mke2fs", "xfs_repair", "resize2fs", "tune2fs", "btrfs", "ntfsfix":
		return true
	}
	return strings.Contains(name, "fsck")
}

// isAllOption reports whether an argument has mount or umount go through all of fstab, as -a and -av do.
func isAllOption(argument string) bool {
	letters, isOption := strings.CutPrefix(argument, "-")
	return argument == "--all" || isOption && strings.Trim(letters, "fFlnrsvw") == "a"
}

// toolAtWork names a running mount, umount, fsck or the like that was given one of the paths.
func toolAtWork(paths []string, isMounted bool) string {
	processes, _ := filepath.Glob("/proc/[0-9]*") // The pattern is valid.
	for _, process := range processes {
		// Any of these reads fails if the process has ended, which is then no longer at work.
		name, _ := os.ReadFile(process + "/comm")
		tool := strings.TrimSuffix(string(name), "\n")
		isMounter := tool == "mount" || tool == "umount"
		if !isMounter && (isMounted || !isOfflineTool(tool)) {
			continue
		}
		line, _ := os.ReadFile(process + "/cmdline")
		directory, _ := os.Readlink(process + "/cwd")
		for _, argument := range strings.Split(string(line), "\x00")[1:] {
			path := devicePath(argument)
			if !filepath.IsAbs(path) {
				path = filepath.Join(directory, path)
			}
			if argument != "" && slices.Contains(paths, path) || isMounter && isAllOption(argument) {
				return fmt.Sprintf("%s is at work on it, as process %s", tool, filepath.Base(process))
			}
		}
	}
	return ""
}
