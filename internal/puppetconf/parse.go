package puppetconf

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// taut does the work of both `puppet apply` and `puppet agent`. Earlier sections outrank later ones.
var (
	sectionsUsed    = []string{"user", "agent", "main"}
	sectionsIgnored = []string{"server", "master"}
)

var (
	sectionLine = regexp.MustCompile(`\A\[\s*([\w.-]+)\s*\]\s*(#.*)?\z`)
	settingLine = regexp.MustCompile(`\A(\w+)\s*=\s*(.*)\z`)
	outerQuotes = regexp.MustCompile(`\A["']|["']\z`)
	// A path may be followed by {owner = root, mode = 640}, for Puppet to manage it.
	fileOptions = regexp.MustCompile(`\{\s*(owner|group|mode)\s*=[^}]*\}`)
)

const byteOrderMark = "\ufeff"

// An assignment is one line of puppet.conf.
type assignment struct {
	text string
	line int
}

// A section holds its assignments by the names of their settings.
type section map[string]assignment

func parse(file, content string) (map[string]section, error) {
	sections := map[string]section{}
	for _, name := range slices.Concat(sectionsUsed, sectionsIgnored) {
		sections[name] = section{}
	}
	current := sections["main"]
	for i, line := range strings.Split(strings.TrimPrefix(content, byteOrderMark), "\n") {
		line = strings.TrimSpace(line)
		header := sectionLine.FindStringSubmatch(line)
		parts := settingLine.FindStringSubmatch(line)
		switch {
		case !utf8.ValidString(line):
			return nil, fmt.Errorf("%s:%d: the text is not valid UTF-8", file, i+1)
		case strings.Contains(line, byteOrderMark):
			return nil, fmt.Errorf("%s:%d: there is a byte order mark inside the file; remove it", file, i+1)
		case header != nil:
			if current = sections[header[1]]; current == nil {
				return nil, fmt.Errorf("%s:%d: there is no section [%s]; use main, agent, user or server", file, i+1, header[1])
			}
		case parts != nil:
			// As in Puppet, the first of two lines for one setting counts.
			if _, repeated := current[parts[1]]; !repeated {
				current[parts[1]] = assignment{cleanValue(parts[2]), i + 1}
			}
		case line != "" && line[0] != '#':
			return nil, fmt.Errorf("%s:%d: expected 'setting = value', '[section]' or a comment that starts with #", file, i+1)
		}
	}
	return sections, nil
}

// cleanValue takes one quote off each end, whether or not they match, as Puppet does.
func cleanValue(written string) string {
	if lower := strings.ToLower(written); lower == "true" || lower == "false" {
		return lower
	}
	written = outerQuotes.ReplaceAllString(written, "")
	written = fileOptions.ReplaceAllString(written, "")
	return strings.TrimRight(written, " \t")
}
