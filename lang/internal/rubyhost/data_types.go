package rubyhost

import (
	"strings"

	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/value"
)

const dataTypeFolder = "puppet/datatypes"

// DataTypes gives the data types that modules define with Puppet::DataTypes.create_type.
func (s *Session) DataTypes() call.DataTypes {
	return &dataTypes{session: s, interfaces: map[string]string{}}
}

type dataTypes struct {
	session *Session
	// interfaces is empty for a name that has no file.
	interfaces map[string]string
}

func (d *dataTypes) Interface(ctx call.Context, name string) (source string, found bool, err error) {
	if source, known := d.interfaces[name]; known {
		return source, source != "", nil
	}
	path, err := d.session.findByName(dataTypeFolder, strings.Split(name, "::"))
	if err != nil {
		return "", false, err
	}
	if path != "" {
		answer, err := d.session.ask(ctx, "the data type "+name, "data_type", value.String(name), value.String(path))
		if err != nil {
			return "", false, err
		}
		source = value.ToString(answer)
	}
	d.interfaces[name] = source
	return source, source != "", nil
}

func (d *dataTypes) Initialize(ctx call.Context, object value.Value) (value.Value, error) {
	return d.session.ask(ctx, "the data type "+object.Kind(), "initialize_object", object)
}

func (d *dataTypes) CallMethod(c *call.Call, object value.Value, name string) (v value.Value, known bool, err error) {
	answer, err := d.session.ask(c.Context, "the data type "+object.Kind(), "object_method",
		d.session.scopeNumber(c.Context), object, value.String(name), list(c.Args), blockOf(c))
	// The result comes in an array, which is empty if there is no such method.
	if results, _ := answer.(value.Array); len(results) > 0 {
		return results[0], true, err
	}
	return nil, false, err
}
