package graph

import (
	"slices"
	"sync"
)

var builtinSchemas = []*Schema{
	fileSchema, concatFileSchema, concatFragmentSchema, tidySchema, filebucketSchema,
	execSchema, serviceSchema, packageSchema, userSchema, groupSchema,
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
func Builtin(typeName string) (*Schema, bool) {
	schema, ok := builtinByName()[typeName]
	return schema, ok
}

// Builtins lists every type that taut knows without Ruby.
func Builtins() []*Schema { return slices.Clone(builtinSchemas) }
