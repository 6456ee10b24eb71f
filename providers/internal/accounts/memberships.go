package accounts

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// GroupIDs lists the groups that a process of the user's gets, its own group first. A gid may have no name,
// and its group need not list the user: large directories leave members out.
func GroupIDs(ctx context.Context, user User) ([]int, error) {
	file, err := group.local()
	if err != nil {
		return nil, err
	}
	var others []int
	for _, found := range listing(file.rows, user.Name) {
		others = append(others, found.GID)
	}
	if file.includes || directoryMayList(user.Name) {
		answered, known, err := initgroups(ctx, user.Name)
		if err != nil {
			return nil, err
		}
		if known {
			others = answered
		}
	}
	others = slices.DeleteFunc(others, func(gid int) bool { return gid == user.GID })
	return append([]int{user.GID}, others...), nil
}

// Memberships lists the groups that name a user as a member.
func Memberships(ctx context.Context, name string) ([]Group, error) {
	file, err := group.local()
	if err != nil {
		return nil, err
	}
	groups := listing(file.rows, name)
	if !file.includes && !directoryMayList(name) {
		return groups, nil
	}
	// Directories often refuse to enumerate, but do answer this.
	gids, _, err := initgroups(ctx, name)
	if err != nil {
		return nil, err
	}
	var unlisted []string
	for _, gid := range gids {
		if !slices.ContainsFunc(groups, func(g Group) bool { return g.GID == gid }) {
			unlisted = append(unlisted, strconv.Itoa(gid))
		}
	}
	if len(unlisted) == 0 {
		return groups, nil
	}
	// The file may have these too. The name service knows whether a directory adds members to its entry.
	answer, err := getent(ctx, group.title, unlisted...)
	if err != nil {
		return nil, fmt.Errorf("looking up the groups of %s: %w", name, err)
	}
	return append(groups, listing(group.parse(answer).rows, name)...), nil
}

// listing picks the groups that have a member.
func listing(rows [][]string, member string) []Group {
	var groups []Group
	for _, row := range rows {
		if strings.Contains(row[3], member) && slices.Contains(toGroup(row).Members, member) {
			groups = append(groups, toGroup(row))
		}
	}
	return groups
}

// initgroups asks the name service for a user's groups. There is no answer on a machine with no getent.
func initgroups(ctx context.Context, name string) (gids []int, answered bool, err error) {
	answer, err := getent(ctx, "initgroups", name)
	if err != nil {
		return nil, false, fmt.Errorf("listing the groups of %s: %w", name, err)
	}
	for _, text := range strings.Fields(strings.TrimPrefix(answer, name)) {
		if gid, isNumber := Number(text); isNumber {
			gids = append(gids, gid)
		}
	}
	return gids, answer != "", nil
}

// directoryMayList reports whether any source but the file could have a user in a group. Debian lists systemd
// by default, and asking it would cost a process for each user of /etc/passwd, so it counts only if it has records.
func directoryMayList(name string) bool {
	sources := sourcesOf("initgroups")
	if slices.ContainsFunc(sources, func(source string) bool { return isDirectory(source) && source != "systemd" }) {
		return true
	}
	if !slices.Contains(sources, "systemd") {
		return false
	}
	isLocal, _ := IsLocal(UserKind, name)
	return !isLocal || hasUserdb()
}
