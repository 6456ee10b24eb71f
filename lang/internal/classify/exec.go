package classify

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tautcm/taut/lang/internal/datafile"
	"github.com/tautcm/taut/lang/internal/source"
	"github.com/tautcm/taut/lang/internal/subprocess"
	"github.com/tautcm/taut/lang/internal/value"
)

const classifierTimeout = 2 * time.Minute

// FromProgram runs an external node classifier: the words of command, then the node's name.
func FromProgram(ctx context.Context, files *source.Reader, command, certname string) (*Node, error) {
	argv := strings.Fields(command)
	if len(argv) == 0 || command == "none" {
		return nil, errors.New("--node_terminus exec needs the classifier's path in --external_nodes")
	}
	// Editing the program, or making it executable, is a reason to compile again.
	if files.IsExecutable(argv[0]) {
		if err := files.Lend(argv[0]); err != nil {
			return nil, err
		}
	}
	output, err := subprocess.Output(ctx, classifierTimeout, append(argv, certname)...)
	if err != nil {
		return nil, fmt.Errorf("cannot classify %s: %w", certname, err)
	}
	name := "the output of " + argv[0]
	answer, err := datafile.ParseYAML(name, output)
	if err != nil {
		return nil, err
	}
	node, err := readAnswer(answer)
	if err != nil {
		return nil, fmt.Errorf("%s for %s: %w", name, certname, err)
	}
	return node, nil
}

func readAnswer(v value.Value) (*Node, error) {
	answer, ok := v.(*value.Hash)
	if !ok {
		return nil, errors.New("it must be a YAML hash with classes, parameters or environment; print {} for a node that has none")
	}
	node := &Node{Classes: value.NewHash(0)}
	parameters, ok := answer.At("parameters").(*value.Hash)
	if !ok && value.Truthy(answer.At("parameters")) {
		return nil, fmt.Errorf("parameters must be a hash, but is %s", answer.At("parameters").Kind())
	}
	node.Parameters = value.NewHash(parameters.Len())
	for name, v := range parameters.All() {
		// Puppet makes a string of a parameter that is a symbol.
		if symbol, ok := v.(datafile.Symbol); ok {
			v = value.String(symbol)
		}
		node.Parameters.Set(name, v)
	}
	classes, withParameters := answer.At("classes").(*value.Hash)
	for name, parameters := range classes.All() {
		if err := node.addClass(name, parameters); err != nil {
			return nil, err
		}
	}
	if !withParameters {
		if err := node.addClasses(answer.At("classes")); err != nil {
			return nil, err
		}
	}
	return node, node.setEnvironment(answer.At("environment"))
}
