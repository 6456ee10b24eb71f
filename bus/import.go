package bus

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tautcm/taut/bus/internal/link"
	"github.com/tautcm/taut/bus/internal/record"
	"github.com/tautcm/taut/graph"
)

// An Import is the exports of nodes that Puppet still manages, checked and ready to be stored.
type Import struct {
	sets map[record.Key]importedSet
	// NotExported counts the entries that were left out because they are not exports.
	NotExported int
}

type importedSet struct {
	environment string
	resources   []*graph.Resource
	payload     []byte
}

// ReadImport reads the JSON array that PuppetDB's resources query returns.
func ReadImport(r io.Reader) (*Import, error) {
	limited := &io.LimitedReader{R: r, N: graph.MaxCatalogBytes + 1}
	input := bufio.NewReader(limited)
	if first, _, err := input.ReadRune(); err == nil && first != '\ufeff' {
		_ = input.UnreadRune() // cannot fail after ReadRune
	}
	value, err := graph.ReadValue(input)
	if limited.N == 0 {
		return nil, errors.New("it is larger than the limit of 1 GB")
	}
	if err != nil {
		return nil, fmt.Errorf("it is not valid JSON: %w", err)
	}
	entries, isArray := value.(graph.Array)
	if !isArray {
		return nil, errors.New(`it is not a JSON array; make it with: puppet query 'resources { exported = true }'`)
	}
	imported := &Import{sets: map[record.Key]importedSet{}}
	for i, entry := range entries {
		if err := imported.add(entry); err != nil {
			return nil, fmt.Errorf("entry %d: %w", i+1, err)
		}
	}
	for key, set := range imported.sets {
		if err := set.encode(); err != nil {
			return nil, setError(key, err)
		}
		imported.sets[key] = set
	}
	return imported, nil
}

func setError(key record.Key, err error) error {
	return fmt.Errorf("the set of %s exports of node %q: %w", graph.Capitalize(key.Type.Text()), key.Node.Text(), err)
}

func (i *Import) add(entry graph.Value) error {
	resource, err := graph.ResourceFromValue(entry)
	if err != nil {
		return err
	}
	object, _ := entry.(graph.Hash)
	certname, _ := object.Get("certname").(graph.String)
	environment, isText := object.Get("environment").(graph.String)
	_, hasExported := object.Get("exported").(graph.Bool)
	switch {
	case certname == "":
		return fmt.Errorf(`%s has no "certname"`, resource.Ref)
	case !isText && object.Get("environment") != nil:
		return fmt.Errorf(`the "environment" of %s is neither text nor null`, resource.Ref)
	case !hasExported:
		return fmt.Errorf(`%s needs "exported", true or false; include that field in the query`, resource.Ref)
	case !resource.Exported:
		i.NotExported++
		return nil
	}
	if err := checkExport(resource.Ref, object.Get("tags")); err != nil {
		return err
	}
	for n, tag := range resource.Tags {
		resource.Tags[n] = strings.ToLower(tag)
	}
	key := record.Key{
		Writer: record.ByAdmin, Environment: record.Environment(string(environment)),
		Type: record.Type(resource.Ref.Type), Node: record.Name(string(certname)).Folded(),
	}
	i.sets[key] = importedSet{environment: string(environment), resources: append(i.sets[key].resources, resource)}
	return nil
}

var typeNamePattern = regexp.MustCompile(`^[A-Z]\w*(::[A-Z]\w*)*$`)

// checkExport refuses what no collector could use. Any text is a tag: Puppet itself makes "-b" out of "a::-b".
func checkExport(ref graph.Ref, tags graph.Value) error {
	list, isArray := tags.(graph.Array)
	isNotText := func(tag graph.Value) bool { _, isText := tag.(graph.String); return !isText }
	_, isOneTag := tags.(graph.String)
	switch {
	case !typeNamePattern.MatchString(ref.Type):
		return fmt.Errorf("%q is not the name of a resource type", ref.Type)
	case ref.Type == "Class":
		return fmt.Errorf("%s is a class, and classes cannot be exported", ref)
	case ref.Title == "":
		return fmt.Errorf(`%s has an empty "title"`, ref)
	case tags != nil && !isOneTag && !isArray || slices.ContainsFunc(list, isNotText):
		return fmt.Errorf(`the "tags" of %s are not a list of text`, ref)
	}
	return nil
}

// encode sorts, since PuppetDB answers in any order and a repeated import should change nothing.
func (s *importedSet) encode() (err error) {
	slices.SortFunc(s.resources, func(a, b *graph.Resource) int { return cmp.Compare(a.Ref.Title, b.Ref.Title) })
	for i, r := range s.resources {
		if i > 0 && r.Ref == s.resources[i-1].Ref {
			return fmt.Errorf("%s is listed twice", r.Ref)
		}
		slices.Sort(r.Tags)
		r.Tags = slices.Compact(r.Tags)
	}
	s.payload, err = record.EncodeExports(s.environment, s.resources)
	return err
}

