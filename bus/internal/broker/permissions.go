package broker

import (
	"fmt"
	"slices"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/tautcm/taut/bus/internal/pki"
	"github.com/tautcm/taut/bus/internal/record"
)

// permissions gives what the holder of a certificate may do, or why it may not connect.
func (p *policy) permissions(name string) (*server.Permissions, error) {
	if err := pki.CheckCase(name); err != nil {
		return nil, err
	}
	e, listed := p.entry(name)
	switch {
	case name != "" && matchesAny(p.Admins, name):
		return adminPermissions(record.Name(name)), nil
	case name != "" && listed:
		return e.permissions(record.Name(name)), nil
	}
	return nil, fmt.Errorf("the policy does not list %q; add it to an entry's names", name)
}

// hostPermissions are for the daemon in which the broker runs. It is never an admin. With no entry it may
// use every environment, since it holds the store in any case.
func (p *policy) hostPermissions(name string) *server.Permissions {
	e, listed := p.entry(name)
	if !listed {
		e = entry{Publish: []string{every}, Read: []string{every}}
	}
	return e.permissions(record.Name(name))
}

const (
	readPrefix = record.API + "CONSUMER.CREATE." + record.Stream + ".*."
	getPrefix  = record.API + "DIRECT.GET." + record.Stream + "."
)

// readSubject is the right to make a consumer. The server holds the consumer's filter to the one in the subject.
func readSubject(filter record.Key) string { return readPrefix + filter.String() }

func getSubject(filter record.Key) string { return getPrefix + filter.String() }

// commonSubjects are those to which every client may publish.
func commonSubjects(node record.Token) []string {
	return []string{
		record.API + "STREAM.INFO." + record.Stream,
		record.Pull + record.Stream + ".*",
		record.API + "CONSUMER.DELETE." + record.Stream + ".*",
		getSubject(record.ReloadsKey),
		record.HomesSubject,
		record.NudgeRequestSubject(record.Any),
		record.ProbeSubject(node),
		record.ClockSubject,
	}
}

// adminPermissions takes the admin's own name, or Any where no certificate gives one.
func adminPermissions(node record.Token) *server.Permissions {
	readsAll := entry{Read: []string{every}}
	allowed := slices.Concat(commonSubjects(node), readsAll.readSubjects(node), readsAll.pauseSubjects(node))
	return &server.Permissions{Publish: &server.SubjectPermission{Allow: append(allowed, record.NoticeSubject, everyRecord.String())}}
}

func (e entry) permissions(node record.Token) *server.Permissions {
	return &server.Permissions{
		Publish: &server.SubjectPermission{Allow: slices.Concat(commonSubjects(node), e.writeSubjects(node), e.readSubjects(node), e.pauseSubjects(node))},
		Subscribe: &server.SubjectPermission{Allow: []string{
			record.InboxPrefix(node) + ".>", record.NudgeSubject(node), record.ProbeSubject(node), record.NoticeSubject,
		}},
	}
}

func (e entry) writeSubjects(node record.Token) []string {
	// A node that may publish nowhere still needs its home, to leave the pools that it was in.
	subjects := []string{record.HomeKey(node).String(), record.ClaimKey(node).String()}
	for _, environment := range environmentTokens(e.Publish) {
		for _, typeToken := range typeTokens(e.PublishTypes) {
			subjects = append(subjects, record.Key{Writer: record.ByNode, Environment: environment, Type: typeToken, Node: node}.String())
		}
	}
	return subjects
}

func (e entry) readSubjects(node record.Token) []string {
	subjects := []string{readSubject(record.OwnKeys(node))}
	if slices.Contains(e.Read, every) {
		subjects = append(subjects, record.NudgeSubject(record.Any))
	}
	environments := environmentTokens(e.Read)
	if slices.Contains(environments, record.Environment(record.UnknownName)) {
		environments = append(environments, record.Unknown)
	}
	for _, environment := range environments {
		for _, typeToken := range typeTokens(e.ReadTypes) {
			subjects = append(subjects, readSubject(record.Key{Writer: record.Any, Environment: environment, Type: typeToken, Node: record.Any}))
		}
	}
	return subjects
}

// pauseSubjects are for the pauses of the fleet, of the node, and of the environments that it may publish in or read.
func (e entry) pauseSubjects(node record.Token) []string {
	environments := slices.Concat(e.Publish, e.Read)
	if slices.Contains(environments, every) {
		return []string{getSubject(record.Pauses)}
	}
	subjects := []string{getSubject(record.PauseKey("")), getSubject(record.NodePauseKey(node.Text()))}
	slices.Sort(environments)
	for _, environment := range slices.Compact(environments) {
		subjects = append(subjects, getSubject(record.PauseKey(environment)))
	}
	return subjects
}

func environmentTokens(names []string) (tokens []record.Token) {
	if slices.Contains(names, every) {
		return []record.Token{record.Any}
	}
	for _, name := range names {
		tokens = append(tokens, record.Environment(name))
	}
	return tokens
}

// typeTokens always includes the nodes' status, which heartbeats and taut::nodes need.
func typeTokens(names []string) []record.Token {
	if names == nil || slices.Contains(names, every) {
		return []record.Token{record.Any}
	}
	tokens := []record.Token{record.StatusType, record.NoopType}
	for _, name := range names {
		tokens = append(tokens, record.Type(name))
	}
	return tokens
}

// checkHome refuses a home that lists records which are not stored, in an environment where its node may not
// publish. No subject shows that, and collectors there would wait for the records. It passes any other write.
func (g *gate) checkHome(key record.Key, payload []byte, stored usage) error {
	applied, name := g.rules.Load(), key.Node.Text()
	if applied == nil || key != record.HomeKey(key.Node) || matchesAny(applied.policy.Admins, name) {
		return nil
	}
	e, listed := applied.policy.entry(name)
	home, _ := record.DecodeHome(payload) // readers wait for nothing that a corrupt one lists
	isHomes := func(allowed record.Token) bool { return allowed.Matches(record.Environment(home.Environment)) }
	isMissing := func(key record.Key) bool { return stored[key].size == 0 }
	if !listed || !slices.ContainsFunc(home.Keys(key.Node), isMissing) || slices.ContainsFunc(environmentTokens(e.Publish), isHomes) {
		return nil
	}
	return fmt.Errorf("the broker's policy does not let %s publish in environment %s", name, home.Environment)
}
