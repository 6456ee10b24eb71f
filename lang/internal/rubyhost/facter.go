package rubyhost

import (
	"errors"
	"fmt"
	"strings"

	"github.com/tautcm/taut/internal/rubyproc"
	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/facts"
	"github.com/tautcm/taut/lang/internal/value"
)

var errNoFacter = errors.New("it comes from Facter, which is not installed")

// fromFacter returns those of the core facts that have a value. If there is no Facter it says so at the
// given level, but a cloud's fact is then an error: code would take the node for one outside that cloud.
func (f *CustomFacts) fromFacter(wanted []facts.FacterFact, level call.Level) (*value.Hash, error) {
	if err := f.recall(); err != nil {
		return nil, err
	}
	found := value.NewHash(len(wanted))
	for _, fact := range wanted {
		v, known := f.answers.core[fact.Name]
		if !known {
			var err error
			v, err = f.askFacter(fact.Name)
			switch {
			case errors.Is(err, errNoFacter) && fact.Cloud != "":
				return nil, errors.New(cloudFault(fact, err.Error()))
			case errors.Is(err, errNoFacter):
				f.session.Log(level, fmt.Sprintf("the fact %s is undef: %v", fact.Name, err))
				if level != call.Warning {
					continue // it is still owed its warning
				}
			case err != nil:
				return nil, err
			}
			f.answers.core[fact.Name] = v
		}
		if v != nil {
			found.Set(value.String(fact.Name), v)
		}
	}
	return found, nil
}

func (f *CustomFacts) askFacter(name string) (value.Value, error) {
	if _, err := rubyproc.FindRuby(name); err != nil {
		return nil, errNoFacter
	}
	resolved, err := f.run("the fact "+name, nil, value.Strings([]string{name}))
	if err == nil && resolved == nil {
		return nil, errNoFacter
	}
	return resolved.At(name), err
}

func cloudFault(fact facts.FacterFact, reason string) string {
	return fmt.Sprintf("this machine runs on %s, but the fact %s cannot be had: %s; to do without it, put it in the blocklist of facter.conf",
		fact.Cloud, fact.Name, reason)
}

// gatheredFact tells Ruby what to do when code there asks Facter for a fact:
//
//	["known", value]            answer with the value, which is undef for a blocked fact
//	["cloud", witness, fault]   let Facter reach the metadata service, and fail if the witness has no value
//	["ask"]                     leave it to Facter and the custom facts
func (s *Session) gatheredFact(query string) (value.Value, error) {
	name := strings.ToLower(query)
	if s.Facts.At(name) != nil { // a legacy name such as ipaddress_eth0.7 has a dot of its own
		s.host.askedOfFacter.Read(name)
	} else {
		s.host.askedOfFacter.Read(strings.Split(name, ".")...)
	}
	known := func(v value.Value) value.Value { return value.Array{value.String("known"), v} }
	if imposed := s.Imposed.At(name); imposed != nil {
		return known(imposed), nil
	}
	paths, err := s.filesOfFact(name, func(file *factFile) bool { return file.replaces(name) })
	if err != nil {
		return nil, err
	}
	if v := s.Facts.At(name); v != nil && len(paths) == 0 {
		return known(v), nil
	}
	// With a file of facts there are no rules, and this machine's cloud is not the node's.
	if s.customFacts != nil {
		rules := s.customFacts.gathered
		if rules.Blocks(name) {
			return known(nil), nil
		}
		root, _, _ := strings.Cut(name, ".")
		if fact, _ := rules.FromFacter(root); fact.Cloud != "" {
			return value.Strings([]string{"cloud", fact.Witness, cloudFault(fact, "its metadata service gave Facter no answer")}), nil
		}
	}
	return value.Strings([]string{"ask"}), nil
}
