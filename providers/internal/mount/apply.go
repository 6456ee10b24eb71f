package mount

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tautcm/taut/providers/internal/command"
	"github.com/tautcm/taut/providers/resource"
)

// Apply implements resource.Resource. As in Puppet, a mount that has changed refreshes itself.
func (m *mount) Apply(ctx context.Context, _ []resource.Change) ([]resource.Change, error) {
	if err := m.makeSureOfCheck(ctx); err != nil {
		return nil, err
	}
	before, wasMounted := m.state(), m.isMounted
	made, err := m.converge(ctx)
	if m.state() != before {
		made = withState(made, before, m.state())
	}
	_, triedRefresh := errors.AsType[*resource.RefreshError](err)
	isNewlyMounted := m.isMounted && !wasMounted
	for i := range made {
		made[i].Refreshes = err == nil || triedRefresh || isNewlyMounted
	}
	return made, err
}

// makeSureOfCheck returns an error if someone else is at work on the mount, or has been since the check.
func (m *mount) makeSureOfCheck(ctx context.Context) error {
	if m.isMounted || m.ensure == mounted {
		if err := m.yieldToOthers(ctx); err != nil {
			return err
		}
	}
	if m.hasWaited {
		// What they did last, such as fsck, may have a next step, so the grace begins again.
		m.hasWaited = false
		return resource.ErrOvertaken
	}
	if m.mayBeLink {
		if err := m.followLinks(ctx); err != nil {
			return err
		}
	}
	wasMounted := m.isMounted
	if err := m.lookAtTable(); err != nil {
		return err
	}
	if m.isMounted != wasMounted {
		return resource.ErrOvertaken
	}
	return nil
}

// followLinks resolves the name in a file system that may never answer.
func (m *mount) followLinks(ctx context.Context) error {
	found := make(chan string, 1)
	go func() {
		point, _ := filepath.EvalSymlinks(m.name) // It is for mount to say what is wrong with the path.
		found <- point
	}()
	select {
	case m.linkedPoint = <-found:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// converge takes Puppet's steps, in its order. It returns its changes, but for that of state.
func (m *mount) converge(ctx context.Context) ([]resource.Change, error) {
	before := m.state()
	// umount goes by the entry, so that is changed afterwards, unless a ghost is to be given one.
	if m.mustUnmount() && (before == mounted || m.ensure == absent) {
		if err := m.unmount(ctx); err != nil {
			return nil, err
		}
	}
	made, err := m.writeEntry(ctx)
	switch {
	case err != nil:
		return made, err
	case m.mustUnmount():
		return made, m.unmount(ctx)
	case m.ensure == mounted && !m.isMounted:
		err = m.mountAndRefresh(ctx)
		if err != nil && len(made) == 0 && !m.isMounted && !m.settings.Daemon {
			// Puppet's exit status counts the change.
			made = []resource.Change{{Property: "ensure", Message: "was to be mounted"}}
		}
		return made, err
	case len(made) == 0, before == ghost && m.ensure == defined:
		return made, nil
	}
	remounted, err := m.refresh(ctx)
	if err != nil && m.isMounted {
		err = &resource.RefreshError{Err: err}
	}
	return append(made, remounted...), err
}

func (m *mount) writeEntry(ctx context.Context) ([]resource.Change, error) {
	if len(m.entryChanges) == 0 {
		return nil, nil
	}
	made, err := m.entry.Apply(ctx, m.entryChanges)
	if err != nil {
		return made, err
	}
	// Reading the entry back brings m.listed up to date.
	_, err = m.entry.Check(ctx, resource.Everything)
	return made, err
}

// mountAndRefresh mounts the file system and then, as Puppet does, remounts it, which can change the flags
// that a bind mount has inherited. To unmount and mount it once more would change nothing.
func (m *mount) mountAndRefresh(ctx context.Context) error {
	if err := m.mount(ctx); err != nil || !m.canRemount {
		return err
	}
	_, err := m.refresh(ctx)
	return err
}

// Refresh implements resource.Refresher.
func (m *mount) Refresh(ctx context.Context) ([]resource.Change, error) {
	if err := m.lookAtTable(); err != nil || !m.isMounted || m.isSwap {
		return nil, err
	}
	if err := m.yieldToOthers(ctx); err != nil {
		return nil, err
	}
	m.hasWaited = false
	changes, err := m.refresh(ctx)
	if err != nil && ctx.Err() == nil {
		// Trying again would unmount a busy file system at whatever moment it fell idle.
		err = &resource.CommandError{Err: err}
	}
	return changes, err
}

func (m *mount) refresh(ctx context.Context) ([]resource.Change, error) {
	var err error
	switch {
	case !m.isMounted || m.isSwap:
		return nil, nil
	case m.canRemount && m.isBind():
		// Plain remount, which Puppet runs, gives the options to the whole file system that the source is in.
		// With "bind,ro" that makes the source read-only too.
		err = m.run(ctx, "mount", "-o", "remount,bind")
	case m.canRemount:
		err = m.run(ctx, "mount", "-o", "remount")
	default:
		if err = m.unmount(ctx); err == nil {
			err = m.mount(ctx)
		}
	}
	if err != nil {
		return nil, err
	}
	return []resource.Change{{Property: "refresh", Message: "remounted"}}, nil
}

func (m *mount) isBind() bool {
	options := strings.Split(m.field(optionsColumn), ",")
	return slices.Contains(options, "bind") || slices.Contains(options, "rbind")
}

// loginTypes are file systems whose server locks an account after a few wrong passwords.
var loginTypes = []string{"cifs", "smb3"}

func (m *mount) mount(ctx context.Context) error {
	if err := m.run(ctx, "mount"); err != nil {
		if ctx.Err() == nil && slices.Contains(loginTypes, m.field(typeColumn)) {
			return &resource.CommandError{Err: err}
		}
		return err
	}
	if err := m.lookAtTable(); err != nil {
		return err
	}
	if !m.isMounted {
		return errors.New("mount returned 0 and yet it is not mounted, as when nofail hides that its device is missing")
	}
	return nil
}

func (m *mount) unmount(ctx context.Context) error {
	if m.point == "/" {
		return errors.New("the root file system cannot be unmounted, and umount would make it read-only instead")
	}
	if err := m.run(ctx, "umount"); err != nil {
		return err
	}
	// Reading the table also has the watcher report a mount that comes straight back.
	err := m.lookAtTable()
	// Of several stacked mounts, Puppet takes off one in a run.
	m.isMounted = false
	return err
}

// run runs mount or umount on the mount's name.
func (m *mount) run(ctx context.Context, argv ...string) error {
	if strings.HasPrefix(m.name, "-") {
		argv = append(argv, "--")
	}
	program := command.Command{Argv: append(argv, m.name)}
	if !m.entry.HasHeldSecret(m.target) {
		_, err := program.Output(ctx)
		return err
	}
	// A mount helper may quote any option or device in the file.
	switch result, err := program.Run(ctx); {
	case err != nil:
		return fmt.Errorf("running %s: %w", argv[0], err)
	case result.Status != 0:
		return fmt.Errorf("%s %s; its output is hidden, since %s has held a Sensitive value", argv[0], result.Ending(), m.target)
	}
	return nil
}
