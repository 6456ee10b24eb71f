package providers

import (
	"fmt"
	"strings"

	"github.com/tautcm/taut/graph"
)

// lineAttributes lists, for each type that edits part of a shared file, what it writes there.
var lineAttributes = map[string][]string{
	"Cron":               {"name", "command", "environment", "minute", "hour", "monthday", "month", "weekday"},
	"File_line":          {"line"},
	"Host":               {"name", "ip", "host_aliases", "comment"},
	"Ini_setting":        {"section", "setting", "value", "key_val_separator", "section_prefix", "section_suffix", "indent_char"},
	"Mount":              {"name", "device", "dump", "pass"},
	"Ssh_authorized_key": {"name", "key", "options"},
	"Sshkey":             {"name", "key", "host_aliases"},
}

// refuseCollectedLines keeps another node from adding entries of its own through a value of several
// lines. The node's own code may write those, as in Puppet. It covers the fallback too.
func refuseCollectedLines(declaration *graph.Resource) error {
	if declaration.Origin == nil {
		return nil
	}
	for _, attribute := range lineAttributes[declaration.Ref.Type] {
		texts := declaration.Params.Texts(attribute)
		if attribute == "name" {
			texts = []string{declaration.Name()}
		}
		for _, text := range texts {
			if endsLine(declaration.Ref.Type, attribute) {
				text = strings.TrimRight(text, "\r\n")
			}
			if strings.ContainsAny(text, "\r\n\x00") {
				return fmt.Errorf("%s has a line break or a NUL in it, and a value from another node must be one line", attribute)
			}
		}
	}
	return nil
}

// endsLine reports whether nothing is written after an attribute, so that a final line break does no harm.
func endsLine(typeName, attribute string) bool {
	switch typeName {
	case "Cron":
		return attribute == "name" || attribute == "command" || attribute == "environment"
	case "Ssh_authorized_key":
		return attribute == "name"
	}
	return attribute == "line" || attribute == "key" || attribute == "value"
}
