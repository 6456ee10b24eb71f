package broker

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/tautcm/taut/bus/internal/record"
)

// defaultMaxSize bounds one node's records, as stored, where no policy says otherwise.
const defaultMaxSize size = 32 << 20

// A size is a number of bytes, which a policy gives as 512KB, 64MB or 1GB. Zero means that it gives none.
type size int64

var (
	sizePattern = regexp.MustCompile(`^([1-9][0-9]{0,8}) *([KMG])I?B$`)
	sizeUnits   = map[string]size{"K": 1 << 10, "M": 1 << 20, "G": 1 << 30}
)

// UnmarshalYAML refuses a bare number, which could be meant as bytes or as megabytes.
func (s *size) UnmarshalYAML(node *yaml.Node) error {
	parts := sizePattern.FindStringSubmatch(strings.ToUpper(node.Value))
	if parts == nil {
		return fmt.Errorf("line %d: max_size must be a size such as 512KB, 64MB or 1GB", node.Line)
	}
	count, err := strconv.Atoi(parts[1])
	*s = size(count) * sizeUnits[parts[2]]
	return err
}

// maxSize gives the bytes that all of a node's records may take, under the policy as it is now.
func (g *gate) maxSize(node record.Token) int64 {
	applied := g.rules.Load()
	if applied == nil { // plain text has no policy
		return int64(defaultMaxSize)
	}
	entry, _ := applied.policy.entry(node.Text())
	return int64(cmp.Or(entry.MaxSize, applied.policy.MaxSize, defaultMaxSize))
}
