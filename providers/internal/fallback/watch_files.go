package fallback

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/resource"
	"github.com/tautcm/taut/watchers"
)

// This file has the rules of watch_table.go for types whose state is in files that take some finding.

func watchFile(m managed) kit.Watches {
	watches := kit.Watches{m.recursed(m.onlyPath())}
	for _, source := range m.texts("source") {
		switch path := strings.TrimPrefix(source, "file://"); {
		case filepath.IsAbs(path):
			watches = append(watches, m.recursed(path))
		case !strings.HasPrefix(source, "puppet:///modules/"): // A module's file changes only with the revision.
			return append(watches, kit.Unwatched("its source"))
		}
	}
	return watches
}

// recursed watches a path as deep as a file's recurse and recurselimit go.
func (m managed) recursed(path string) resource.Watcher {
	recurse, limit := m.text("recurse"), m.text("recurselimit")
	switch {
	case recurse == "" || recurse == "false" || limit == "0":
		return m.files(path)
	case limit == "1":
		return m.entries(path)
	}
	return m.tree(path)
}

func watchTidy(m managed) kit.Watches {
	watches := kit.Watches{m.recursed(m.onlyPath())}
	if m.declaration.Params.Has("age") {
		watches = append(watches, kit.Unwatched("the ages of its files"))
	}
	return watches
}

// watchApacheModule takes in all of the configuration, since the provider asks Apache what that loads.
func watchApacheModule(m managed) kit.Watches {
	if m.provider == "redhat" {
		return kit.Watches{m.tree("/etc/httpd")}
	}
	return kit.Watches{m.tree("/etc/apache2")}
}

// alternativesDirectory has a file for each link group, with its mode and its choices.
func alternativesDirectory(m managed) string {
	if m.provider == "rpm" || m.provider == "chkconfig" {
		return "/var/lib/alternatives"
	}
	return "/var/lib/dpkg/alternatives"
}

func watchAlternatives(m managed) kit.Watches {
	return kit.Watches{m.files(filepath.Join("/etc/alternatives", m.name()), filepath.Join(alternativesDirectory(m), m.name()))}
}

// watchAlternativeEntry watches the choice itself too, which is not listed while its file is missing.
func watchAlternativeEntry(m managed) kit.Watches {
	if group := m.text("altname"); group != "" {
		return kit.Watches{m.files(filepath.Join(alternativesDirectory(m), group), m.name())}
	}
	return kit.Watches{m.entries(alternativesDirectory(m)), m.files(m.name())}
}

func watchAptKey(m managed) kit.Watches {
	watches := kit.Watches{m.files("/etc/apt/trusted.gpg"), m.entries("/etc/apt/trusted.gpg.d")}
	if m.isTrue("refresh") {
		watches = append(watches, kit.Unwatched("whether the key has expired"))
	}
	return watches
}

func watchArchive(m managed) kit.Watches {
	watches := kit.Watches{m.files(m.onlyPath(), m.text("creates"))}
	if m.declaration.Params.Has("checksum_url") || m.declaration.Params.Has("digest_url") {
		watches = append(watches, kit.Unwatched("the checksum at its URL"))
	}
	return watches
}

func watchACL(m managed) kit.Watches {
	if m.isTrue("recursive") && m.text("recursemode") == "deep" {
		return kit.Watches{m.tree(m.onlyPath())}
	}
	return watchNamedFiles(m)
}

func watchRabbitPlugin(m managed) kit.Watches {
	return kit.Watches{m.files("/etc/rabbitmq/enabled_plugins"), kit.Unwatched("its state in RabbitMQ")}
}

// watchCertificate is for a certificate or a request, which may be compared with its key and its template.
func watchCertificate(m managed) kit.Watches {
	// A repair would overwrite a new certificate whose key has yet to be put beside it.
	if m.isTrue("force") {
		return kit.Watches{kit.Unwatched("its file, and whether that matches its key")}
	}
	return kit.Watches{m.files(m.onlyPath(), m.text("private_key"), m.text("template"))}
}

// watchRepository leaves out what is checked out. A repair is a forced checkout or a hard reset, which would
// destroy the work of someone who has just switched branches, committed or begun a rebase.
func watchRepository(m managed) kit.Watches {
	return kit.Watches{m.files(m.onlyPath()), kit.Unwatched("its revision and its remotes")}
}

