package origin

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tautcm/taut/engine/revision"
)

// The records that r10k and g10k leave in an environment's folder.
const (
	r10kRecord = ".r10k-deploy.json"
	g10kRecord = ".g10k-deploy.json"
)

// A deployRecord is what both tools write. r10k replaces it when it has finished with an environment, well or
// badly. g10k removes it, unpacks the control repository, writes it without success, and again after the modules.
type deployRecord struct {
	path      string
	signature string
	succeeded bool
}

// recordIn takes a record that cannot be understood, as while g10k writes it, for one without success.
func recordIn(dir string) (deployRecord, bool) {
	for _, name := range []string{r10kRecord, g10kRecord} {
		path := filepath.Join(dir, name)
		data, isThere := readRecord(path)
		if !isThere {
			continue
		}
		var fields struct {
			Signature any   `json:"signature"`
			Success   *bool `json:"deploy_success"`
		}
		err := json.Unmarshal(data, &fields)
		signature, _ := fields.Signature.(string)
		// r10k signs an environment that has no source "plain-default" or "bare-default".
		if strings.HasSuffix(signature, "-default") {
			signature = ""
		}
		// The first releases of r10k did not say how it went.
		return deployRecord{path, signature, err == nil && (fields.Success == nil || *fields.Success)}, true
	}
	return deployRecord{}, false
}

// A stamp is what the tool that made a deploy says of it. It is an input of the compile, since a commit that
// touches nothing else is a new deploy all the same.
type stamp struct {
	// dir is where the search began. The zero stamp is that of code with no folder.
	dir string
	// id is git's commit or a record's signature, or empty.
	id string
	// commit and record are the two sources of that.
	commit  string
	record  deployRecord
	head    string
	sources []string
}

// stampOf goes by the nearest checkout or record at or above a folder's real place.
func stampOf(dir string) *stamp {
	s := &stamp{dir: dir}
	if dir == "" {
		return s
	}
	s.sources = []string{filepath.Join(dir, ".git", "HEAD"), filepath.Join(dir, r10kRecord), filepath.Join(dir, g10kRecord)}
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return s
	}
	for above := resolved; !s.readFrom(above) && above != "/"; {
		above = filepath.Dir(above)
	}
	return s
}

func (s *stamp) readFrom(dir string) (found bool) {
	record, hasRecord := recordIn(dir)
	if hasRecord {
		s.record, s.sources = record, append(s.sources, record.path)
	}
	git, isCheckout := checkoutAt(dir)
	// etckeeper commits all of /etc whenever a package is installed, which is no deploy.
	isCheckout = isCheckout && exists(git.headPath()) && !exists(filepath.Join(dir, ".etckeeper"))
	if isCheckout {
		commit, sources := git.head()
		s.commit, s.head, s.sources = commit, git.headPath(), append(s.sources, sources...)
	}
	s.id = cmp.Or(s.commit, record.signature)
	return hasRecord || isCheckout
}

// landmark is the file whose loss would show that the tool is at work again.
func (s *stamp) landmark() string {
	if s.record.path == "" && s.commit != "" {
		return s.head
	}
	return s.record.path
}

// hasChanged goes by what the sources say, so a fetch, or a deploy tool that found nothing to do, is no change.
func (s *stamp) hasChanged() bool { return !s.equal(stampOf(s.dir)) }

func (s *stamp) equal(other *stamp) bool {
	return s.dir == other.dir && s.commit == other.commit && s.record == other.record && slices.Equal(s.sources, other.sources)
}

var (
	// git describe puts a g before the hash.
	hexWord = regexp.MustCompile(`\bg?([0-9a-f]{7,64})\b`)
	uuid    = regexp.MustCompile(`[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
	// These are a time of day, a date, and seconds since 1970 or a date with no separators.
	timestamp = regexp.MustCompile(`\d:\d\d|\d{4}[-/]\d\d[-/]\d\d|\d\d?[-/.]\d\d?[-/.](?:19|20)\d\d|\d{10}|(?:19|20)\d\d[01]\d[0-3]\d`)
)

// maxID bounds an id, which goes into every event.
const maxID = 64

// idFromVersion makes an id of what config_version printed. It returns "" if that is empty or tells the time.
func idFromVersion(version string) string {
	if hash := commitIn(version); hash != "" {
		return hash
	}
	if timestamp.MatchString(version) {
		return ""
	}
	if version = strings.Join(strings.Fields(strings.ToValidUTF8(version, "?")), " "); len(version) > maxID {
		return revision.DigestID(sha256.Sum256([]byte(version)))
	}
	return version
}

// commitIn prefers a whole hash, and then the last short one: scripts put the host's name first, which may
// look like a hash. A short one needs a digit and a letter, or it could be a number or a word.
func commitIn(text string) (hash string) {
	for _, match := range hexWord.FindAllStringSubmatch(strings.ReplaceAll(uuid.ReplaceAllString(text, " "), "_", " "), -1) {
		word := match[1]
		if objectName.MatchString(word) {
			return word
		}
		if strings.ContainsAny(word, "abcdef") && strings.ContainsAny(word, "0123456789") {
			hash = word
		}
	}
	return hash
}
