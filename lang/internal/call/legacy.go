package call

import "github.com/tautcm/taut/lang/internal/value"

// Legacy gives a function its arguments as Puppet's older function API does: an undef argument becomes
// an empty string, and patterns, versions, times and binaries become their text at any depth.
// The result is a copy, even if it is one of the arguments.
func Legacy(function Function) Function {
	return func(c *Call) (value.Value, error) {
		args := make([]value.Value, len(c.Args))
		for i, arg := range c.Args {
			if args[i] = value.String(""); arg != nil {
				args[i], _ = asLegacy(arg)
			}
		}
		result, err := function(&Call{Context: c.Context, Args: args})
		return Copy(result), err
	}
}

// asLegacy copies a collection only if something in it changes.
func asLegacy(v value.Value) (converted value.Value, changed bool) {
	switch v := v.(type) {
	case *value.Regexp, value.SemVer, value.SemVerRange, value.Binary, value.Timespan, value.Timestamp:
		return value.String(value.ToString(v)), true
	case value.Array:
		items := v
		for i, item := range v {
			if item, differs := asLegacy(item); differs {
				if !changed {
					items, changed = append(value.Array{}, v...), true
				}
				items[i] = item
			}
		}
		return items, changed
	case *value.Hash:
		h := v
		for key, item := range v.All() {
			if item, differs := asLegacy(item); differs {
				if !changed {
					h, changed = v.Clone(), true
				}
				h.Set(key, item)
			}
		}
		return h, changed
	}
	return v, false
}
