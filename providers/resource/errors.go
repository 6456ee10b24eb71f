package resource

import "errors"

// ErrOvertaken, wrapped or joined, says that Apply left something alone because it was no longer what Check
// had read. It is no failure unless it keeps happening: the resource is checked again at once.
var ErrOvertaken = errors.New("something else changed it in the meantime")

// A CommandError is the failure of a command that did run. Running it again may do harm, so it is
// retried more slowly than other failures.
type CommandError struct{ Err error }

func (e *CommandError) Error() string { return e.Err.Error() }
func (e *CommandError) Unwrap() error { return e.Err }

// A RefreshError says that Apply made its changes, but that the refresh which puts them into effect failed.
// No Check would notice, so the daemon keeps it as a fault. The resource is still fit for its dependents.
type RefreshError struct{ Err error }

func (e *RefreshError) Error() string { return e.Err.Error() }
func (e *RefreshError) Unwrap() error { return e.Err }

// A BusyError says that someone else is at work on the resource, as when its unit is restarting. It is
// no failure: the engine asks again when the watcher wakes it, or after a short while.
type BusyError struct{ Reason string }

func (e *BusyError) Error() string { return e.Reason }
