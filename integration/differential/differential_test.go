package differential

import (
	"flag"
	"math/rand/v2"
	"strconv"
	"testing"
)

var (
	differentialRounds = flag.Int("differential", 1, "how many rounds of random programs to compare with Puppet")
	differentialSeed   = flag.Uint64("differential-seed", 1, "the seed of the first round; each later round has the next")
)

// eachRound runs a subtest, named by its seed, for each round.
func eachRound(t *testing.T, round func(*testing.T, dice)) {
	t.Helper()
	for i := range uint64(*differentialRounds) {
		seed := *differentialSeed + i
		t.Run("seed="+strconv.FormatUint(seed, 10), func(t *testing.T) { round(t, dice{rand.New(rand.NewPCG(seed, 1))}) })
	}
}

type dice struct{ *rand.Rand }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func (d dice) pick(options ...string) string { return options[d.IntN(len(options))] }

// sometimes picks an option one time in n, and otherwise gives "".
func (d dice) sometimes(n int, options ...string) string {
	if !d.oneIn(n) {
		return ""
	}
	return d.pick(options...)
}

func (d dice) shuffled(items []string) []string {
	d.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return items
}
