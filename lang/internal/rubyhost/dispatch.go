package rubyhost

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tautcm/taut/internal/plural"
	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/value"
)

// A dispatcher holds the signatures of a Ruby function, as Dispatcher#describe in ruby/dispatch.rb gives them.
type dispatcher struct {
	Signatures []signature `json:"signatures"`
	// LocalTypes maps the name of each alias to its source.
	LocalTypes map[string]string `json:"local_types"`

	aliases  map[string]value.Type
	resolved map[string]value.Type
}

// A signature is one dispatch block. Types are given as source.
type signature struct {
	Parameters []parameter `json:"parameters"`
	// Block is empty if the function takes none.
	Block         string `json:"block"`
	BlockOptional bool   `json:"block_optional"`
	Returns       string `json:"returns"`
	// ExplainsMismatch marks a signature that only words an error.
	ExplainsMismatch bool `json:"mismatch"`
}

type parameter struct {
	Type     string `json:"type"`
	Name     string `json:"name"`
	Required bool   `json:"required"`
	Repeated bool   `json:"repeated"`
}

// dispatcher reads a description once in each pass, since the types that it names belong to the pass.
func (s *Session) dispatcher(scope call.Scope, description string) (*dispatcher, error) {
	if known := s.dispatchers[description]; known != nil {
		return known, nil
	}
	d := &dispatcher{resolved: map[string]value.Type{}}
	if err := json.Unmarshal([]byte(description), d); err != nil {
		return nil, err
	}
	if err := d.resolveAliases(scope); err != nil {
		return nil, err
	}
	s.dispatchers[description] = d
	return d, nil
}

// resolveAliases names every alias before it resolves any, since they may refer to each other.
func (d *dispatcher) resolveAliases(scope call.Scope) error {
	d.aliases = map[string]value.Type{}
	pending := map[string]*value.Alias{}
	for name := range d.LocalTypes {
		pending[name] = value.NewAlias(name)
		d.aliases[name] = pending[name]
	}
	for _, name := range slices.Sorted(maps.Keys(pending)) {
		t, err := d.resolve(scope, d.LocalTypes[name])
		if err == nil {
			err = pending[name].Resolve(t)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *dispatcher) resolve(scope call.Scope, source string) (value.Type, error) {
	if known := d.resolved[source]; known != nil {
		return known, nil
	}
	t, err := scope.ResolveTypeWith(source, d.aliases)
	if err == nil {
		d.resolved[source] = t
	}
	return t, err
}

// chooseSignature returns the index of the first signature that takes the arguments and the block.
func (s *Session) chooseSignature(scope call.Scope, description string, args value.Array, block call.Lambda) (value.Int, error) {
	d, err := s.dispatcher(scope, description)
	if err != nil {
		return 0, err
	}
	var complaints []string
	for i, candidate := range d.Signatures {
		complaint, err := d.complaintAboutArguments(scope, candidate, args)
		if err == nil && complaint == "" {
			complaint, err = d.complaintAboutBlock(scope, candidate, block)
		}
		if err != nil || complaint == "" {
			return value.Int(i), err
		}
		if !candidate.ExplainsMismatch {
			complaints = append(complaints, complaint)
		}
	}
	if len(complaints) == 1 {
		return 0, call.ArgumentError{Err: errors.New(complaints[0])}
	}
	return 0, call.ArgumentError{Err: fmt.Errorf("none of its forms takes these arguments:\n  one %s", strings.Join(complaints, "\n  one "))}
}

func (d *dispatcher) complaintAboutArguments(scope call.Scope, s signature, args value.Array) (string, error) {
	last := len(s.Parameters) - 1
	if len(args) <= last && s.Parameters[len(args)].Required {
		return fmt.Sprintf("needs a value for its parameter '%s'", s.Parameters[len(args)].Name), nil
	}
	if len(args) > last+1 && (last < 0 || !s.Parameters[last].Repeated) {
		return fmt.Sprintf("takes at most %s, got %d", plural.Count(last+1, "argument"), len(args)), nil
	}
	for i, arg := range args {
		p := s.Parameters[min(i, last)]
		t, err := d.resolve(scope, p.Type)
		if err != nil {
			return "", err
		}
		if mismatch := value.Mismatch(t, arg); mismatch != "" {
			return fmt.Sprintf("has a parameter '%s' that %s", p.Name, mismatch), nil
		}
	}
	return "", nil
}

func (d *dispatcher) complaintAboutBlock(scope call.Scope, s signature, block call.Lambda) (string, error) {
	switch {
	case block != nil && s.Block == "":
		return "takes no block", nil
	case block == nil && s.Block != "" && !s.BlockOptional:
		return "needs a block", nil
	case block == nil:
		return "", nil
	}
	wanted, err := d.resolve(scope, s.Block)
	if err != nil {
		return "", err
	}
	given, err := callableType(block)
	if err != nil || value.Assignable(wanted, given) {
		return "", err
	}
	return fmt.Sprintf("needs a block of the type %s, got %s", wanted, given), nil
}

// callableType is the type of a block. As in Puppet, only its parameters count.
func callableType(block call.Lambda) (value.Type, error) {
	types := []value.Type{value.Any}
	if typed, ok := block.(call.TypedLambda); ok {
		_, declared, err := typed.Parameters()
		if err != nil {
			return nil, err
		}
		types = declared
	}
	var keys value.Array
	for _, t := range types {
		keys = append(keys, t)
	}
	least, most := block.Arity()
	keys = append(keys, value.Int(least), value.Int(most))
	if most == call.Unlimited {
		keys[len(keys)-1] = value.Default{}
	}
	callable, _ := value.BuiltinType("Callable")
	narrowed, err := value.Access(callable, keys)
	t, _ := narrowed.(value.Type)
	return t, err
}

// returnType is nil if the signature declares none.
func (s *Session) returnType(scope call.Scope, description string, index int) (value.Type, error) {
	d, err := s.dispatcher(scope, description)
	if err != nil || d.Signatures[index].Returns == "" {
		return nil, err
	}
	return d.resolve(scope, d.Signatures[index].Returns)
}

func (s *Session) checkResult(scope call.Scope, description string, index int, result value.Value) error {
	t, err := s.returnType(scope, description, index)
	if err != nil {
		return err
	}
	if mismatch := value.Mismatch(t, result); mismatch != "" {
		return errors.New("its return type " + mismatch)
	}
	return nil
}

// ResultType gives the type that a module's Ruby function declares as its result for these arguments, without
// calling it. It is nil if the function declares none, or is not one of those.
func (s *Session) ResultType(ctx call.Context, name string, args value.Array) (value.Type, error) {
	scope, isScope := ctx.(call.Scope)
	path, err := s.FindFunction(name)
	if !isScope || path == "" || isLegacy(path) {
		return nil, err
	}
	answer, err := s.ask(ctx, "the function "+name, "signatures", value.String(name), value.String(path))
	if err != nil {
		return nil, err
	}
	description := value.ToString(answer)
	index, err := s.chooseSignature(scope, description, args, nil)
	if err != nil {
		return nil, fmt.Errorf("%s(): %w", name, err)
	}
	return s.returnType(scope, description, int(index))
}
