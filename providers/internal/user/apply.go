package user

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tautcm/taut/providers/internal/accounts"
	"github.com/tautcm/taut/providers/internal/command"
	"github.com/tautcm/taut/providers/internal/shadowtools"
	"github.com/tautcm/taut/providers/resource"
)

func (u *user) Apply(ctx context.Context, changes []resource.Change) ([]resource.Change, error) {
	switch changes[0] {
	case shadowtools.Created:
		if err := u.create(ctx); err != nil {
			return nil, err
		}
		return changes, u.complete(ctx)
	case shadowtools.Removed:
		if err := u.remove(ctx); err != nil {
			return nil, err
		}
		return changes, nil
	}
	// As in Puppet, a property that cannot be set does not hold back the others.
	var made []resource.Change
	var failures error
	for _, change := range changes {
		p := properties[slices.IndexFunc(properties, func(p property) bool { return p.name == change.Property })]
		if err := u.set(ctx, p, u.pending[p.name]); err != nil {
			failures = errors.Join(failures, err)
		} else {
			made = append(made, change)
		}
	}
	return made, failures
}

func (u *user) create(ctx context.Context) error {
	argv := []string{"useradd", "--no-create-home"}
	if u.manageHome {
		argv[1] = "--create-home"
	}
	if u.system {
		argv = append(argv, "--system")
	}
	// useradd would refuse to make a group of the user's own name again.
	if _, err := accounts.GroupNamed(ctx, u.name); err == nil && u.wanted["gid"] == nil {
		argv = append(argv, "--gid", u.name)
	}
	for _, p := range properties {
		if len(u.wanted[p.name]) == 0 || p.tool != "usermod" {
			continue
		}
		value := u.wanted[p.name][0]
		if p.name == "groups" {
			value = joinSorted(u.wanted[p.name])
		}
		if value == "" {
			continue
		}
		arguments, err := u.arguments(p, value)
		if err != nil {
			return err
		}
		if p.name == "home" {
			arguments[0] = "--home-dir"
		}
		argv = append(argv, arguments...)
	}
	return shadowtools.Run(ctx, nil, append(argv, "--", u.name)...)
}

// complete sets what useradd cannot. The ages come first, as under Puppet.
func (u *user) complete(ctx context.Context) error {
	for _, tool := range []string{"chage", "chpasswd"} {
		for _, p := range properties {
			if values := u.wanted[p.name]; p.tool == tool && values != nil {
				if err := u.set(ctx, p, values[0]); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (u *user) remove(ctx context.Context) error {
	if u.manageHome {
		return shadowtools.Run(ctx, nil, "userdel", "--remove", "--", u.name)
	}
	return shadowtools.Run(ctx, nil, "userdel", "--", u.name)
}

func (u *user) set(ctx context.Context, p property, value string) error {
	if p.name == "password" {
		// chpasswd would take a second line for another user's password.
		if err := errors.Join(shadowtools.ValidField("the name", u.name), shadowtools.ValidField(p.name, value)); err != nil {
			return err
		}
		return shadowtools.Run(ctx, []byte(u.name+":"+value+"\n"), p.tool, p.flag)
	}
	arguments, err := u.arguments(p, value)
	if err != nil {
		return err
	}
	err = shadowtools.Run(ctx, nil, slices.Concat([]string{p.tool}, arguments, []string{"--", u.name})...)
	if err != nil && u.hidden[p.name] && ctx.Err() == nil {
		return errors.New(p.tool + " could not set " + p.name) // The tool would quote the value.
	}
	return err
}

func (u *user) arguments(p property, value string) ([]string, error) {
	if err := shadowtools.ValidField(p.name, value); err != nil {
		return nil, err
	}
	switch {
	case p.name == "shell" && !command.IsExecutable(value):
		return nil, fmt.Errorf("the shell %s is missing or not executable; install it first", value)
	case p.name == "expiry" && value == "absent":
		return []string{p.flag, ""}, nil
	case p.name == "uid" && u.allowDupe:
		return []string{p.flag, value, "--non-unique"}, nil
	}
	return []string{p.flag, value}, nil
}
