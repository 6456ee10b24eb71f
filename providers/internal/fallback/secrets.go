package fallback

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/kit"
)

// secrets are the spellings of Sensitive values. Puppet hides such values in what it says of a change,
// but validation errors, failed commands and crashes quote them.
type secrets []string

func secretsOf(params graph.Params) (found secrets) {
	leaves := func(v graph.Value) bool {
		switch v.(type) {
		case graph.String, graph.Binary, graph.Int, graph.Float:
			found = append(found, spellings(graph.Text(v))...)
		}
		return false
	}
	for _, param := range params {
		graph.Contains(param.Value, func(v graph.Value) bool {
			if secret, ok := v.(graph.Sensitive); ok {
				graph.Contains(secret.Value, leaves)
			} else if text, ok := v.(graph.String); ok {
				found = append(found, secretsOfAddress(string(text))...)
			}
			return false
		})
	}
	return found
}

func secretsIn(site *kit.Site) (found secrets) {
	for _, r := range site.Catalog.Resources {
		found = append(found, secretsOf(r.Params)...)
	}
	return found
}

// spellings gives each line of a text as it is, as Ruby's inspect has it, and as Puppet quotes it.
func spellings(text string) (all []string) {
	for line := range strings.Lines(strings.ToValidUTF8(text, "\n")) {
		if line = strings.TrimSpace(line); line != "" {
			inspected := strings.NewReplacer("#{", `\#{`, "#$", `\#$`, "#@", `\#@`).Replace(strconv.Quote(line))
			all = append(all, line, inspected[1:len(inspected)-1], strings.ReplaceAll(line, "'", `\'`))
		}
	}
	return all
}

// hide ignores case, which types often change.
func (s secrets) hide(text string) string {
	if len(s) == 0 || text == "" {
		return text
	}
	lower := strings.ToLower(text)
	var present []string
	for _, secret := range s {
		if strings.Contains(lower, strings.ToLower(secret)) {
			present = append(present, regexp.QuoteMeta(secret))
		}
	}
	if present == nil {
		return text
	}
	slices.SortFunc(present, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	pattern, err := regexp.Compile("(?i)" + strings.Join(present, "|"))
	if err != nil {
		return graph.Redacted
	}
	return pattern.ReplaceAllLiteralString(text, graph.Redacted)
}

func (s secrets) hideError(err error) error {
	if err == nil {
		return nil
	}
	if hidden := s.hide(err.Error()); hidden != err.Error() {
		return errors.New(hidden)
	}
	return err
}
