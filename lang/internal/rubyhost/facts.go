package rubyhost

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tautcm/taut/internal/rubyproc"
	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/factreads"
	"github.com/tautcm/taut/lang/internal/facts"
	"github.com/tautcm/taut/lang/internal/source"
	"github.com/tautcm/taut/lang/internal/value"
)

const factFolder = "facter"

// A factFile is a file of custom facts, with what its text shows of their names.
type factFile struct {
	path, digest string
	// native is set if taut has gathered the file's facts itself.
	native bool
	factNames
}

type factNames struct {
	exact []string
	// prefixes start names that are computed. An empty one stands for any name.
	prefixes []string
}

// The groups are a literal's text, then the start of an interpolation or else the end of the argument.
var factDefinition = regexp.MustCompile(`\b(?:Facter\s*\.\s*add|define_fact)\b\s*\(?\s*(?:(?::?["']|:)([\w.:-]*)(?:(#\{)|["']?\s*([,){]|do\b))?)?`)

func scanFactNames(code []byte) (factNames, error) {
	var names factNames
	for _, match := range factDefinition.FindAllSubmatch(code, -1) {
		if name := strings.ToLower(string(match[1])); len(match[3]) > 0 {
			names.exact = append(names.exact, name)
		} else {
			names.prefixes = append(names.prefixes, name)
		}
	}
	if len(names.exact)+len(names.prefixes) == 0 {
		// It may leave the defining to a file that it requires.
		names.prefixes = []string{""}
	}
	return names, nil
}

