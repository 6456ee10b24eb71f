package classify

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/hiera"
	"github.com/tautcm/taut/lang/internal/value"
)

// A Scope is a top scope that has the facts and no more.
type Scope interface {
	call.Context
	hiera.FactReader
}

// FromData binds the variables of the hierarchy, then reads the keys classes and environment.
func FromData(ctx Scope, data *hiera.Hiera) (*Node, error) {
	places, err := data.Places(ctx)
	if err != nil {
		return nil, err
	}
	c := &classifier{ctx: ctx, data: data}
	for _, p := range places {
		c.levels = append(c.levels, c.survey(p))
	}
	all := c.levels
	defer data.EndClassifying()
	exclusions, err := c.excludeLowerDirectories()
	if err != nil {
		return nil, err
	}
	node := &Node{Classes: value.NewHash(0), Warnings: c.overruledFiles(all, exclusions)}
	if node.Bindings, err = c.bind(); err != nil {
		return nil, err
	}
	var story strings.Builder
	for _, e := range exclusions {
		fmt.Fprintf(&story, "  %s takes no part, since %s names this node\n", e.directory, e.because)
	}
	for _, b := range node.Bindings {
		fmt.Fprintf(&story, "  %s\n", b)
	}
	node.Unbound = unbound(c.free, node.Bindings)
	for _, name := range node.Unbound {
		fmt.Fprintf(&story, "  %s is not bound\n", name)
	}
	if err := c.readClassesAndEnvironment(node, &story); err != nil {
		return nil, err
	}
	node.Story = "Classified by data\n" + story.String()
	return node, nil
}

type classifier struct {
	ctx    Scope
	data   *hiera.Hiera
	levels []level  // those that take part
	free   []string // the variables to bind, in order of first use
}

type level struct {
	hiera.Place
	free      []string
	namesNode bool
}

var (
	plainVariable = regexp.MustCompile(`\A[a-z_]\w*\z`)
	withoutQuotes = strings.NewReplacer(`"`, "", "'", "")
	// The compile sets these itself, some of them only inside a class.
	builtIn = []string{
		"facts", "trusted", "server_facts", "environment", "module_name", "caller_module_name", "title", "name",
		"calling_class", "calling_class_path", "calling_module",
	}
	nodeNames = []string{
		"hostname", "fqdn", "clientcert", "networking.hostname", "networking.fqdn", "trusted.certname", "trusted.hostname",
	}
)

func (c *classifier) survey(p hiera.Place) level {
	l := level{Place: p}
	for _, expression := range p.Reads {
		if slices.Contains(nodeNames, strings.TrimPrefix(withoutQuotes.Replace(expression), "facts.")) {
			l.namesNode = true
			continue
		}
		name, _, _ := strings.Cut(expression, ".")
		if !plainVariable.MatchString(name) || slices.Contains(builtIn, name) {
			continue
		}
		if _, isFact := c.ctx.Variable("::" + name); isFact {
			continue
		}
		if l.free = append(l.free, name); !slices.Contains(c.free, name) {
			c.free = append(c.free, name)
		}
	}
	return l
}

func (c *classifier) readClassesAndEnvironment(node *Node, story *strings.Builder) error {
	for _, l := range c.levels {
		hits, err := c.read(l, node.Bindings, "classes")
		if err != nil {
			return err
		}
		for _, hit := range hits {
			if err := node.addClasses(hit.Value); err != nil {
				return fmt.Errorf("%s: %w", hit.File, err)
			}
			fmt.Fprintf(story, "  classes %s, from %s\n", value.Describe(hit.Value), hit.File)
		}
		if node.Environment != "" {
			continue
		}
		if hits, err = c.read(l, node.Bindings, "environment"); err != nil {
			return err
		}
		if len(hits) > 0 {
			if err := node.setEnvironment(hits[0].Value); err != nil {
				return fmt.Errorf("%s: %w", hits[0].File, err)
			}
			fmt.Fprintf(story, "  environment %s, from %s\n", value.Describe(hits[0].Value), hits[0].File)
		}
	}
	return nil
}

// read finds nothing in a level that has a variable with no binding.
func (c *classifier) read(l level, bindings []Binding, key string) ([]hiera.Hit, error) {
	if len(unbound(l.free, bindings)) > 0 {
		return nil, nil
	}
	return l.Read(c.scope(bindings), key)
}

// scope shows the bindings as variables. Of two for one name, the first counts.
func (c *classifier) scope(bindings []Binding) call.Context {
	origins := map[string]string{}
	for _, b := range slices.Backward(bindings) {
		origins[b.Name] = b.File
	}
	c.data.Confine(origins)
	return boundScope{c.ctx, bindings}
}

type boundScope struct {
	Scope
	bindings []Binding
}

func (s boundScope) Variable(name string) (value.Value, bool) {
	for _, b := range s.bindings {
		if b.Name == strings.TrimPrefix(name, "::") {
			return b.Value, true
		}
	}
	return s.Scope.Variable(name)
}
