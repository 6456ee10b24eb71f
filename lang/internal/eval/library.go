package eval

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/source"
	"github.com/tautcm/taut/lang/internal/syntax"
	"github.com/tautcm/taut/lang/internal/value"
)

// siteModule owns the titles of all code that is in no module.
const siteModule = "site"

// A library holds the definitions that a compile has loaded.
type library struct {
	mainFiles   []*syntax.File
	loadedMain  bool
	loadedPaths map[string]bool
	fileModules map[*syntax.File]string

	definitions   map[string]*definition // classes and defined types
	nodes         []*definition
	nodesByName   map[string]*definition
	functionNodes map[string]*syntax.Function  // by name in lower case
	aliasNodes    map[string]*syntax.TypeAlias // by name in lower case

	functions       map[string]call.Function
	resourceTypes   map[string]*resourceType
	aliases         map[string]value.Type
	types           map[string]value.Type // by name as it was written
	constantTypes   map[syntax.Node]value.Type
	inlineTemplates map[string]*syntax.File
}

func newLibrary() library {
	return library{
		loadedPaths: map[string]bool{}, fileModules: map[*syntax.File]string{},
		definitions: map[string]*definition{}, nodesByName: map[string]*definition{},
		functionNodes: map[string]*syntax.Function{},
		aliasNodes:    map[string]*syntax.TypeAlias{}, functions: map[string]call.Function{},
		resourceTypes: map[string]*resourceType{}, aliases: map[string]value.Type{}, types: map[string]value.Type{},
		constantTypes: map[syntax.Node]value.Type{}, inlineTemplates: map[string]*syntax.File{},
	}
}

// A definition is a class, a defined type or one name of a node.
type definition struct {
	name, module string
	pos          syntax.Pos
	isClass      bool
	parentName   string
	parameters   []*syntax.Parameter
	body         []syntax.Node
	pattern      *syntax.Regexp // of a node
}

func (l *library) moduleAt(pos syntax.Pos) string {
	if module := l.fileModules[pos.File]; module != "" {
		return module
	}
	return siteModule
}

// Parse reads a manifest, or a template if its name ends in .epp, and checks its regular expressions.
func Parse(path string, text []byte) (*syntax.File, error) {
	if filepath.Ext(path) == ".epp" {
		return withValidRegexps(syntax.ParseTemplate(path, string(text)))
	}
	return withValidRegexps(syntax.Parse(path, string(text)))
}

func withValidRegexps(file *syntax.File, err error) (*syntax.File, error) {
	if err != nil {
		return nil, err
	}
	for _, re := range file.Regexps {
		if _, err := value.NewRegexp(re.Source); err != nil {
			return nil, syntax.Errorf(re.Pos, "%w", err)
		}
	}
	return file, nil
}

func (p *pass) readManifest(path string, pos syntax.Pos) *syntax.File {
	file, err := source.Parse(p.Files, "manifest", path, func(text []byte) (*syntax.File, error) {
		return withValidRegexps(syntax.Parse(path, string(text)))
	})
	p.check(pos, err)
	return file
}

func (p *pass) loadMainManifest() {
	if p.loadedMain {
		return
	}
	p.loadedMain = true
	if p.Code != "" {
		file, err := Parse("-e", []byte(p.Code))
		p.check(syntax.Pos{}, err)
		p.mainFiles = append(p.mainFiles, file)
	} else {
		paths, err := p.Environment.Manifests()
		p.check(syntax.Pos{}, err)
		for _, path := range paths {
			p.mainFiles = append(p.mainFiles, p.readManifest(path, syntax.Pos{}))
		}
	}
	for _, file := range p.mainFiles {
		p.register(file, "")
	}
	for _, file := range p.mainFiles {
		p.checkParameterTypes(file)
	}
}

// autoload reads the file that a name stands for in one of a module's folders, if it is there.
func (p *pass) autoload(folder, name string, pos syntax.Pos) {
	parts := strings.Split(name, "::")
	if slices.ContainsFunc(parts, func(part string) bool { return part == "" || strings.ContainsAny(part, "/.\x00") }) {
		return
	}
	module, dir := parts[0], ""
	if found := p.Environment.Module(module); found != nil {
		dir = found.Dir
	}
	switch {
	case folder == "manifests" && len(parts) == 1:
		parts = []string{"init"}
	case folder != "manifests" && (len(parts) == 1 || module == "environment"):
		module, dir = "", p.Environment.Dir
	default:
		parts = parts[1:]
	}
	path := filepath.Join(dir, folder, filepath.Join(parts...)+".pp")
	if dir == "" || p.loadedPaths[path] || !p.Files.IsFile(path) {
		return
	}
	file := p.readManifest(path, pos)
	for _, statement := range file.Body {
		p.checkPlacement(statement, name)
	}
	p.loadedPaths[path] = true
	p.register(file, module)
	p.checkParameterTypes(file)
}

