package broker

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tautcm/taut/bus/internal/record"
)

// ExternalConfig gives the part of nats-server's configuration that does for the named certificates
// what the embedded broker does. It is to be included beside the server's own listen, tls and store settings.
func ExternalConfig(policyFile string, names []string) (string, error) {
	p, err := loadPolicy(policyFile)
	if err != nil {
		return "", err
	}
	var users strings.Builder
	for _, name := range names {
		permissions, err := p.permissions(name)
		if err != nil {
			return "", fmt.Errorf("%s: %w", policyFile, err)
		}
		if matchesAny(p.Admins, name) {
			permissions.Publish.Allow = append(permissions.Publish.Allow, record.API+"STREAM.CREATE."+record.Stream)
		}
		// Such a server cannot screen the public records or pass on nudges, as taut's own broker does.
		public := record.Key{Writer: record.Any, Environment: record.Public, Type: record.Any, Node: record.Any}
		permissions.Publish.Allow = append(permissions.Publish.Allow, readSubject(public), getSubject(record.Pauses), record.NudgeSubject(record.Any))
		rights := "publish: " + quoteAll(permissions.Publish.Allow)
		if permissions.Subscribe != nil {
			rights += ", subscribe: " + quoteAll(permissions.Subscribe.Allow)
		}
		// A user that was the bare name would also be any certificate's that has it as an alternative name.
		fmt.Fprintf(&users, "      {user: %s, permissions: {%s}}\n", quoteAll("CN="+name), rights)
	}
	const nodes = nodesAccount + " {\n"
	return "max_payload: 8MB\n" + strings.Replace(accounts, nodes, nodes+"    users: [\n"+users.String()+"    ]\n", 1), nil
}

// quoteAll writes JSON without the \u escapes for '>' that NATS cannot read.
func quoteAll[T string | []string](value T) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // strings always encode
	return strings.TrimSpace(text.String())
}