// watchYumRepository watches every file that a repository's section may be in.
func watchYumRepository(m managed) kit.Watches {
	const configuration = "/etc/yum.conf"
	directories := []string{"/etc/yum.repos.d", "/etc/yum/repos.d"}
	text, _ := os.ReadFile(configuration) // Without it, the provider has its defaults too.
	reposdirSetting := regexp.MustCompile(`(?m)^reposdir\s*=(.*(?:\n[ \t].*)*)`)
	if setting := reposdirSetting.FindSubmatch(text); setting != nil {
		directories = strings.Fields(strings.ReplaceAll(string(setting[1]), ",", " "))
	}
	return kit.Watches{m.files(configuration), m.entries(directories...)}
}

// patternCharacters make a name in a glob, or in a path of Augeas's, stand for others.
const patternCharacters = "*?[$("

var (
	// augeasAbsolute finds the paths of Augeas's tree in commands, as far as they are plain.
	augeasAbsolute = regexp.MustCompile(`(?:^|[\s'"\[(])/files(/[^\s'"\[\]]*)`)
	// augeasRelative finds the path in a command that starts from the context.
	augeasRelative = regexp.MustCompile(`(?m)^\s*(?:(?:ins|insert)\s+\S+\s+\w+|def(?:var|node)\s+\S+|\w+)\s+['"]?([^\s'"\[\]]+)`)
)

// watchAugeas watches the one file that `incl` loads, or else those that the context and the commands lead into.
func watchAugeas(m managed) kit.Watches {
	root, incl := cmp.Or(m.text("root"), "/"), m.text("incl")
	if incl != "" && !strings.ContainsAny(incl, patternCharacters) {
		return kit.Watches{m.files(filepath.Join(root, incl))}
	}
	nodes := []string{incl}
	if incl == "" {
		nodes = augeasNodes(m.text("context"), append(m.texts("changes"), m.texts("onlyif")...))
	}
	var watches kit.Watches
	isComplete := len(nodes) > 0
	seen := map[string]bool{}
	for _, node := range nodes {
		path, isFile := fileOfNode(root, node)
		switch {
		case seen[path]:
		case isFile:
			watches = append(watches, m.files(path))
		case path == "":
			isComplete = false
		default:
			tree := kit.WatchPaths(m.settings.Files, watchers.Tree, path)
			tree.IgnoreNamesWith(".augnew") // A check saves what it would change in such a file.
			watches = append(watches, tree)
		}
		seen[path] = true
	}
	if !isComplete || m.hides("changes") || m.hides("onlyif") {
		watches = append(watches, kit.Unwatched("any other file that its commands reach"))
	}
	return watches
}

// augeasNodes returns the places in the tree that commands name, without the leading /files.
func augeasNodes(context string, commands []string) (nodes []string) {
	base, isInFiles := strings.CutPrefix(context, "/files")
	if _, isFile := fileOfNode("/", base); isInFiles && isFile {
		nodes = append(nodes, base) // The commands may be Sensitive, and so not given.
	}
	for _, command := range commands {
		for _, match := range augeasAbsolute.FindAllStringSubmatch(command, -1) {
			nodes = append(nodes, match[1])
		}
		for _, match := range augeasRelative.FindAllStringSubmatch(command, -1) {
			if path := match[1]; isInFiles && path[0] != '/' && path[0] != '$' {
				nodes = append(nodes, base+"/"+path)
			}
		}
	}
	return nodes
}

// fileOfNode finds where a node of Augeas's tree leaves the file system: at a file, or at something missing
// that may become a file or a directory, or at the directory in which a pattern picks files. It returns
// no path where that would be a whole directory as wide as /etc.
func fileOfNode(root, node string) (path string, isFile bool) {
	path = root
	depth := 0
	for name := range strings.SplitSeq(strings.TrimPrefix(node, "/"), "/") {
		if name == "" || strings.ContainsAny(name, patternCharacters) {
			break
		}
		path = filepath.Join(path, name)
		depth++
		if info, err := os.Stat(path); err != nil || !info.IsDir() {
			return path, err == nil
		}
	}
	if depth < 2 {
		return "", false
	}
	return path, false
}
