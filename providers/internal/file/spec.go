package file

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/internal/sources"
	"github.com/tautcm/taut/providers/internal/tree"
)

// A spec is one declaration, validated.
type spec struct {
	path    string
	ensure  kind
	content content
	target  string
	sources sources.List
	// Any of the owners or groups will do, and the first is the one that is set.
	owners, groups []string
	mode           mode

	checksum, checksumValue string
	sourcePermissions       string
	validateCommand         string
	validatePlaceholder     string
	backup                  backup
	recursion               *recursion
	labelling               *labelling

	replace, force, follow, showDiff bool
	// sensitive content is never shown, and secrets are the other Sensitive values.
	sensitive bool
	secrets   []string
}

type recursion struct {
	// remote leaves alone whatever the source lacks.
	remote, purge, allSources bool
	limit, maxFiles           int
	ignore                    tree.Patterns
	// spared holds the paths beneath that other resources manage, sorted.
	spared []string
}

func (c *Catalog) parse(path string, params graph.Params) (spec, error) {
	// Modules pass false for these two to mean that they are not set, and Puppet takes it so.
	for _, name := range []string{"owner", "validate_cmd"} {
		if kit.IsFalse(params.Get(name)) {
			params = slices.DeleteFunc(slices.Clone(params), func(p graph.Param) bool { return p.Name == name })
		}
	}
	r := &reader{Params: params}
	s := spec{
		path:                filepath.Clean(path),
		owners:              r.Texts("owner"),
		groups:              r.Texts("group"),
		checksum:            r.choice("checksum", checksums...),
		checksumValue:       r.Text("checksum_value"),
		sourcePermissions:   r.choice("source_permissions", "ignore", "use", "use_when_creating"),
		validateCommand:     r.Text("validate_cmd"),
		validatePlaceholder: r.Text("validate_replacement"),
		replace:             r.flag("replace", true),
		force:               r.flag("force", false),
		follow:              r.choice("links", "manage", "follow") == "follow",
		showDiff:            r.flag("show_diff", true),
		sensitive:           graph.HasSensitive(r.Get("content")) || graph.HasSensitive(r.Get("source")),
		secrets:             secretsIn(params),
	}
	if !filepath.IsAbs(path) || strings.ContainsRune(path, 0) {
		r.fail(fmt.Errorf("the path must be absolute, not %q; if that is only a title, set path too", path))
	}
	if slices.Contains(s.groups, "") || kit.IsFalse(r.Get("group")) {
		r.fail(errors.New("group must not be empty or false"))
	}
	var err error
	s.mode, err = parseMode(r.Get("mode"))
	r.fail(err)
	s.sources, err = c.Sources.Resolve(r.Texts("source"))
	r.fail(err)
	s.readEnsure(r)
	if s.checksum == "etag" && c.provider.settings.PuppetVersion < 8 {
		r.fail(errors.New("checksum => etag is not in Puppet 7"))
	}
	s.readChecksum(r)
	s.readRecursion(r)
	s.readLabelling(r)
	if slices.Equal(r.Texts("backup"), []string{""}) {
		r.fail(errors.New("backup must be false, a suffix or the name of a filebucket, not empty"))
	}
	s.backup, err = c.parseBackup(r.first("backup"))
	r.fail(err)
	r.refuseTheRest()
	if r.err == nil {
		return s, s.unusable(r)
	}
	return s, s.redactError(r.err)
}

// unusable finds the values that Puppet lets into a catalog, and then cannot apply.
func (s *spec) unusable(r *reader) error {
	switch ensure := graph.Flatten(r.Get("ensure")); {
	case s.ensure == link && len(ensure) > 0 && !kit.IsString(ensure[0]):
		return kit.FailAlone(fmt.Errorf("ensure must be file, directory, link, present, absent or a link's target, not %s", graph.Describe(ensure[0])))
	case r.Has("source") && len(s.sources) == 0 && s.ensure != absent:
		return kit.FailAlone(errors.New("source is an empty list"))
	}
	return nil
}