func (n factNames) mayDefine(name string) bool {
	return slices.Contains(n.exact, name) ||
		slices.ContainsFunc(n.prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// replaces is not true of a file whose names cannot be told: reading any core fact would then need Ruby.
func (f *factFile) replaces(gathered string) bool {
	return !f.native && slices.Contains(f.exact, gathered)
}

func (s *Session) indexFacts() error {
	if s.factFiles != nil {
		return nil
	}
	paths, err := s.findFactFiles()
	if err != nil {
		return err
	}
	found := []*factFile{}
	for _, path := range paths {
		names, err := source.Parse(s.env.FilesFor(path), "custom facts", path, scanFactNames)
		if err != nil {
			return err
		}
		native := s.customFacts != nil && slices.Contains(s.customFacts.gathered.Replaced, path)
		found = append(found, &factFile{path: path, digest: s.digest(path), native: native, factNames: names})
	}
	s.factFiles = found
	return nil
}

func (s *Session) findFactFiles() ([]string, error) {
	libs, err := s.libs()
	if err != nil {
		return nil, err
	}
	var dirs []string
	for _, lib := range libs {
		dirs = append(dirs, filepath.Join(lib, factFolder))
	}
	if s.customFacts == nil {
		return s.rubyFilesIn(dirs)
	}
	paths, err := s.rubyFilesIn(append(dirs, s.customFacts.gathered.CustomDirs...))
	if err != nil {
		return nil, err
	}
	synced, err := s.rubyFilesIn(s.customFacts.gathered.SyncedDirs)
	if errors.Is(err, fs.ErrPermission) {
		return paths, nil // the directories are root's alone
	}
	for _, copied := range synced {
		// What an agent once copied gives way to the module itself, and is no reason to need Ruby.
		superseded := slices.ContainsFunc(paths, func(path string) bool { return filepath.Base(path) == filepath.Base(copied) })
		if _, noRuby := rubyproc.FindRuby(copied); !superseded && noRuby == nil {
			paths = append(paths, copied)
		}
	}
	return paths, err
}

func (s *Session) rubyFilesIn(dirs []string) ([]string, error) {
	var all []string
	for _, dir := range dirs {
		paths, err := s.env.FilesFor(dir).Glob(dir, "*.rb")
		if err != nil {
			return nil, err
		}
		all = append(all, paths...)
	}
	return all, nil
}

func (s *Session) filesOfFact(name string, keep func(*factFile) bool) (paths []string, err error) {
	err = s.indexFacts()
	for _, file := range s.factFiles {
		if file.mayDefine(name) && keep(file) {
			paths = append(paths, file.path)
		}
	}
	return paths, err
}

// factAnswers are the facts that Ruby has given since the others were last gathered.
type factAnswers struct {
	gathered *facts.Gathered
	code     string
	// custom and core hold undef for a fact that turned out to have no value.
	custom, core map[string]value.Value
	all          *value.Hash
	// started is set once Ruby has been told to forget earlier answers.
	started bool
}

// CustomFacts lays the modules' facts, and the core facts that only Facter has, over those that were gathered. Each
// runs when it is first asked for, and not again until a compile comes with other gathered facts or other Ruby code.
type CustomFacts struct {
	session  *Session
	gathered *facts.Gathered
	answers  *factAnswers
}

// CustomFacts runs nothing yet.
func (s *Session) CustomFacts(gathered *facts.Gathered) *CustomFacts {
	s.Facts, s.Imposed = gathered.Facts, gathered.Imposed
	if h := s.host; h.gathered != gathered {
		h.gathered, h.askedOfFacter, h.facterIsStale = gathered, factreads.Record{}, true
	}
	s.customFacts = &CustomFacts{session: s, gathered: gathered}
	return s.customFacts
}

// Get returns one fact, from any source.
func (f *CustomFacts) Get(name string) (v value.Value, found bool, err error) {
	v, found = f.gathered.Facts.Get(value.String(name))
	if f.gathered.Imposed.At(name) != nil || f.gathered.Blocks(name) {
		return v, found, nil
	}
	core, isFacters := f.gathered.FromFacter(name)
	custom, err := f.custom(name, found || isFacters)
	switch {
	case err != nil:
		return nil, false, err
	case custom != nil:
		return custom, true, nil
	case found || !isFacters:
		return v, found, nil
	}
	resolved, err := f.fromFacter([]facts.FacterFact{core}, call.Warning)
	v, found = resolved.Get(value.String(name))
	return v, found, err
}

// custom returns undef if no module gives the fact a value.
func (f *CustomFacts) custom(name string, isCore bool) (value.Value, error) {
	paths, err := f.session.filesOfFact(name, func(file *factFile) bool {
		return file.replaces(name) || !isCore && !file.native
	})
	if err != nil || len(paths) == 0 {
		return nil, err
	}
	if err := f.recall(); err != nil {
		return nil, err
	}
	if _, known := f.answers.custom[name]; !known {
		resolved, err := f.run("the custom fact "+name, paths, value.Strings([]string{name}))
		if err != nil {
			return nil, err
		}
		f.answers.custom[name] = resolved.At(name)
	}
	return f.answers.custom[name], nil
}

// All returns every fact, which runs every custom one and asks Facter for the rest.
func (f *CustomFacts) All() (*value.Hash, error) {
	if err := f.recall(); err != nil {
		return nil, err
	}
	if f.answers.all != nil {
		return f.answers.all, nil
	}
	wanted := slices.DeleteFunc(slices.Clone(f.gathered.FacterFacts), func(fact facts.FacterFact) bool {
		return f.gathered.Imposed.At(fact.Name) != nil
	})
	// Code that reads them all seldom wants these, so their lack is no cause for a warning.
	core, err := f.fromFacter(wanted, call.Debug)
	if err != nil {
		return nil, err
	}
	custom, err := f.allCustom()
	if err != nil {
		return nil, err
	}
	f.answers.all = f.gathered.Facts.Merge(core).Merge(custom).Merge(f.gathered.Imposed)
	return f.answers.all, nil
}

func (f *CustomFacts) allCustom() (*value.Hash, error) {
	paths, err := f.session.allFactFiles()
	if err != nil || len(paths) == 0 {
		return value.NewHash(0), err
	}
	return f.run("the file of custom facts "+paths[0], paths, nil)
}

func (s *Session) allFactFiles() (paths []string, err error) {
	err = s.indexFacts()
	for _, file := range s.factFiles {
		if !file.native {
			paths = append(paths, file.path)
		}
	}
	return paths, err
}

// recall takes up the answers of earlier compiles, if they still hold.
func (f *CustomFacts) recall() error {
	if f.answers != nil {
		return nil
	}
	s := f.session
	if err := errors.Join(s.dropStale(), s.indexFacts()); err != nil {
		return err
	}
	var code strings.Builder
	for _, file := range s.factFiles {
		fmt.Fprintln(&code, file.path, file.digest)
	}
	if old := s.host.facts; old == nil || old.gathered != f.gathered || old.code != code.String() {
		s.host.facts = &factAnswers{gathered: f.gathered, code: code.String(), custom: map[string]value.Value{}, core: map[string]value.Value{}}
	}
	f.answers = s.host.facts
	return nil
}

// run resolves the names, or every fact of the files. With no files it returns nil if there is no Facter.
func (f *CustomFacts) run(neededBy string, paths []string, names value.Value) (*value.Hash, error) {
	// Facter reads its settings once, so an edit to them needs a new process.
	for _, path := range f.gathered.ConfFiles {
		f.session.noteLoaded(path)
	}
	answer, err := f.session.ask(nil, neededBy, "facts", value.Bool(!f.answers.started), value.Strings(paths), names)
	if err != nil {
		return nil, fmt.Errorf("cannot resolve %s: %w", neededBy, err)
	}
	f.answers.started = true
	resolved, _ := answer.(*value.Hash)
	return resolved, nil
}
