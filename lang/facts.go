package lang

import (
	"context"
	"os"
	"strings"

	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/eval"
	"github.com/tautcm/taut/lang/internal/facts"
	"github.com/tautcm/taut/lang/internal/hiera"
	"github.com/tautcm/taut/lang/internal/rubyhost"
	"github.com/tautcm/taut/lang/internal/source"
	"github.com/tautcm/taut/lang/internal/value"
)

// ErrFactProgram marks the fault of a fact program that used to answer and now fails. The program is run
// again only when facts are next gathered.
var ErrFactProgram = facts.ErrProgram

// keepFactValues writes only to a vardir that is there already, so that a mere compile leaves none behind.
func (c *Compiler) keepFactValues() {
	if c.options.Noop || !c.hasVardir() {
		return
	}
	if err := c.gatherer.SaveAnswers(); err != nil {
		c.log(call.Warning, "cannot keep the values of fact programs on disk: "+err.Error())
	}
}

func (c *Compiler) hasVardir() bool {
	_, err := os.Stat(c.options.Vardir)
	return err == nil
}

// findFacts gives the node its facts: those of the file if there is one, and otherwise the machine's.
func (c *Compiler) findFacts(ctx context.Context, n *node, ruby *rubyhost.Session) error {
	o := &c.options
	if o.FactsFile != "" {
		given, err := facts.Load(n.config.Files.Machine(), o.FactsFile)
		n.gathered, ruby.Facts = given, given
		n.config.Node.Facts = fixedFacts{given}
		return err
	}
	gathered, err := c.gatherer.Gather(ctx, n.config.Files, facts.Options{
		Certname:          o.Certname,
		Noop:              o.Noop,
		Environment:       n.config.Environment,
		ChosenEnvironment: o.ChosenEnvironment,
		Settings:          o.Settings,
		Release:           c.release(),
		Warn:              func(message string) { c.log(call.Warning, message) },
	})
	if err != nil {
		return err
	}
	n.gathered, n.faults = gathered.Facts, c.gatherer.Faults()
	n.config.Node.Facts = ruby.CustomFacts(gathered)
	return nil
}

type fixedFacts struct{ facts *value.Hash }

func (f fixedFacts) All() (*value.Hash, error) { return f.facts, nil }

func (f fixedFacts) Get(name string) (value.Value, bool, error) {
	v, found := f.facts.Get(value.String(name))
	return v, found, nil
}

// A FactQuery picks facts to show.
type FactQuery struct {
	// Names may be dotted, as in os.release.major. None means every fact.
	Names []string
	// Custom adds the modules' custom facts to "every fact". One that is named runs in any case.
	Custom bool
	// ValueOnly gives the value of the first name, in place of a hash of names and values.
	ValueOnly bool
}

// Facts gives undef for a name that is not a fact.
func (c *Compiler) Facts(ctx context.Context, q FactQuery) (Data, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	ctx, cancel := context.WithTimeoutCause(ctx, timeLimit, errOutOfTime)
	defer cancel()
	n, err := c.open(ctx, source.NewReader(c.cache), nil, c.options.Environment)
	if err != nil {
		return Data{}, err
	}
	for _, fault := range n.faults {
		c.log(call.Warning, fault.Error())
	}
	if len(q.Names) == 0 && !q.Custom {
		return Data{n.gathered}, nil
	}
	if len(q.Names) == 0 {
		all, err := n.config.Node.Facts.All()
		return Data{all}, err
	}
	picked := value.NewHash(len(q.Names))
	for _, name := range q.Names {
		v, err := dottedFact(n.config.Node.Facts, name)
		if err != nil || q.ValueOnly {
			return Data{v}, err
		}
		picked.Set(value.String(name), v)
	}
	return Data{picked}, nil
}

func dottedFact(known eval.Facts, name string) (value.Value, error) {
	// A legacy name such as ipaddress_eth0.7 has a dot of its own.
	v, found, err := known.Get(name)
	root, _, dotted := strings.Cut(name, ".")
	if found || err != nil || !dotted {
		return v, err
	}
	if v, _, err = known.Get(root); err != nil {
		return nil, err
	}
	v, _, err = hiera.Dig(value.HashFrom(value.String(root), v), name)
	return v, err
}
