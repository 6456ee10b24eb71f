package file

import (
	"errors"
	"strings"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/resource"
)

// secretsIn lists the Sensitive values that a message could quote, which content never is.
func secretsIn(params graph.Params) (secrets []string) {
	for _, param := range params {
		if param.Name == "content" || !graph.HasSensitive(param.Value) {
			continue
		}
		for _, secret := range params.Texts(param.Name) {
			if secret != "" {
				secrets = append(secrets, secret)
			}
		}
	}
	return secrets
}

func (s *spec) redact(text string) string {
	for _, secret := range s.secrets {
		text = strings.ReplaceAll(text, secret, graph.Redacted)
	}
	if s.sensitive && s.secrets != nil {
		for _, source := range s.sources {
			text = strings.ReplaceAll(text, source.Name, graph.Redacted)
		}
		for _, path := range s.sources.Paths() {
			text = strings.ReplaceAll(text, path, graph.Redacted)
		}
	}
	return text
}

func (s *spec) redactError(err error) error {
	if _, unsupported := errors.AsType[*kit.UnsupportedError](err); err == nil || s.secrets == nil || unsupported {
		return err
	}
	redacted := errors.New(s.redact(err.Error()))
	if _, ran := errors.AsType[*resource.CommandError](err); ran {
		return &resource.CommandError{Err: redacted}
	}
	if _, busy := errors.AsType[*resource.BusyError](err); busy {
		return &resource.BusyError{Reason: redacted.Error()}
	}
	if errors.Is(err, resource.ErrOvertaken) {
		return resource.ErrOvertaken
	}
	return redacted
}

func (s *spec) redactAll(changes []resource.Change, err error) ([]resource.Change, error) {
	for i := 0; i < len(changes) && s.secrets != nil; i++ {
		c := &changes[i]
		c.Subject, c.Message = s.redact(c.Subject), s.redact(c.Message)
		if to := s.redact(c.To); to != c.To {
			c.From, c.To = graph.Redacted, to
		}
	}
	return changes, s.redactError(err)
}
