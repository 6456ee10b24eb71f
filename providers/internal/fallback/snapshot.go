package fallback

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/kit"
)

// A snapshot is one catalog as the embedded script is told of it.
type snapshot struct {
	// start is the request that sets a new process up. It changes with the Ruby code too.
	start string
	// code changes when any module's Ruby does.
	code         string
	declarations [][]byte
	digest       string
	secrets      secrets
	// versions holds, for each resource that is synced here, all that its outcome depends on.
	versions map[graph.Ref]string
}

func takeSnapshot(settings kit.Settings, site *kit.Site, synced []*graph.Resource) *snapshot {
	s := &snapshot{code: codeDigest(site.Modulepath), versions: make(map[graph.Ref]string, len(synced))}
	environment := site.Environment
	if environment == "" {
		environment = "production"
	}
	start, _ := json.Marshal(map[string]any{ // Strings and a boolean always encode.
		"action": "start", "vardir": filepath.Join(settings.Vardir, "puppet"), "certname": settings.Certname,
		"environment": environment, "modulepath": site.Modulepath, "fileserverconfig": site.FileserverConfig,
		"show_diff": settings.ShowDiff, "code": s.code, "puppet": settings.Puppet, "config": settings.PuppetConf,
	})
	s.start = string(start)
	for _, r := range synced {
		s.versions[r.Ref] = ""
	}
	whole := sha256.New()
	for _, r := range site.Catalog.Resources {
		_, sync := s.versions[r.Ref]
		line := declare(r, sync, site.IsContainer(r))
		s.declarations = append(s.declarations, line)
		s.secrets = append(s.secrets, secretsOf(r.Params)...)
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

// codeDigest sums up the names, sizes and times of the modules' Ruby files. What cannot be read
// here cannot be loaded by Ruby either, and is left out.
func codeDigest(modulepath []string) string {
	digest := sha256.New()
	for _, folder := range modulepath {
		modules, _ := os.ReadDir(folder)
		for _, module := range modules {
			lib := filepath.Join(folder, module.Name(), "lib") + "/"
			_ = filepath.WalkDir(lib, func(path string, entry fs.DirEntry, err error) error {
				if err != nil || entry.IsDir() {
					return nil //nolint:nilerr // See above.
				}
				if info, err := os.Stat(path); err == nil {
					fmt.Fprintln(digest, path, info.Size(), info.ModTime().UnixNano())
				}
				return nil
			})
		}
	}
	return hex.EncodeToString(digest.Sum(nil))
}
