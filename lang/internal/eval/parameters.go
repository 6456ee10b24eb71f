package eval

import (
	"fmt"

	"github.com/tautcm/taut/lang/internal/syntax"
	"github.com/tautcm/taut/lang/internal/value"
)

// checkParameter checks a value that is given by name: to a class, a defined type or a template.
func (s *scope) checkParameter(parameter *syntax.Parameter, v value.Value) error {
	if parameter.Type == nil {
		return nil
	}
	wanted := s.typeOf(parameter.Type)
	if deferred, ok := v.(value.Deferred); ok {
		return s.checkDeferred(parameter, wanted, deferred)
	}
	if mismatch := value.ParameterMismatch(wanted, v); mismatch != "" {
		return fmt.Errorf("parameter '%s' %s", parameter.Name, mismatch)
	}
	return nil
}

// checkDeferred judges a Deferred value by the result that its function declares. If the function
// declares none, the value passes for any type.
func (s *scope) checkDeferred(parameter *syntax.Parameter, wanted value.Type, deferred value.Deferred) error {
	if s.function(deferred.Name, parameter.Pos) == nil {
		return fmt.Errorf("parameter '%s' is deferred to the unknown function '%s'%s",
			parameter.Name, deferred.Name, s.functionHint(deferred.Name))
	}
	result, err := s.declaredResult(deferred, parameter.Pos)
	if err != nil {
		return fmt.Errorf("parameter '%s' is deferred to %s(): %w", parameter.Name, deferred.Name, err)
	}
	if result == nil || value.Assignable(value.Generalize(wanted), value.Generalize(result)) {
		return nil
	}
	return fmt.Errorf("parameter '%s' expects %s, but is deferred to %s(), which returns %s",
		parameter.Name, wanted, deferred.Name, result)
}

// coreResults has the few of Puppet's own functions that declare a result.
var coreResults = map[string]string{
	"epp": "Variant[String, Sensitive[String]]", "inline_epp": "Variant[String, Sensitive[String]]",
	"group_by": "Hash", "partition": "Tuple[Array, Array]",
	"alert": "Undef", "crit": "Undef", "debug": "Undef", "emerg": "Undef",
	"err": "Undef", "info": "Undef", "notice": "Undef", "warning": "Undef",
}

// declaredResult returns nil if the function, which must exist, declares no result or declares Any.
func (s *scope) declaredResult(deferred value.Deferred, pos syntax.Pos) (value.Type, error) {
	var result value.Type
	var err error
	name := normalName(deferred.Name)
	switch node := s.functionNodes[name]; {
	case coreResults[name] != "":
		result = s.parseType(coreResults[name], pos)
	case node != nil && node.Returns != nil:
		result = s.top.typeOf(node.Returns)
	case node == nil && s.goFunction(name) == nil && s.RubyResult != nil:
		result, err = s.RubyResult(&site{s, pos}, name, deferred.Arguments)
	}
	if result == value.Any {
		return nil, err
	}
	return result, err
}
