package eval

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tautcm/taut/internal/suggest"
	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/source"
	"github.com/tautcm/taut/lang/internal/syntax"
	"github.com/tautcm/taut/lang/internal/value"
)

type templateOutput struct {
	text      value.TextBuilder
	sensitive bool
}

func (s *scope) print(v value.Value, pos syntax.Pos) {
	f := s.frame
	for f.output == nil {
		f = f.parent
	}
	if secret, ok := v.(value.Sensitive); ok {
		v, f.output.sensitive = secret.Value, true
	}
	text := value.ToString(v)
	s.spend(len(text), pos)
	f.output.text.Add(text)
}

func epp(at *site, c *call.Call) value.Value {
	name := c.Text(0)
	if !strings.HasSuffix(name, ".epp") && (!strings.HasPrefix(name, "/") || !at.Exists(name)) {
		name += ".epp"
	}
	path := at.Environment.Find("templates", name)
	if path == "" {
		at.fail(at.pos, "there is no template '%s'%s", name, at.templateHint(name))
	}
	file, err := source.Parse(at.Files, "template", path, func(text []byte) (*syntax.File, error) {
		return withValidRegexps(syntax.ParseTemplate(path, string(text)))
	})
	at.checkTemplate(err)
	if module, _, _ := strings.Cut(name, "/"); module != "" {
		at.fileModules[file] = module
	}
	return at.global.render(file, &at.global.own, c.Hash(1), at.pos)
}

func inlineEPP(at *site, c *call.Call) value.Value {
	file := at.inlineTemplates[c.Text(0)]
	if file == nil {
		var err error
		file, err = withValidRegexps(syntax.ParseTemplate("inline template", c.Text(0)))
		at.checkTemplate(err)
		at.inlineTemplates[c.Text(0)] = file
	}
	at.fileModules[file] = at.moduleAt(at.pos)
	return at.render(file, at.frame, c.Hash(1), at.pos)
}

// checkTemplate shows a syntax error in a template together with the call that read it.
func (at *site) checkTemplate(err error) {
	if err != nil {
		at.within("a template", at.pos, func() { at.check(at.pos, err) })
	}
}

func (p *pass) templateHint(name string) string {
	moduleName, _, _ := strings.Cut(name, "/")
	module := p.Environment.Module(moduleName)
	if module == nil {
		return "; a name such as 'ntp/conf.epp' means templates/conf.epp in the module ntp"
	}
	names, _ := p.Files.Glob(module.Path("templates"), "**/*.epp")
	for i, path := range names {
		names[i] = moduleName + strings.TrimPrefix(path, module.Path("templates"))
	}
	return suggest.Hint(name, names)
}

func (s *scope) render(file *syntax.File, outer *frame, args *value.Hash, pos syntax.Pos) value.Value {
	s.reportRepeatedKeys(file)
	if len(file.Definitions) > 0 {
		s.fail(file.Definitions[0].Position(), "a template cannot hold definitions")
	}
	output := &templateOutput{}
	s.inFrame(&frame{parent: outer, output: output}, func() {
		var mismatch error
		s.within("a template", pos, func() {
			if mismatch = s.bindTemplateArguments(file, args, pos); mismatch == nil {
				s.untilJump(file.Body, false)
			}
		})
		s.check(pos, prefixed("the template ", mismatch))
	})
	text := value.String(output.text.String())
	if output.sensitive {
		return value.Sensitive{Value: text}
	}
	return text
}

var argumentName = regexp.MustCompile(`^\w+$`)

func (s *scope) bindTemplateArguments(file *syntax.File, args *value.Hash, pos syntax.Pos) error {
	var names []string
	for _, parameter := range file.Parameters {
		names = append(names, parameter.Name)
	}
	for key, v := range args.All() {
		name, _ := key.(value.String)
		i := slices.Index(names, string(name))
		switch {
		case i < 0 && !argumentName.MatchString(string(name)):
			return fmt.Errorf("cannot have an argument named %s", value.Describe(key))
		case i < 0 && file.HasParameters && v != nil:
			return fmt.Errorf("has no parameter '%s'%s", name, suggest.Hint(string(name), names))
		case v != nil, !file.HasParameters, i >= 0 && file.Parameters[i].Default == nil:
			s.assign(string(name), v, pos)
		}
	}
	for _, parameter := range file.Parameters {
		v, given := s.frame.get(parameter.Name)
		if !given {
			if parameter.Default == nil {
				return fmt.Errorf("needs a value for '%s'", parameter.Name)
			}
			v = s.defaultValue(parameter, file.Parameters)
			s.assign(parameter.Name, v, parameter.Pos)
		}
		if err := s.checkParameter(parameter, v); err != nil {
			return err
		}
	}
	return nil
}
