package rubyhost

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tautcm/taut/internal/rubyproc"
	"github.com/tautcm/taut/lang/internal/source"
	"github.com/tautcm/taut/lang/internal/value"
)

const factFolder = "facter"

// A factFile is a file of custom facts, with what its text shows of their names.
type factFile struct {
	path, digest string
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

// native is true of stdlib's facts, which taut gathers itself.
func (f *factFile) native() bool {
	return strings.HasSuffix(filepath.Dir(f.path), "/stdlib/lib/"+factFolder)
}

// replaces is not true of a file whose names cannot be told: reading any core fact would then need Ruby.
func (f *factFile) replaces(gathered string) bool {
	return !f.native() && slices.Contains(f.exact, gathered)
}

func (s *Session) indexFacts() error {
	if s.factFiles != nil {
		return nil
	}
	libs, err := s.libs()
	if err != nil {
		return err
	}
	found := []*factFile{}
	for _, lib := range libs {
		paths, err := s.files.Glob(filepath.Join(lib, factFolder), "*.rb")
		if err != nil {
			return err
		}
		for _, path := range paths {
			names, err := source.Parse(s.files, "custom facts", path, scanFactNames)
			if err != nil {
				return err
			}
			found = append(found, &factFile{path, s.digest(path), names})
		}
	}
	s.factFiles = found
	return nil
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

// gatheredFact returns undef if a module may replace the fact.
func (s *Session) gatheredFact(name string) (value.Value, error) {
	if imposed := s.Imposed.At(name); imposed != nil {
		return imposed, nil
	}
	paths, err := s.filesOfFact(name, func(file *factFile) bool { return file.replaces(name) })
	if err != nil || len(paths) > 0 {
		return nil, err
	}
	return s.Facts.At(name), nil
}

// factAnswers are the custom facts that have run since the facts were last gathered.
type factAnswers struct {
	gathered *value.Hash
	code     string
	// byName holds undef for a fact that turned out to have no value.
	byName map[string]value.Value
	all    *value.Hash
	// started is set once Ruby has been told to forget earlier answers.
	started bool
}

// CustomFacts lays the modules' facts over those that were gathered. Each runs when it is first asked for, and
// not again until a compile comes with another gathered hash or with other Ruby code.
type CustomFacts struct {
	session  *Session
	gathered *value.Hash
	answers  *factAnswers
}

// CustomFacts runs nothing yet.
func (s *Session) CustomFacts(gathered *value.Hash) *CustomFacts {
	return &CustomFacts{session: s, gathered: gathered}
}

// Get returns one fact, custom or gathered.
func (f *CustomFacts) Get(name string) (v value.Value, found bool, err error) {
	if v, found = f.gathered.Get(value.String(name)); f.session.Imposed.At(name) != nil {
		return v, found, nil
	}
	paths, err := f.session.filesOfFact(name, func(file *factFile) bool {
		return file.replaces(name) || !found && !file.native()
	})
	if err != nil || len(paths) == 0 && (found || !onlyInFacter(name)) {
		return v, found, err
	}
	if err := f.recall(); err != nil {
		return nil, false, err
	}
	custom, known := f.answers.byName[name]
	if !known {
		resolved, err := f.run("the custom fact "+name, paths, value.String(name))
		if err != nil {
			return nil, false, err
		}
		custom = resolved.At(name)
		f.answers.byName[name] = custom
	}
	if custom == nil {
		return v, found, nil
	}
	return custom, true, nil
}

// onlyInFacter is true of the core facts that describe Ruby itself, if there is a Ruby.
func onlyInFacter(name string) bool {
	if !slices.Contains([]string{"ruby", "rubyversion", "rubyplatform", "rubysitedir", "augeas", "augeasversion"}, name) {
		return false
	}
	_, err := rubyproc.FindRuby(name)
	return err == nil
}

// All returns every fact, which runs every custom one.
func (f *CustomFacts) All() (*value.Hash, error) {
	paths, err := f.session.allFactFiles()
	if err != nil || len(paths) == 0 {
		return f.gathered, err
	}
	if err := f.recall(); err != nil {
		return nil, err
	}
	if f.answers.all == nil {
		resolved, err := f.run("the file of custom facts "+paths[0], paths, nil)
		if err != nil {
			return nil, err
		}
		f.answers.all = f.gathered.Merge(resolved).Merge(f.session.Imposed)
	}
	return f.answers.all, nil
}

func (s *Session) allFactFiles() (paths []string, err error) {
	err = s.indexFacts()
	for _, file := range s.factFiles {
		if !file.native() {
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
	if err := s.dropStale(); err != nil {
		return err
	}
	var code strings.Builder
	for _, file := range s.factFiles {
		fmt.Fprintln(&code, file.path, file.digest)
	}
	if old := s.host.facts; old == nil || old.gathered != f.gathered || old.code != code.String() {
		s.host.facts = &factAnswers{gathered: f.gathered, code: code.String(), byName: map[string]value.Value{}}
	}
	f.answers = s.host.facts
	return nil
}

func (f *CustomFacts) run(neededBy string, paths []string, name value.Value) (*value.Hash, error) {
	answer, err := f.session.ask(nil, neededBy, "facts", value.Bool(!f.answers.started), value.Strings(paths), name)
	if err != nil {
		return nil, fmt.Errorf("cannot resolve %s: %w", neededBy, err)
	}
	f.answers.started = true
	resolved, _ := answer.(*value.Hash)
	return resolved, nil
}
