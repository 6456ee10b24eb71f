package resources

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/accounts"
	"github.com/tautcm/taut/providers/internal/entries"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/resource"
)

// An accountPurge removes users or groups, each as if it were declared absent.
type accountPurge struct {
	kit.Watches
	typeName string
	provider kit.Provider
	declared map[string]bool
	sparedUsers
}

type sparedUsers struct {
	// systemUsers is "true" for the machine's system range, "false", or the highest uid to spare.
	systemUsers string
	sparedUIDs  []int
}

func purgeAccounts(settings kit.Settings, site *kit.Site, spared sparedUsers, typeName string, provider kit.Provider) resource.Unit {
	p := &accountPurge{
		Watches:  kit.Watches{accounts.Watch(settings.Files, accounts.Kind(typeName), "")},
		typeName: typeName, provider: provider, declared: entries.Names(site, typeName), sparedUsers: spared,
	}
	return resource.Unit{Resource: p, Context: entries.Digest(p.declared)}
}

func readSparedUsers(params graph.Params) (sparedUsers, error) {
	p := sparedUsers{systemUsers: "true"}
	if params.Has("unless_system_user") {
		p.systemUsers = kit.Line(params.Text("unless_system_user"))
	}
	if _, isNumber := accounts.Number(p.systemUsers); !isNumber && p.systemUsers != "true" && p.systemUsers != "false" {
		return p, fmt.Errorf("unless_system_user must be true, false or a uid, not %q", p.systemUsers)
	}
	for _, text := range params.Texts("unless_uid") {
		uid, err := strconv.ParseInt(strings.TrimSpace(text), 0, 64)
		if err != nil {
			return p, fmt.Errorf("unless_uid takes numbers, not %q; range() makes a list of them", text)
		}
		p.sparedUIDs = append(p.sparedUIDs, int(uid))
	}
	return p, nil
}

func (p *accountPurge) Check(ctx context.Context, _ resource.Scope) (changes []resource.Change, err error) {
	names, err := p.candidates(ctx)
	for _, name := range names {
		if !p.declared[name] {
			changes = append(changes, entries.Purged(p.typeName, name))
		}
	}
	return changes, err
}

func (p *accountPurge) candidates(ctx context.Context) (names []string, err error) {
	if p.typeName == "Group" {
		groups, err := accounts.Groups(ctx, false)
		for _, group := range groups {
			names = append(names, group.Name)
		}
		return names, err
	}
	users, err := accounts.Users(ctx, false)
	highest, protects := p.highestSystemUID()
	for _, user := range users {
		system := user.UID <= highest || slices.Contains([]string{"root", "nobody", "bin", "noaccess", "daemon", "sys"}, user.Name)
		if (!protects || !system) && !slices.Contains(p.sparedUIDs, user.UID) {
			names = append(names, user.Name)
		}
	}
	return names, err
}

// The second group is anything after the number other than a comment, even a space or a carriage return.
var uidMin = regexp.MustCompile(`(?m)^[ \t]*UID_MIN[ \t]+(\d+)(?:[ \t]*#.*|(.*))$`)

// defaultHighestSystemUID is Puppet's, for a machine whose /etc/login.defs does not say.
const defaultHighestSystemUID = 499

func (p *accountPurge) highestSystemUID() (uid int, protects bool) {
	if p.systemUsers != "true" {
		return accounts.Number(p.systemUsers)
	}
	definitions, _ := os.ReadFile("/etc/login.defs")
	match := uidMin.FindSubmatch(definitions)
	if match == nil {
		return defaultHighestSystemUID, true
	}
	first, _ := strconv.Atoi(string(match[1]))
	if len(match[2]) > 0 {
		// Puppet passes over such a line, and useradd does not. What either would spare is spared.
		return max(first-1, defaultHighestSystemUID), true
	}
	return first - 1, true
}

func (p *accountPurge) Apply(ctx context.Context, changes []resource.Change) (made []resource.Change, err error) {
	for _, change := range changes {
		if failure := p.remove(ctx, change.Subject); failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", change.Subject, failure))
		} else {
			made = append(made, change)
		}
	}
	return made, err
}

func (p *accountPurge) remove(ctx context.Context, subject string) error {
	ref, err := graph.ParseRef(subject)
	if err != nil {
		return err
	}
	// The tools would fail too, but only after running the site's hooks, and the daemon would try again and again.
	if local, err := accounts.IsLocal(accounts.Kind(p.typeName), ref.Title); err != nil {
		return err
	} else if !local {
		return errors.New("it belongs to a directory service, and cannot be removed from this machine")
	}
	absent := []*graph.Resource{{Ref: ref, Params: graph.Params{{Name: "ensure", Value: graph.String(entries.Absent)}}}}
	index, err := graph.NewIndex(&graph.Catalog{Resources: absent})
	if err != nil {
		return err
	}
	prepared := p.provider.Prepare(ctx, &kit.Site{Index: index}, absent)[0]
	if prepared.Err != nil {
		return prepared.Err
	}
	changes, err := prepared.Unit.Resource.Check(ctx, resource.Everything)
	if err == nil && len(changes) > 0 {
		_, err = prepared.Unit.Resource.Apply(ctx, changes)
	}
	return err
}