// bucketReference is content that Puppet takes to be the name of something in a filebucket.
var bucketReference = regexp.MustCompile(`\A\{(md5|sha\d+)\}[0-9a-f]{32,}\z`)

func (s *spec) readEnsure(r *reader) {
	if slices.Contains(r.Texts("target"), "") {
		r.fail(errors.New("target must not be empty"))
	}
	if s.target = r.first("target"); s.target == "notlink" {
		s.target = ""
	}
	switch values := graph.Flatten(graph.Unwrap(r.Get("content"))); {
	case len(values) == 0:
	case !isText(values[len(values)-1]):
		r.fail(errors.New("content must be a string; interpolate the value, or convert it with String() or to_json()"))
	case bucketReference.MatchString(graph.Text(values[len(values)-1])):
		r.fail(kit.Unsupported("content that names a file in a filebucket"))
	default: // Of several, Puppet writes the last.
		s.content = text(graph.Text(values[len(values)-1]))
	}
	switch ensure := r.first("ensure"); {
	case ensure == "" && len(r.Texts("ensure")) > 0:
		r.fail(errors.New("ensure must be file, directory, link, present, absent or a link's target, not empty"))
	case ensure == "" && s.target != "":
		s.ensure = link
	case ensure == "" && s.content != nil:
		s.ensure = regular
	case ensure != "":
		if s.ensure = ensureValues[ensure]; s.ensure == unmanaged {
			s.ensure, s.target = link, ensure
		}
	}
	if s.content != nil && s.target != "" || r.Has("source") && (s.content != nil || s.target != "") {
		r.fail(errors.New("only one of content, source and target may be set; an ensure that is not file, directory, link, present or absent is a target"))
	}
}

var ensureValues = map[string]kind{
	"absent": absent, "false": absent, "present": present, "file": regular, "directory": folder, "link": link,
}

func isText(value graph.Value) bool {
	switch graph.Unwrap(value).(type) {
	case graph.String, graph.Binary:
		return true
	}
	return false
}

func (s *spec) readChecksum(r *reader) {
	_, digests := algorithms[strings.TrimSuffix(s.checksum, "lite")]
	switch {
	case s.checksum == "none" && len(s.sources) > 0:
		r.fail(errors.New("a source cannot be compared with checksum => none"))
	case !digests && s.content != nil:
		r.fail(fmt.Errorf("content cannot be compared with checksum => %s", s.checksum))
	case s.checksumValue == "":
	case algorithms[s.checksum] == nil:
		r.fail(kit.Unsupported("checksum_value with checksum => %s", s.checksum))
	case len(s.checksumValue) != 2*algorithms[s.checksum]().Size() || strings.Trim(s.checksumValue, "0123456789abcdef") != "":
		r.fail(fmt.Errorf("checksum_value is not a %s checksum in lower-case hexadecimal; set checksum to its kind", s.checksum))
	}
}

func (s *spec) readRecursion(r *reader) {
	recurse := r.choice("recurse", "false", "true", "remote")
	how := recursion{
		remote:     recurse == "remote",
		purge:      r.flag("purge", false),
		allSources: r.choice("sourceselect", "first", "all") == "all",
		limit:      r.number("recurselimit", 0, math.MaxInt),
		maxFiles:   r.number("max_files", -1, 0),
	}
	ignore := graph.Unwrap(r.Get("ignore"))
	if _, isList := ignore.(graph.Array); ignore != nil && !isList && !kit.IsString(ignore) && !kit.IsFalse(ignore) {
		r.fail(fmt.Errorf("ignore must be a pattern or a list of them, not %s", graph.Describe(r.Get("ignore"))))
	}
	switch {
	case recurse == "false":
		return
	case how.remote && len(s.sources) == 0:
		r.fail(errors.New("recurse => remote needs a source"))
	case s.checksumValue != "":
		r.fail(kit.Unsupported("checksum_value with recurse"))
	}
	if !kit.IsFalse(ignore) {
		how.ignore = tree.NewPatterns(r.Texts("ignore"))
	}
	s.recursion = new(how)
}
