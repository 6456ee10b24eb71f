package hiera

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"

	"github.com/tautcm/taut/internal/testenv"
	"github.com/tautcm/taut/lang/internal/datafile"
	"github.com/tautcm/taut/lang/internal/value"
)

// randomJSON draws from few keys and scalars, so that two values often meet.
func randomJSON(random *rand.Rand, depth int) string {
	scalars := []string{`"a"`, `"b"`, `"c"`, `"a"`, `"b"`, `"--a"`, `"--b"`, `"a,c"`, `"--"`, `""`, "1", "null", "false"}
	var parts []string
	switch shape := random.IntN(4); {
	case depth == 0 || shape == 0:
		return scalars[random.IntN(len(scalars))]
	case shape == 1:
		itemDepth := random.IntN(2) * (depth - 1)
		for range random.IntN(6) {
			parts = append(parts, randomJSON(random, itemDepth))
		}
		return "[" + strings.Join(parts, ",") + "]"
	}
	for _, key := range random.Perm(3)[:random.IntN(4)] {
		parts = append(parts, fmt.Sprintf(`"k%d":%s`, key, randomJSON(random, depth-1)))
	}
	return "{" + strings.Join(parts, ",") + "}"
}

const gemMerges = `
puts JSON.generate(JSON.parse($stdin.read).map do |higher, lower, options|
  [DeepMerge.deep_merge!(higher, lower, options.transform_keys(&:to_sym))]
rescue StandardError
  'error'
end)`

func TestDeepMergeAgreesWithTheGem(t *testing.T) {
	testenv.Programs(t, "ruby", "puppet")
	options := []string{
		`"knockout_prefix":"--"`, `"unpack_arrays":","`, `"merge_hash_arrays":true`, `"sort_merged_arrays":true`,
		`"overwrite_arrays":true`, `"extend_existing_arrays":true`, `"preserve_unmergeables":true`,
	}
	random := rand.New(rand.NewPCG(1, 1))
	var cases []string
	for range 5000 {
		chosen := options[random.IntN(len(options))] + "," + options[random.IntN(3)]
		cases = append(cases, fmt.Sprintf("[%s,%s,{%s}]", randomJSON(random, 4), randomJSON(random, 3), chosen))
	}
	ruby := exec.Command("ruby", "-rjson", "-rdeep_merge/core", "-e", gemMerges)
	ruby.Stdin = strings.NewReader("[" + strings.Join(cases, ",") + "]")
	output, err := ruby.Output()
	var answers []json.RawMessage
	if err != nil || json.Unmarshal(output, &answers) != nil {
		t.Fatalf("ruby: %v: %s", err, output)
	}
	for i, text := range cases {
		parsed, _ := datafile.ParseJSON("case", []byte(text))
		given := parsed.(value.Array)
		var merged value.Value
		how, err := deepStrategy(given[2].(*value.Hash))
		if err == nil {
			merged, err = how.merge(given[0], given[1])
		}
		got := value.Value(value.Array{merged})
		if err != nil {
			got = value.String("error")
		}
		if want, _ := datafile.ParseJSON("answer", answers[i]); value.Describe(got) != value.Describe(want) {
			t.Errorf("%s:\n got %s\nwant %s", text, value.Describe(got), value.Describe(want))
		}
	}
}
