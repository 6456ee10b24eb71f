package watchers

import (
	"context"
	"errors"

	sd "github.com/coreos/go-systemd/v22/dbus"
	"github.com/godbus/dbus/v5"
)

const (
	unknownMethod = "org.freedesktop.DBus.Error.UnknownMethod"
	invalidArgs   = "org.freedesktop.DBus.Error.InvalidArgs"
	accessDenied  = "org.freedesktop.DBus.Error.AccessDenied"
	unknownObject = "org.freedesktop.DBus.Error.UnknownObject"
)

// status reads a unit, which systemd loads if it must. A name that no unit can have, such as a template's,
// gives a status with no Name.
func (l *systemdLink) status(ctx context.Context, name string) (sd.UnitStatus, error) {
	if l.isOld.Load() {
		return l.statusFromProperties(ctx, name)
	}
	found, err := l.calls.ListUnitsByNamesContext(ctx, []string{name})
	switch refusal := busErrorName(err); {
	case refusal == unknownMethod, refusal == accessDenied:
		// An old bus policy denies ordinary users every method that it does not list.
		l.isOld.Store(true)
		return l.statusFromProperties(ctx, name)
	case refusal == invalidArgs:
		return sd.UnitStatus{}, nil
	case err != nil || len(found) == 0:
		return sd.UnitStatus{}, err
	}
	return found[0], nil
}

// statusFromProperties is slower, but works before systemd 230, and so on Red Hat 7.
func (l *systemdLink) statusFromProperties(ctx context.Context, name string) (sd.UnitStatus, error) {
	properties, err := l.calls.GetUnitPropertiesContext(ctx, name)
	if refusal := busErrorName(err); refusal == unknownObject || refusal == invalidArgs {
		return sd.UnitStatus{}, nil
	} else if err != nil {
		return sd.UnitStatus{}, err
	}
	text := func(property string) string {
		value, _ := properties[property].(string)
		return value
	}
	status := sd.UnitStatus{
		Name: text("Id"), Path: unitPath(text("Id")),
		LoadState: text("LoadState"), ActiveState: text("ActiveState"), SubState: text("SubState"),
	}
	if err := dbus.Store(asStruct(properties["Job"]), &status.JobId, &status.JobPath); err != nil {
		return status, errors.New("systemd did not say whether " + name + " has a job")
	}
	if status.JobId == 0 {
		return status, nil
	}
	job := l.raw.Object(systemdName, status.JobPath)
	err = job.CallWithContext(ctx, propertiesInterface+".Get", 0, systemdName+".Job", "JobType").Store(&status.JobType)
	if busErrorName(err) == unknownObject {
		return l.statusFromProperties(ctx, name) // The job has just ended, so the states are out of date too.
	}
	return status, err
}

func asStruct(value any) []any {
	fields, _ := value.([]any)
	return fields
}
