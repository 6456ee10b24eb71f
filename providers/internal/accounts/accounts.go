// Package accounts looks up users and groups without cgo. It reads the account files itself, again
// whenever they change, and asks getent about the name service's other sources.
package accounts

import (
	"context"
	"errors"
	"strconv"
	"strings"
)

// ErrUnknown is wrapped by the error for an account that does not exist. Any other error means that
// the answer is not known.
var ErrUnknown = errors.New("does not exist")

// A User is one entry of the passwd database.
type User struct {
	Name                 string
	Password             string
	UID, GID             int
	Comment, Home, Shell string
}

// A Group is one entry of the group database.
type Group struct {
	Name    string
	GID     int
	Members []string
}

var (
	passwd = newDatabase("passwd", "user", 7)
	group  = newDatabase("group", "group", 4)
	shadow = newDatabase("shadow", "password of", 9)
)

// A Kind is users or groups. Its values are the names of their resource types.
type Kind string

// The kinds of account.
const (
	UserKind  Kind = "User"
	GroupKind Kind = "Group"
)

func (k Kind) database() *database {
	if k == GroupKind {
		return group
	}
	return passwd
}

// IsLocal reports whether /etc/passwd or /etc/group has an account.
func IsLocal(kind Kind, name string) (bool, error) {
	file, err := kind.database().local()
	return file.byName[name] != nil, err
}

// LookupUser finds a user by name or, if the key is a number, by uid.
func LookupUser(ctx context.Context, key string) (User, error) {
	fields, err := passwd.find(ctx, key)
	return toUser(fields), err
}

// LookupGroup finds a group by name or, if the key is a number, by gid.
func LookupGroup(ctx context.Context, key string) (Group, error) {
	fields, err := group.find(ctx, key)
	return toGroup(fields), err
}

// UserNamed finds a user by name, even one that is all digits.
func UserNamed(ctx context.Context, name string) (User, error) {
	fields, err := passwd.findName(ctx, name)
	return toUser(fields), err
}

// GroupNamed finds a group by name, even one that is all digits.
func GroupNamed(ctx context.Context, name string) (Group, error) {
	fields, err := group.findName(ctx, name)
	return toGroup(fields), err
}

// UID gives the number for a user's name. A number stands for itself, with or without an account.
func UID(ctx context.Context, key string) (int, error) {
	if id, ok := Number(key); ok {
		return id, nil
	}
	user, err := LookupUser(ctx, key)
	return user.UID, err
}

// GID gives the number for a group's name. A number stands for itself, with or without a group.
func GID(ctx context.Context, key string) (int, error) {
	if id, ok := Number(key); ok {
		return id, nil
	}
	found, err := LookupGroup(ctx, key)
	return found.GID, err
}

// UserName is for messages: the name that has this uid, or else the number.
func UserName(ctx context.Context, uid int) string { return passwd.name(ctx, uid) }

// GroupName is for messages: the name that has this gid, or else the number.
func GroupName(ctx context.Context, gid int) string { return group.name(ctx, gid) }

// Number reads a uid or gid.
func Number(text string) (int, bool) {
	id, err := strconv.ParseUint(text, 10, 32)
	return int(id), err == nil
}

// Users lists every user that the name service will enumerate, or with local only those of /etc/passwd.
func Users(ctx context.Context, local bool) ([]User, error) {
	return convert(ctx, passwd, local, toUser)
}

// Groups lists every group that the name service will enumerate, or with local only those of /etc/group.
func Groups(ctx context.Context, local bool) ([]Group, error) {
	return convert(ctx, group, local, toGroup)
}

// Shadow returns the nine fields of a user's shadow entry. Only root may read them.
func Shadow(ctx context.Context, name string) ([]string, error) { return shadow.findName(ctx, name) }

func convert[T any](ctx context.Context, db *database, local bool, to func([]string) T) ([]T, error) {
	rows, err := db.list(ctx, local)
	all := make([]T, len(rows))
	for i, row := range rows {
		all[i] = to(row)
	}
	return all, err
}

func toUser(fields []string) User {
	if fields == nil {
		return User{}
	}
	uid, _ := Number(fields[2])
	gid, _ := Number(fields[3])
	return User{fields[0], fields[1], uid, gid, fields[4], fields[5], fields[6]}
}

func toGroup(fields []string) Group {
	if fields == nil {
		return Group{}
	}
	gid, _ := Number(fields[2])
	return Group{fields[0], gid, strings.FieldsFunc(fields[3], func(r rune) bool { return r == ',' || r == ' ' })}
}
