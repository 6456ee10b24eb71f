package value

// SourceWithAliases writes a type so that another program can parse it. The source only names the aliases that
// the type uses, and definitions gives the source of each, by name.
func SourceWithAliases(t Type) (source string, definitions *Hash) {
	definitions = NewHash(0)
	visited := map[Type]bool{}
	for pending := []Type{t}; len(pending) > 0; pending = pending[1:] {
		switch next := pending[0].(type) {
		case *Alias:
			if _, isObject := next.target.(*objectType); !visited[next] && !next.isBuiltin && !isObject {
				visited[next] = true
				definitions.Set(String(next.name), String(sourceOf(next.target)))
				pending = append(pending, next.target)
			}
		case *dataType:
			if !visited[next] {
				visited[next] = true
				pending = append(pending, next.parts...)
				for _, m := range next.members {
					pending = append(pending, m.value)
				}
			}
		}
	}
	return sourceOf(t), definitions
}

func sourceOf(t Type) string {
	switch named := t.(type) {
	case *Alias:
		return named.name
	case *objectType:
		if named.name != "" {
			return named.name
		}
	}
	return Describe(t)
}