func (p *pass) checkPlacement(statement syntax.Node, namespace string) {
	var name string
	switch node := statement.(type) {
	case *syntax.Definition:
		name = node.Name
	case *syntax.Function:
		name = node.Name
	case *syntax.TypeAlias:
		name = strings.ToLower(node.Name)
	default:
		p.fail(statement.Position(), "a module's file may hold only definitions; move this into a class")
	}
	if !strings.HasPrefix(strings.ToLower(name), namespace) {
		p.fail(statement.Position(), "this file is for %s, so %s cannot be defined in it; rename one of them", namespace, name)
	}
}

func (p *pass) register(file *syntax.File, module string) {
	p.fileModules[file] = module
	p.reportRepeatedKeys(file)
	for _, node := range file.Definitions {
		switch node := node.(type) {
		case *syntax.Definition:
			p.define(&definition{
				name: strings.ToLower(node.Name), module: module, pos: node.Pos, isClass: node.IsClass,
				parentName: node.Parent, parameters: node.Parameters, body: node.Body,
			})
		case *syntax.NodeDefinition:
			p.defineNode(node)
		case *syntax.Function:
			name := strings.ToLower(node.Name)
			if first := p.functionNodes[name]; first != nil {
				p.fail(node.Pos, "the function %s is already defined at %s", node.Name, first.Pos)
			}
			if p.goFunction(name) != nil {
				p.fail(node.Pos, "%s is a built-in function, and cannot be defined again", node.Name)
			}
			p.functionNodes[name] = node
		case *syntax.TypeAlias:
			name := strings.ToLower(node.Name)
			if first := p.aliasNodes[name]; first != nil {
				p.fail(node.Pos, "the type %s is already defined at %s", node.Name, first.Pos)
			}
			if _, builtin := value.BuiltinType(name); builtin || builtinType(name) != nil {
				p.fail(node.Pos, "%s is a built-in type, and cannot be defined again", node.Name)
			}
			p.aliasNodes[name] = node
		}
	}
}

// checkParameterTypes evaluates them when their file is loaded, as Puppet does, whether or not they are used.
func (p *pass) checkParameterTypes(file *syntax.File) {
	for _, node := range file.Definitions {
		definition, ok := node.(*syntax.Definition)
		if !ok {
			continue
		}
		for _, parameter := range definition.Parameters {
			if parameter.Type != nil {
				p.top.typeOf(parameter.Type)
			}
		}
	}
}

func (p *pass) define(d *definition) {
	if first := p.definitions[d.name]; first != nil {
		p.fail(d.pos, "%s is already defined at %s", d.name, first.pos)
	}
	for _, parameter := range d.parameters {
		if isMetaparameter(parameter.Name) && parameter.Default == nil {
			p.fail(d.pos, "$%s is a metaparameter, which every resource has; choose another name", parameter.Name)
		}
	}
	p.definitions[d.name] = d
}

// definition finds a class or defined type in its own file, or else in that of a name above it.
func (p *pass) definition(name string, pos syntax.Pos) *definition {
	for file := name; p.definitions[name] == nil; {
		p.autoload("manifests", file, pos)
		cut := strings.LastIndex(file, "::")
		if cut < 0 {
			break
		}
		file = file[:cut]
	}
	return p.definitions[name]
}

func (p *pass) class(name string, pos syntax.Pos) *definition {
	if d := p.definition(name, pos); d != nil && d.isClass {
		return d
	}
	return nil
}

func (p *pass) goFunction(name string) call.Function {
	if function := evaluatorFunctions[name]; function != nil {
		return function
	}
	for _, registry := range p.Functions {
		if function := registry[name]; function != nil {
			return function
		}
	}
	return nil
}

// function returns nil if there is none of that name.
func (s *scope) function(written string, pos syntax.Pos) call.Function {
	function := s.functions[written]
	if function != nil {
		return function
	}
	name := normalName(written)
	function = s.findFunction(name, pos)
	// A function of Puppet's older Ruby interface may have capitals in the name of its file.
	if exact := strings.TrimPrefix(written, "::"); function == nil && exact != name {
		function = s.findFunction(exact, pos)
	}
	s.functions[written] = function
	return function
}

func (s *scope) findFunction(name string, pos syntax.Pos) (function call.Function) {
	if function = s.goFunction(name); function == nil && s.functionNodes[name] == nil {
		var err error
		function, err = s.RubyFunction(&site{s, pos}, name)
		s.check(pos, err)
	}
	if function == nil {
		if s.functionNodes[name] == nil {
			s.autoload("functions", name, pos)
		}
		if node := s.functionNodes[name]; node != nil {
			function = puppetFunction(node)
		}
	}
	if function == nil && s.DefaultFunction != nil {
		function = s.DefaultFunction(name)
	}
	return function
}
