package broker

import (
	"errors"
	"slices"
	"strings"

	"github.com/tautcm/taut/bus/internal/record"
)

var errNotAdmitted = errors.New("the connection's rights have changed")

// everyRecord is the filter that matches all records.
var everyRecord = record.Key{Writer: record.Any, Environment: record.Any, Type: record.Any, Node: record.Any}

// A sight is what one connection may know of the others.
//
// It is taken from the permissions with which the connection was let in, and not from the policy, which may
// have been edited since. So the homes that a node is shown always fit the records that it can read.
type sight struct {
	// self is the node's folded name.
	self record.Token
	// reads are the filters for which it may have a consumer, apart from that of its own records.
	reads []record.Key
	// gets are those by which it may get an admin's public records.
	gets []record.Key
}

// sightOf is for a client of this member.
func (g *gate) sightOf(who asker) (sight, error) {
	if !g.config.secure() || who.isOwner {
		return sight{reads: []record.Key{everyRecord}}, nil
	}
	g.mu.Lock()
	admitted, isAdmitted := g.admitted[who.connection]
	g.mu.Unlock()
	if !isAdmitted {
		return sight{}, errNotAdmitted
	}
	s := sight{self: record.Name(admitted.name)}
	for _, subject := range admitted.permissions.Publish.Allow {
		if filter, isRead := filterAfter(readPrefix, subject); isRead && filter.Node == record.Any {
			s.reads = append(s.reads, filter)
		}
		if filter, isGet := filterAfter(getPrefix, subject); isGet {
			s.gets = append(s.gets, filter)
		}
	}
	return s, nil
}

func filterAfter(prefix, subject string) (record.Key, bool) {
	rest, hasPrefix := strings.CutPrefix(subject, prefix)
	if !hasPrefix {
		return record.Key{}, false
	}
	return record.ParseKey(rest)
}

func anyCovers(filters []record.Key, key record.Key) bool {
	return slices.ContainsFunc(filters, func(filter record.Key) bool { return filter.Covers(key) })
}

func (s sight) isConfined() bool { return !anyCovers(s.reads, everyRecord) }

// mayRead reports whether it may read a record, or all that a filter matches.
func (s sight) mayRead(key record.Key) bool {
	return anyCovers(s.reads, key) || record.OwnKeys(s.self).Covers(key)
}

// mayReadEnvironment goes by the nodes' status, which read_types never takes away. Any stands for all.
func (s sight) mayReadEnvironment(environment record.Token) bool {
	return anyCovers(s.reads, record.Key{Writer: record.Any, Environment: environment, Type: record.StatusType, Node: record.Any})
}

// maySeePause takes the key of a pause record. Permissions cannot tell the pauses of all environments, which
// are for a node that may publish anywhere, from those of all nodes.
func (s sight) maySeePause(key record.Key) bool {
	switch {
	case s.mayReadEnvironment(record.Any):
		return true
	case record.IsNodePause(key):
		return key == record.NodePauseKey(s.self.Text())
	}
	return anyCovers(s.gets, key)
}

// maySeeReload lets a node see the requests of the scopes whose pauses it may see.
func (s sight) maySeeReload(request record.Reload) bool {
	if request.Node != "" {
		return s.maySeePause(record.NodePauseKey(request.Node))
	}
	return s.maySeePause(record.PauseKey(request.Environment))
}

// abridgeHome gives what it may know of a home. Of one that is not in its environments, that is only the state.
func (s sight) abridgeHome(home record.Home) record.Home {
	if home.State != record.Active {
		return record.Home{State: home.State}
	}
	environment := record.Environment(home.Environment)
	if home.Elsewhere || !s.mayReadEnvironment(environment) {
		return record.Home{State: record.Active, Elsewhere: true}
	}
	isHidden := func(name string) bool {
		return !s.mayRead(record.Key{Writer: record.ByNode, Environment: environment, Type: record.Type(name), Node: record.Any})
	}
	abridged := record.Home{
		State: record.Active, Environment: home.Environment, Barred: home.Barred, Confirms: home.Confirms,
		Types:       slices.DeleteFunc(slices.Clone(home.Types), isHidden),
		Unpublished: slices.DeleteFunc(slices.Clone(home.Unpublished), isHidden),
		Changes:     map[record.Token]record.Change{},
	}
	for typeToken, change := range home.Changes {
		if !isHidden(typeToken.Text()) {
			abridged.Changes[typeToken] = change
		}
	}
	return abridged
}

// abridgeImports keeps the imports that it may read, and those in its own name.
func (s sight) abridgeImports(imports record.Imports) record.Imports {
	imports.Records = slices.DeleteFunc(slices.Clone(imports.Records), func(key record.Key) bool {
		return !s.mayRead(key) && key.Node.Folded() != s.self
	})
	return imports
}

// mayPublishInSight reports whether the policy lets a node publish in an environment that a sight may read.
func (g *gate) mayPublishInSight(node record.Token, s sight) bool {
	e, _ := g.rules.Load().policy.entry(node.Text())
	return slices.ContainsFunc(environmentTokens(e.Publish), func(environment record.Token) bool {
		return environment == record.Any && len(s.reads) > 0 || s.mayReadEnvironment(environment)
	})
}
