package sources

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tautcm/taut/internal/pinned"
	"github.com/tautcm/taut/internal/puppethttp"
	"github.com/tautcm/taut/internal/writers"
	"github.com/tautcm/taut/providers/internal/kit"
)

// A Resolver turns the sources that one catalog declares into places.
type Resolver struct {
	modulepath []string
	modules    map[string][]string
	mounts     func() (map[string]*mount, error)
	// files is nil if module files are read where they are, and late is true if no more may be pinned.
	files *pinned.Set
	late  bool
	// writers is nil if a live source is read whoever is writing it.
	writers *writers.Memory
	// web is nil if no source on the web is to be read.
	web *puppethttp.Client
}

// NewResolver reads nothing until a source needs it.
func NewResolver(site *kit.Site, certname string) *Resolver {
	return &Resolver{
		modulepath: site.Modulepath,
		files:      site.Files,
		late:       site.Late,
		modules:    map[string][]string{},
		mounts:     sync.OnceValues(func() (map[string]*mount, error) { return readMounts(site.FileserverConfig, certname) }),
	}
}

// FetchWith gives the client for sources on the web.
func (r *Resolver) FetchWith(client *puppethttp.Client) { r.web = client }

// AwaitWriters keeps a live source from being copied while a writer has it open.
func (r *Resolver) AwaitWriters(memory *writers.Memory) { r.writers = memory }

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
	for i := range list {
		list[i].writers = r.writers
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
		return List{r.onWeb(scheme, text)}, nil
	}
	return nil, fmt.Errorf("source must be an absolute path or a puppet, file, http or https URL, not %q", withoutSecrets(text))
}

var secretsOfURL = regexp.MustCompile(`//.*@|\?.*`)

// withoutSecrets cuts the password and the query from a text that may have been meant as a URL.
func withoutSecrets(text string) string {
	return secretsOfURL.ReplaceAllStringFunc(text, func(secret string) string {
		if strings.HasPrefix(secret, "//") {
			return "//"
		}
		return ""
	})
}

func (r *Resolver) served(text, path string) (List, error) {
	if slices.Contains(strings.Split(path, "/"), "..") {
		return List{{Name: text, refusal: fmt.Errorf("the source %s may not climb out of its mount: remove the '..'", text)}}, nil
	}
	name, rest, _ := strings.Cut(path, "/")
	switch name {
	case "modules":
		return r.inModule(text, "files", rest)
	case "plugins", "pluginfacts", "locales", "scripts", "tasks":
		return nil, kit.Unsupported("a source in the %s mount", name)
	}
	mounts, err := r.mounts()
	if err != nil {
		return nil, err
	}
	mount, ok := mounts[name]
	if !ok {
		return List{{Name: text + " (fileserver.conf has no such mount; modules are under puppet:///modules/)"}}, nil
	}
	return List{{Name: text, Path: filepath.Join(mount.folder, rest), mount: mount}}, nil
}

// inModule finds a path, whose first part names a module, in one of that module's folders.
func (r *Resolver) inModule(text, subfolder, path string) (list List, err error) {
	module, rest, _ := strings.Cut(strings.TrimLeft(path, "/"), "/")
	folders, err := r.moduleFolders(module)
	if err != nil {
		return nil, err
	}
	for _, folder := range folders {
		list = append(list, Source{Name: text, Path: filepath.Join(folder, subfolder, rest), inModule: true})
	}
	if list == nil {
		return List{{Name: text + " (the module path is empty)"}}, nil
	}
	return list, nil
}

// moduleFolders gives the first folder of that name on the module path or, with none, wherever one may appear.
func (r *Resolver) moduleFolders(module string) ([]string, error) {
	folders, known := r.modules[module]
	if known {
		return folders, nil
	}
	for _, parent := range r.modulepath {
		folder, _ := filepath.Abs(filepath.Join(parent, module))
		if exists, err := r.isFolder(folder); err != nil {
			return nil, err
		} else if exists {
			folders = []string{folder}
			break
		}
		folders = append(folders, folder)
	}
	r.modules[module] = folders
	return folders, nil
}

func (r *Resolver) isFolder(path string) (bool, error) {
	if r.files != nil {
		entry, err := r.pinPath(context.Background(), path, pinned.Follow) // It is one stat.
		if !r.isTooLate(err) {
			return err == nil && entry.IsFolder(), err
		}
	}
	info, err := os.Stat(path)
	return err == nil && info.IsDir(), nil
}
