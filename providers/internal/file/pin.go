package file

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/tautcm/taut/internal/pinned"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/internal/sources"
)

// pinSources has the spec take module files from the revision, which keeps just what a check reads of them.
func (c *Catalog) pinSources(ctx context.Context, s *spec) error {
	list, err := c.Sources.Pin(ctx, s.sources, s.use())
	if err != nil {
		return s.redactError(err)
	}
	s.sources = list
	if s.recursion == nil {
		return nil
	}
	// Each copy would be a new revision, with one more copy in it.
	for _, entry := range list.Pinned() {
		if entry.Path == s.path && entry.IsFolder() && !isAmong(s.path, list) {
			return kit.FailAlone(s.redactError(fmt.Errorf("%s is inside its own source", s.path)))
		}
	}
	return nil
}

func isAmong(path string, list sources.List) bool {
	for _, source := range list {
		if source.Path == path {
			return true
		}
	}
	return false
}

func (s *spec) use() (use sources.Use) {
	if s.follow || s.checksumValue != "" {
		use.Want |= pinned.Follow
	}
	if s.ensure == absent {
		return use
	}
	use.Want |= pinned.Content
	if s.sourcePermissions != "ignore" {
		use.Want |= pinned.Access
	}
	if strings.HasSuffix(s.checksum, "time") {
		use.Want |= pinned.Times
	}
	if how := s.recursion; how != nil {
		use.Depth, use.All = how.limit, how.allSources
		use.Skips = func(relative string) bool { return how.skips(filepath.Join(s.path, relative), filepath.Base(relative)) }
	}
	return use
}
