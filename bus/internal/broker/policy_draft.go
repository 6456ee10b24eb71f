package broker

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tautcm/taut/bus/internal/link"
	"github.com/tautcm/taut/bus/internal/pki"
	"github.com/tautcm/taut/bus/internal/record"
)

// A Survey is what a broker's records say of the nodes, from which a policy can be drafted. The zero
// Survey has found none.
type Survey struct {
	// nodes are by certname.
	nodes map[string]surveyed
	// unknownImports is set if some imports have no environment.
	unknownImports bool
}

type surveyed struct {
	// environment is empty if it is not known.
	environment string
	types       []string
}

// Read adds the nodes that a broker knows, apart from the retired. It reads no exports.
func (s *Survey) Read(ctx context.Context, conn *link.Conn) error {
	homes, err := conn.Read(ctx, record.Homes)
	if err != nil {
		return err
	}
	if conn.Confined() {
		return errors.New("the broker's policy hides some nodes or types from this identity, so a draft would lack them; use an admin's")
	}
	var keys []record.Key
	for _, typeToken := range []record.Token{record.NoopType, record.StatusType} {
		more, err := conn.Keys(ctx, record.Key{Writer: record.ByNode, Environment: record.Any, Type: typeToken, Node: record.Any})
		if err != nil {
			return err
		}
		keys = append(keys, more...)
	}
	// A list of imports that is missing or corrupt names no nodes.
	imports, _ := record.Decode[record.Imports](homes[record.ImportsKey].Payload)
	s.nodes = map[string]surveyed{}
	for _, key := range slices.Concat(keys, imports.Records) {
		s.addHomeless(key)
	}
	for key, message := range homes {
		if key == record.HomeKey(key.Node) && len(message.Payload) > 0 {
			s.addHome(key.Node.Text(), message.Payload)
		}
	}
	return nil
}

// addHomeless notes a record of a node that may have no home: it is under noop, has never compiled, or is
// still imported.
func (s *Survey) addHomeless(key record.Key) {
	name := key.Node.Text()
	if key.Writer == record.ByAdmin {
		name = strings.ToLower(name)
	}
	node := s.nodes[name]
	if key.Environment == record.Unknown {
		s.unknownImports = true
	} else {
		node.environment = key.Environment.Text()
	}
	if key.Type.IsName() {
		node.types = append(node.types, key.Type.Text())
	}
	s.nodes[name] = node
}

func (s *Survey) addHome(name string, payload []byte) {
	switch home, err := record.DecodeHome(payload); {
	case err != nil || home.Barred: // a draft must not grant the environment that the node was refused
		s.nodes[name] = surveyed{}
	case home.State == record.Retired:
		delete(s.nodes, name)
	case home.State == record.Active:
		s.nodes[name] = surveyed{home.Environment, slices.Concat(home.Types, home.Unpublished)}
	}
}

// Count is the number of nodes that were found.
func (s *Survey) Count() int { return len(s.nodes) }

const draftHeading = `# What each certificate may do on the bus. A name that is not here cannot connect.
# Admins may import, retire and pause, and read everything.
version: 1
admins: [%s]

`

const starterNodes = `# Add your nodes. Names are shell patterns, and the first entry that matches counts.
nodes:
#  - names: ["*.prod.example.com"]
#    publish: [production]
#    read: [production]
#    publish_types: [haproxy::balancermember, sshkey]   # without this line, every type
#    read_types: [sshkey]                               # likewise
`

const surveyedNodes = `# Each node may publish the types that it does now, and read its own environment. The environment
# is the node's own word, so check it. Give each collector the list in its read as --collect-from.
# One that collects from other environments needs those in both.
`

// Draft gives a policy that holds each node to what it does now, or a starter if there are none.
func (s *Survey) Draft(admin string) string {
	var text strings.Builder
	fmt.Fprintf(&text, draftHeading, quoteWord(escapePattern(strings.ToLower(admin))))
	if len(s.nodes) == 0 {
		return text.String() + starterNodes
	}
	text.WriteString(surveyedNodes)
	if s.unknownImports {
		text.WriteString("# Some imports have no environment. Take unknown from the nodes that should not see those.\n")
	}
	text.WriteString("nodes:\n")

	// Nodes with the same rights share an entry.
	namesByRights := map[string][]string{}
	var omissions []string
	for _, name := range slices.Sorted(maps.Keys(s.nodes)) {
		if err := s.nodes[name].check(name); err != nil {
			omissions = append(omissions, fmt.Sprintf("# %q is left out: %v.\n", name, err))
			continue
		}
		rights := s.rights(s.nodes[name])
		namesByRights[rights] = append(namesByRights[rights], name)
	}
	for _, rights := range slices.Sorted(maps.Keys(namesByRights)) {
		text.WriteString("  - names:\n")
		for _, name := range namesByRights[rights] {
			fmt.Fprintf(&text, "      - %s\n", quoteWord(escapePattern(name)))
		}
		text.WriteString(rights)
	}
	return text.String() + strings.Join(omissions, "")
}

// check keeps what a node has said of itself from widening the policy, or from breaking it.
func (n surveyed) check(name string) error {
	switch {
	case n.environment == "":
		return errors.New("its environment is not known, or is one that it was refused")
	case !isOneEnvironment(n.environment):
		return fmt.Errorf("%q is not an environment's name", n.environment)
	}
	return pki.CheckCase(name)
}

func (s *Survey) rights(node surveyed) string {
	environment := quoteWord(strings.ToLower(node.environment))
	readable := environment
	if s.unknownImports {
		readable += ", " + record.UnknownName
	}
	var types []string
	for _, name := range node.types {
		if typeName.MatchString(name) {
			types = append(types, quoteWord(record.Type(name).Text()))
		}
	}
	slices.Sort(types)
	return fmt.Sprintf("    publish: [%s]\n    read: [%s]\n    publish_types: [%s]\n", environment, readable, strings.Join(slices.Compact(types), ", "))
}

var (
	escapePattern = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace
	plainWord     = regexp.MustCompile(`^[a-z](::|[a-z0-9_.-])*[a-z0-9]$`)
)

// quoteWord gives a word as YAML, in quotes only if it may need them.
func quoteWord(word string) string {
	if plainWord.MatchString(word) && word != "null" {
		return word
	}
	return strconv.Quote(word)
}
