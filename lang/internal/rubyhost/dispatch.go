package rubyhost

import (
	"errors"
	"fmt"
	"strings"

	"github.com/tautcm/taut/internal/plural"
	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/value"
)

// A signature is one dispatch block of a Ruby function, as Signature#describe in ruby/functions.rb gives it.
type signature struct {
	parameters []parameter
	// block is "required", "optional" or empty.
	block string
	// explainsMismatch marks a signature that only words an error.
	explainsMismatch bool
}

type parameter struct {
	typeSource, name   string
	required, repeated bool
}

func readSignature(v value.Value) signature {
	fields := record(v)
	read := signature{block: fields.Text(1), explainsMismatch: value.Truthy(fields.Arg(2))}
	for _, item := range fields.Array(0) {
		p := record(item)
		read.parameters = append(read.parameters, parameter{p.Text(0), p.Text(1), value.Truthy(p.Arg(2)), value.Truthy(p.Arg(3))})
	}
	return read
}

func record(v value.Value) *call.Call {
	items, _ := v.(value.Array)
	return &call.Call{Args: items}
}

// chooseSignature returns the index of the first signature that takes the arguments.
func chooseSignature(scope Scope, signatures value.Array, localTypes *value.Hash, args value.Array, hasBlock bool) (value.Value, error) {
	aliases, err := resolveAliases(scope, localTypes)
	if err != nil {
		return nil, err
	}
	var complaints []string
	for i, described := range signatures {
		candidate := readSignature(described)
		complaint, err := candidate.complaint(scope, aliases, args, hasBlock)
		if err != nil || complaint == "" {
			return value.Int(i), err
		}
		if !candidate.explainsMismatch {
			complaints = append(complaints, complaint)
		}
	}
	if len(complaints) == 1 {
		return nil, errors.New(complaints[0])
	}
	return nil, fmt.Errorf("none of its forms takes these arguments:\n  one %s", strings.Join(complaints, "\n  one "))
}

func (s signature) complaint(scope Scope, aliases map[string]value.Type, args value.Array, hasBlock bool) (string, error) {
	last := len(s.parameters) - 1
	switch {
	case len(args) <= last && s.parameters[len(args)].required:
		return fmt.Sprintf("needs a value for its parameter '%s'", s.parameters[len(args)].name), nil
	case len(args) > last+1 && (last < 0 || !s.parameters[last].repeated):
		return fmt.Sprintf("takes at most %s, got %d", plural.Count(last+1, "argument"), len(args)), nil
	case hasBlock && s.block == "":
		return "takes no block", nil
	case !hasBlock && s.block == "required":
		return "needs a block", nil
	}
	for i, arg := range args {
		p := s.parameters[min(i, last)]
		t, err := scope.ResolveTypeWith(p.typeSource, aliases)
		if err != nil {
			return "", err
		}
		if mismatch := value.Mismatch(t, arg); mismatch != "" {
			return fmt.Sprintf("has a parameter '%s' that %s", p.name, mismatch), nil
		}
	}
	return "", nil
}

func checkResult(scope Scope, typeSource string, localTypes *value.Hash, result value.Value) error {
	aliases, err := resolveAliases(scope, localTypes)
	if err != nil {
		return err
	}
	t, err := scope.ResolveTypeWith(typeSource, aliases)
	if err != nil {
		return err
	}
	if mismatch := value.Mismatch(t, result); mismatch != "" {
		return errors.New("its return type " + mismatch)
	}
	return nil
}

// resolveAliases names every alias before it resolves any, since they may refer to each other.
func resolveAliases(scope Scope, sources *value.Hash) (map[string]value.Type, error) {
	aliases := make(map[string]value.Type, sources.Len())
	pending := make([]*value.Alias, sources.Len())
	for i, entry := range sources.Entries() {
		pending[i] = value.NewAlias(value.ToString(entry.Key))
		aliases[value.ToString(entry.Key)] = pending[i]
	}
	for i, entry := range sources.Entries() {
		t, err := scope.ResolveTypeWith(value.ToString(entry.Value), aliases)
		if err == nil {
			err = pending[i].Resolve(t)
		}
		if err != nil {
			return nil, err
		}
	}
	return aliases, nil
}
