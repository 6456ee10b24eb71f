package rubyhost

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/value"
)

// maxTemplates bounds what is remembered of templates, whose texts a long-lived daemon may see no end of.
const maxTemplates = 5000

// A template is known to Ruby by its key: a file's digest, or an inline template's text, which has no path.
type template struct {
	path     value.Value
	key      value.String
	neededBy string
}

func inlineTemplate(arg value.Value) (template, error) {
	text, isText := arg.(value.String)
	if !isText && arg != nil {
		return template{}, fmt.Errorf("a template must be a String, not %s", value.KindOf(arg))
	}
	return template{key: text, neededBy: "an inline ERB template"}, nil
}

func (s *Session) templateFile(arg value.Value) (template, error) {
	name, isText := arg.(value.String)
	if !isText {
		return template{}, fmt.Errorf("a template's name must be a String, not %s", value.KindOf(arg))
	}
	path := s.env.Find("templates", string(name))
	if path == "" {
		if module, rest, _ := strings.Cut(string(name), "/"); s.env.Module(module) != nil {
			return template{}, fmt.Errorf("the template '%s' is not at %s", name, s.env.Module(module).Path("templates", rest))
		}
		return template{}, fmt.Errorf("there is no template '%s': give MODULE/FILE for a module on the module path, or an absolute path", name)
	}
	_, err := s.env.FilesFor(path).Read(path)
	return template{value.String(path), value.String(s.digest(path)), "the ERB template " + string(name)}, err
}

func (s *Session) renderer(find func(value.Value) (template, error)) call.Function {
	return func(c *call.Call) (value.Value, error) {
		if len(c.Args) == 0 {
			return nil, errors.New("takes at least one argument")
		}
		var output strings.Builder
		for _, arg := range c.Args {
			t, err := find(arg)
			if err != nil {
				return nil, err
			}
			// Once Ruby has said which variables a template reads, they go with the request.
			var given value.Value
			names, known := s.host.templateVariables[t.key]
			if scope, ok := c.Context.(call.Scope); ok && known {
				given = s.holding(scope, s.withRespeltFacts(scope, names))
			}
			text, err := s.ask(c.Context, t.neededBy, "template", s.scopeNumber(c.Context), t.path, t.key, given)
			if err != nil {
				return nil, err
			}
			output.WriteString(value.ToString(text))
		}
		return value.String(output.String()), nil
	}
}

func (s *Session) noteTemplateVariables(key, names graph.Value) {
	if len(s.host.templateVariables) > maxTemplates {
		clear(s.host.templateVariables)
	}
	s.host.templateVariables[value.String(graph.Text(key))], _ = value.FromGraph(names).(value.Array)
}

var notInName = regexp.MustCompile(`\W`)

// withRespeltFacts is variables for ERB, where the fact ipaddress_br-lan is @ipaddress_br_lan.
func (s *Session) withRespeltFacts(scope call.Context, names value.Array) *value.Hash {
	if s.respelt == nil {
		s.respelt = value.NewHash(0)
		for name, v := range s.Facts.All() {
			if text := value.ToString(name); notInName.MatchString(text) {
				s.respelt.Set(value.String(notInName.ReplaceAllString(text, "_")), v)
			}
		}
	}
	found := variables(scope, names)
	for _, name := range names {
		if v, ok := s.respelt.Get(name); ok && !found.Has(name) {
			found.Set(name, v)
		}
	}
	return found
}