// An ImportReport counts what an import did. A record is one node's exports of one type.
type ImportReport struct {
	Resources, Nodes              int
	Written, Unchanged, Withdrawn int
	// Migrated nodes publish for themselves. They and the Retired are left as they are.
	Migrated, Retired []string
}

// Import makes the imported records on the bus exactly those given. They are kept apart from the
// nodes' own, and count only until a node publishes for itself. Retired nodes stay so unless revive is set.
func (a *Admin) Import(ctx context.Context, imported *Import, revive bool) (report ImportReport, err error) {
	err = retryConflicts(func() error {
		report, err = a.tryImport(ctx, imported, revive)
		return err
	})
	return report, a.asAdmin("import", err)
}

func (a *Admin) tryImport(ctx context.Context, imported *Import, revive bool) (report ImportReport, err error) {
	homes, err := a.conn.Read(ctx, record.Homes)
	if err != nil {
		return report, err
	}
	stored, err := a.conn.Read(ctx, record.Key{Writer: record.ByAdmin, Environment: record.Any, Type: record.Any, Node: record.Any})
	if err != nil {
		return report, err
	}
	maps.DeleteFunc(stored, func(key record.Key, _ link.Message) bool {
		return key.Environment == record.Public && key != record.ImportsKey
	})
	imported = imported.spelledAs(stored)
	retired := retiredSpellings(homes)
	keys := imported.choose(selfPublishers(homes), retired, revive, &report)
	for _, key := range keys {
		if err := a.conn.CheckSize(imported.sets[key].payload); err != nil {
			return report, setError(key, err)
		}
	}

	w := writer{conn: a.conn, stored: stored}
	for _, message := range stored {
		if message.Key != record.ImportsKey && len(message.Payload) > 0 {
			report.Withdrawn++
		}
	}
	for _, key := range keys {
		before := stored[key]
		if err := w.put(ctx, key, imported.sets[key].payload); err != nil {
			return report, err
		}
		if len(before.Payload) > 0 {
			report.Withdrawn--
		}
		if stored[key].Sequence != before.Sequence {
			report.Written++
		}
	}
	report.Unchanged = len(keys) - report.Written
	if err := w.writeBody(ctx, record.ImportsKey, record.Imports{Records: keys, Confirms: w.found(keys)}); err != nil {
		return report, err
	}
	for _, key := range keys {
		for _, node := range retired[key.Node.Folded()] {
			if err := (&writer{conn: a.conn, stored: homes}).putBody(ctx, record.HomeKey(node), record.Home{State: record.Imported}); err != nil {
				return report, err
			}
		}
	}
	return report, w.clearOthers(ctx, append(keys, record.ImportsKey))
}

// spelledAs keeps a node on the subjects that an earlier import gave it, if those have capitals.
func (i *Import) spelledAs(stored map[record.Key]link.Message) *Import {
	spellings := map[record.Token]record.Token{}
	for key, message := range stored {
		if folded := key.Node.Folded(); key.Node.IsName() && len(message.Payload) > 0 {
			spellings[folded] = max(spellings[folded], key.Node) // of several, always the same
		}
	}
	spelled := &Import{sets: map[record.Key]importedSet{}}
	for key, set := range i.sets {
		key.Node = cmp.Or(spellings[key.Node], key.Node)
		spelled.sets[key] = set
	}
	return spelled
}

// retiredSpellings lists the retired nodes by folded name.
func retiredSpellings(homes map[record.Key]link.Message) map[record.Token][]record.Token {
	retired := map[record.Token][]record.Token{}
	for key := range homes {
		if isHome(key) && isRetired(homes, key.Node) {
			retired[key.Node.Folded()] = append(retired[key.Node.Folded()], key.Node)
		}
	}
	return retired
}

// choose lists the records to store, in order, and counts them in the report.
func (i *Import) choose(
	publishing map[record.Token]bool, retiredAs map[record.Token][]record.Token, revive bool, report *ImportReport,
) (keys []record.Key) {
	nodes, migrated, retired := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for key, set := range i.sets {
		switch name := key.Node.Text(); {
		case publishing[key.Node.Folded()]:
			migrated[name] = true
		case retiredAs[key.Node.Folded()] != nil && !revive:
			retired[name] = true
		default:
			keys, nodes[name] = append(keys, key), true
			report.Resources += len(set.resources)
		}
	}
	report.Nodes, report.Migrated, report.Retired = len(nodes), sortedKeys(migrated), sortedKeys(retired)
	slices.SortFunc(keys, func(a, b record.Key) int { return cmp.Compare(a.String(), b.String()) })
	return keys
}
