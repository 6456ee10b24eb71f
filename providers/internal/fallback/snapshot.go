package fallback

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/kit"
)

// A snapshot is one catalog as the embedded script is told of it.
type snapshot struct {
	code         *code
	declarations [][]byte
	digest       string
	secrets      secrets
	// versions holds, for each resource that is synced here, all that its outcome depends on.
	versions map[graph.Ref]string
}

func takeSnapshot(c *code, site *kit.Site, synced []*graph.Resource) *snapshot {
	s := &snapshot{code: c, secrets: secretsIn(site), versions: make(map[graph.Ref]string, len(synced))}
	for _, r := range synced {
		s.versions[r.Ref] = ""
	}
	whole := sha256.New()
	for _, r := range site.Catalog.Resources {
		_, sync := s.versions[r.Ref]
		line := declare(r, sync, site.IsContainer(r))
		s.declarations = append(s.declarations, line)
		whole.Write(line)
		if sync {
			s.versions[r.Ref] = fmt.Sprintf("%x", sha256.Sum256(line))
		}
	}
	s.digest = hex.EncodeToString(whole.Sum(nil))
	return s
}

// declare encodes a resource as Puppet's catalog JSON does.
func declare(r *graph.Resource, sync, container bool) []byte {
	params, sensitive, tags := graph.Hash{}, graph.Array{}, graph.Array{}
	for _, param := range r.Params {
		if container || ownedByEngine(param.Name) {
			continue
		}
		value := param.Value
		if secret, ok := value.(graph.Sensitive); ok {
			value, sensitive = secret.Value, append(sensitive, graph.String(param.Name))
		}
		params = append(params, entry(param.Name, value))
	}
	for _, tag := range r.Tags {
		tags = append(tags, graph.String(tag))
	}
	return graph.AppendValue(nil, graph.Hash{
		entry("action", graph.String("declare")),
		entry("type", graph.String(r.Ref.Type)), entry("title", graph.String(r.Ref.Title)),
		entry("parameters", params), entry("sensitive_parameters", sensitive), entry("tags", tags),
		entry("sync", graph.Bool(sync)), entry("container", graph.Bool(container)),
	})
}

func entry(key string, value graph.Value) graph.Entry {
	return graph.Entry{Key: graph.String(key), Value: value}
}
