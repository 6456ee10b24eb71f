package sources

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/tautcm/taut/providers/internal/kit"
)

// A Resolver turns the sources that one catalog declares into places.
type Resolver struct {
	modulepath []string
	modules    map[string][]string
	mounts     func() (map[string]string, error)
	// webSetting names a setting of Puppet's that downloads here could not follow, if the node has one.
	webSetting string
}

// NewResolver reads nothing until a source needs it.
func NewResolver(site *kit.Site, certname string) *Resolver {
	return &Resolver{
		modulepath: site.Modulepath,
		modules:    map[string][]string{},
		mounts:     sync.OnceValues(func() (map[string]string, error) { return readMounts(site.FileserverConfig, certname) }),
	}
}

// Heed leaves web sources to Puppet if its settings say how they are to be fetched.
func (r *Resolver) Heed(settings map[string]string) {
	for _, name := range []string{"http_extra_headers", "http_proxy_host", "sourceaddress", "ssl_trust_store"} {
		if text := settings[name]; text != "" && text != "none" {
			r.webSetting = name
		}
	}
}

// Resolve looks at no source, so the list stays right as they come and go.
func (r *Resolver) Resolve(texts []string) (List, error) {
	var list List
	for _, text := range texts {
		sources, err := r.resolve(text)
		if err != nil {
			return nil, err
		}
		list = append(list, sources...)
	}
	return list, nil
}

func (r *Resolver) resolve(text string) (List, error) {
	if filepath.IsAbs(text) {
		return List{{Name: text, Path: filepath.Clean(text)}}, nil
	}
	scheme, rest, _ := strings.Cut(text, ":")
	host, path := "", rest
	if authority, ok := strings.CutPrefix(rest, "//"); ok {
		host, path, _ = strings.Cut(authority, "/")
		path = "/" + path
	}
	switch scheme = strings.ToLower(scheme); {
	case !strings.HasPrefix(path, "/"):
	case scheme == "file":
		return List{{Name: text, Path: filepath.Clean(path)}}, nil
	case scheme == "puppet" && host != "":
		return nil, kit.Unsupported("a source on the Puppet server %s", host)
	case scheme == "puppet":
		return r.served(text, strings.Trim(path, "/"))
	case scheme == "http" || scheme == "https":
		if r.webSetting != "" {
			return nil, kit.Unsupported("a download under the setting %s", r.webSetting)
		}
		address, err := url.Parse(text)
		if err != nil || address.Host == "" {
			return List{{Name: scheme + ":", refusal: fmt.Errorf("source holds an %s address that is not valid", scheme)}}, nil
		}
		return List{{Name: scheme + "://" + address.Host + address.EscapedPath(), URL: text}}, nil
	}
	return nil, fmt.Errorf("source must be an absolute path or a puppet, file, http or https URL, not %q", text)
}

func (r *Resolver) served(text, path string) (List, error) {
	if slices.Contains(strings.Split(path, "/"), "..") {
		return List{{Name: text, refusal: fmt.Errorf("the source %s may not climb out of its mount: remove the '..'", text)}}, nil
	}
	mount, rest, _ := strings.Cut(path, "/")
	switch mount {
	case "modules":
		return r.inModule(text, strings.TrimLeft(rest, "/")), nil
	case "plugins", "pluginfacts", "locales", "scripts", "tasks":
		return nil, kit.Unsupported("a source in the %s mount", mount)
	}
	mounts, err := r.mounts()
	if err != nil {
		return nil, err
	}
	root, ok := mounts[mount]
	if !ok {
		return List{{Name: text + " (fileserver.conf has no such mount; modules are under puppet:///modules/)"}}, nil
	}
	return List{{Name: text, Path: filepath.Join(root, rest), trusted: true, mount: root}}, nil
}

func (r *Resolver) inModule(text, path string) (list List) {
	module, rest, _ := strings.Cut(path, "/")
	for _, folder := range r.moduleFolders(module) {
		list = append(list, Source{Name: text, Path: filepath.Join(folder, "files", rest), trusted: true})
	}
	if list == nil {
		return List{{Name: text + " (the module path is empty)"}}
	}
	return list
}

// moduleFolders gives the first folder of that name on the module path or, with none, wherever one may appear.
func (r *Resolver) moduleFolders(module string) []string {
	folders, known := r.modules[module]
	if known {
		return folders
	}
	for _, parent := range r.modulepath {
		folder, _ := filepath.Abs(filepath.Join(parent, module))
		if info, err := os.Stat(folder); err == nil && info.IsDir() {
			folders = []string{folder}
			break
		}
		folders = append(folders, folder)
	}
	r.modules[module] = folders
	return folders
}
