package puppetconf

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// taut does the work of both `puppet apply` and `puppet agent`. Later sections outrank earlier ones.
var sectionsUsed = []string{"main", "agent", "user"}

var (
	sectionLine     = regexp.MustCompile(`\A\[\s*([\w.-]+)\s*\]\s*(#.*)?\z`)
	settingLine     = regexp.MustCompile(`\A(\w+)\s*=\s*(.*)\z`)
	trailingComment = regexp.MustCompile(`\s#`)
	// A path may be followed by {owner = root, mode = 640}, for Puppet to manage it.
	fileOptions = regexp.MustCompile(`\s*\{\s*(owner|group|mode)\s*=[^}]*\}`)
)

func parse(path, text string) (map[string]setting, error) {
	sections := map[string]map[string]setting{}
	for _, name := range sectionsUsed {
		sections[name] = map[string]setting{}
	}
	section := "main"
	for i, line := range strings.Split(strings.TrimPrefix(text, "\ufeff"), "\n") {
		line = strings.TrimSpace(line)
		if header := sectionLine.FindStringSubmatch(line); header != nil {
			section = header[1]
			if sections[section] == nil && !slices.Contains([]string{"server", "master"}, section) {
				return nil, fmt.Errorf("%s:%d: there is no section [%s]; use main, agent, user or server", path, i+1, section)
			}
		} else if parts := settingLine.FindStringSubmatch(line); parts != nil {
			// As in Puppet, the first of two lines for one setting counts.
			if _, repeated := sections[section][parts[1]]; !repeated && sections[section] != nil {
				sections[section][parts[1]] = setting{cleanValue(parts[2]), i + 1}
			}
		} else if line != "" && line[0] != '#' {
			return nil, fmt.Errorf("%s:%d: expected 'setting = value', '[section]' or a comment that starts with #", path, i+1)
		}
	}
	merged := map[string]setting{}
	for _, name := range sectionsUsed {
		maps.Copy(merged, sections[name])
	}
	return merged, nil
}

func cleanValue(text string) string {
	text = strings.TrimSpace(text)
	if lower := strings.ToLower(text); lower == "true" || lower == "false" {
		return lower
	}
	return strings.Trim(fileOptions.ReplaceAllString(text, ""), `"'`)
}
