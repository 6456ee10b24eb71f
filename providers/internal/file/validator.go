package file

import (
	"context"
	"errors"
	"os"

	"github.com/tautcm/taut/graph"
)

// A Validator runs a file's validate_cmd on a text, away from the file. A refusal is a *resource.CommandError.
type Validator func(ctx context.Context, text string) error

// Validator returns nil for a file that has no validate_cmd, or whose attributes are bad.
func (c *Catalog) Validator(path string, params graph.Params, isSensitive bool) Validator {
	parsed, err := c.parse(path, params)
	if err != nil || parsed.validateCommand == "" {
		return nil
	}
	parsed.sensitive = parsed.sensitive || isSensitive
	trial := &job{file: &file{spec: parsed}, step: &step{goal: goal{path: parsed.path}}}
	return func(ctx context.Context, text string) error {
		draft, err := os.CreateTemp(c.provider.settings.Vardir, "validate-")
		if err != nil {
			return err
		}
		defer os.Remove(draft.Name())
		_, err = draft.WriteString(text)
		if err = errors.Join(err, draft.Close()); err != nil {
			return err
		}
		return parsed.redactError(trial.validate(ctx, draft.Name()))
	}
}
