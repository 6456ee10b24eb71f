package graph

import (
	"slices"
	"sync"
)

var builtinSchemas = []*Schema{
	fileSchema, concatFileSchema, concatFragmentSchema, tidySchema, filebucketSchema,
	execSchema, serviceSchema, packageSchema, userSchema, groupSchema, mountSchema,
	hostSchema, sshkeySchema, sshAuthorizedKeySchema, cronSchema, fileLineSchema, iniSettingSchema,
	notifySchema, anchorSchema, stageSchema, scheduleSchema, resourcesSchema,
}

var builtinByName = sync.OnceValue(func() map[string]*Schema {
	byName := map[string]*Schema{}
	for _, schema := range builtinSchemas {
		byName[schema.Name] = schema
		byName[Capitalize(schema.Name)] = schema
	}
	return byName
})

// Builtin returns the schema of a type that taut knows without Ruby, given as "file" or "File".
// It has the attributes of every release. Types.Native tells whether it applies to a catalog.
func Builtin(typeName string) (*Schema, bool) {
	schema, ok := builtinByName()[typeName]
	return schema, ok
}

// IsCoreType reports whether a type is part of Puppet itself, so that no module or manifest can replace it.
func IsCoreType(typeName string) bool {
	schema, ok := Builtin(typeName)
	return ok && schema.Module == ""
}

// Builtins lists every type that taut knows without Ruby.
func Builtins() []*Schema { return slices.Clone(builtinSchemas) }
