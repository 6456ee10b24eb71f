package watchers

import (
	"fmt"
	"iter"
	"strconv"
	"strings"
)

// mountTablePath is the kernel's list of what this process sees mounted. Reading it asks no file system
// anything, so it neither waits for a dead server nor sets off an automount.
const mountTablePath = "/proc/self/mountinfo"

// A Mount is one line of the kernel's mount table.
type Mount struct {
	// ID names the mount for as long as it lasts.
	ID string
	// Point is absolute and clean, and has no symbolic links in it.
	Point string
	// Type is the kind of file system, such as ext4 or autofs.
	Type string
}

// ReadMounts gives the mount table as it is now, in the kernel's order. Subscribers hear of any change from
// what it gave, even one back to how things were a moment before.
func ReadMounts() ([]Mount, error) {
	text, err := processMounts.read()
	if err != nil {
		return nil, fmt.Errorf("cannot read the mount table: %w", err)
	}
	var mounts []Mount
	for line := range mountLines(text) {
		if mount, ok := parseMount(line); ok {
			mounts = append(mounts, mount)
		}
	}
	return mounts, nil
}

func mountLines(text string) iter.Seq[string] {
	return strings.SplitSeq(strings.TrimSuffix(text, "\n"), "\n")
}

// parseMount reads a line such as "36 35 98:0 / /srv rw shared:1 - ext4 /dev/sda1 rw". One space parts
// the fields, and the source may be empty.
func parseMount(line string) (Mount, bool) {
	before, after, _ := strings.Cut(line, " - ")
	place := strings.SplitN(before, " ", 6)
	fileSystem := strings.SplitN(after, " ", 3)
	if len(place) < 6 || len(fileSystem) < 2 {
		return Mount{}, false
	}
	return Mount{
		ID:    place[0],
		Point: unescapeMountField(place[4]),
		Type:  unescapeMountField(fileSystem[0]),
	}, true
}

// unescapeMountField decodes octal escapes such as \040, with which the mount table writes a space, a tab,
// a newline or a backslash.
func unescapeMountField(field string) string {
	if !strings.Contains(field, `\`) {
		return field
	}
	var plain strings.Builder
	for i := 0; i < len(field); i++ {
		if field[i] == '\\' && i+4 <= len(field) {
			if code, err := strconv.ParseUint(field[i+1:i+4], 8, 8); err == nil {
				plain.WriteByte(byte(code))
				i += 3
				continue
			}
		}
		plain.WriteByte(field[i])
	}
	return plain.String()
}
