package faults

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"
)

var (
	brokers    = []string{"bus1", "bus2", "bus3"}
	exporters  = []string{"web1", "web2", "web3", "web4", "web5", "web6", "web7", "web8"}
	collectors = []string{"lb1", "lb2", "lb3", "lb4"}
	nodes      = slices.Concat(exporters, collectors)
	machines   = slices.Concat(brokers, nodes)
)

// retiree publishes once, and is retired after the first backup has been taken.
const retiree = "old"

// A kind is a kind of fault, as the report counts them.
type kind string

const (
	killBrokers       kind = "kill brokers"
	killNodes         kind = "kill nodes"
	freezeBrokers     kind = "freeze brokers"
	freezeNodes       kind = "freeze nodes"
	partition         kind = "partition"
	partitionOneWay   kind = "partition one way"
	partitionTwoPeers kind = "partition two brokers"
	fillBrokers       kind = "fill brokers' disks"
	fillNodes         kind = "fill nodes' disks"
	wipeOneBroker     kind = "wipe one broker"
	wipeTwoBrokers    kind = "wipe two brokers"
	wipeAllBrokers    kind = "wipe all brokers"
	wipeExporter      kind = "wipe an exporter"
	wipeCollector     kind = "wipe a collector"
	restoreOneBroker  kind = "restore one broker"
	restoreAllBrokers kind = "restore all brokers"
	restoreExporter   kind = "restore an exporter"
	restoreCollector  kind = "restore a collector"
)

// A collector that has lost its view depends on the brokers, and brokers that have lost their records depend
// on the collectors' views. When both forget, nobody knows of an exporter that is down. So rounds take
// turns: in one the collectors may forget, and a single broker; in the next any number of brokers may.
var (
	commonKinds = []kind{
		killBrokers, killNodes, freezeBrokers, freezeNodes, partition, partitionOneWay, partitionTwoPeers,
		fillBrokers, fillNodes, wipeOneBroker, restoreOneBroker, wipeExporter, restoreExporter,
	}
	collectorsForget = slices.Concat(commonKinds, []kind{wipeCollector, restoreCollector, killNodes})
	brokersForget    = slices.Concat(commonKinds, []kind{wipeTwoBrokers, wipeAllBrokers, restoreAllBrokers})
)

// An effect is what a fault does to its targets.
type effect int

const (
	killed   effect = iota // kill -9, and down while it lasts
	frozen                 // SIGSTOP
	cutOff                 // packets vanish, so no connection is told that it has ended
	diskFull               // whatever is freed is filled again
	wiped                  // killed, and the vardir removed
	restored               // killed, and the vardir replaced by an earlier backup
)

// A fault lasts for a while, and may overlap any other of its round.
type fault struct {
	number  int
	kind    kind
	effect  effect
	targets []string
	// unreachable are the machines to which the packets of a cutOff target are lost.
	unreachable []string
	oneWay      bool
	// backup is the number of the one that is restored.
	backup int
	// inPlace restores only the files that differ, which leaves fewer signs than a fresh copy does.
	inPlace bool
	lasts   time.Duration
}

func (f *fault) String() string {
	text := fmt.Sprintf("fault %d, %s: %v", f.number, f.kind, f.targets)
	switch {
	case f.inPlace:
		text += fmt.Sprint(" in place from backup ", f.backup)
	case f.effect == restored:
		text += fmt.Sprint(" from backup ", f.backup)
	case f.oneWay:
		text += fmt.Sprint(" cannot send to ", f.unreachable)
	case f.effect == cutOff:
		text += fmt.Sprint(" from ", f.unreachable)
	}
	return fmt.Sprint(text, " for ", f.lasts)
}

// A step does one thing, at a time from the start of its round.
type step struct {
	at         time.Duration
	begin, end *fault
	// advance names an exporter that gets its next generation.
	advance string
	// backup is the number of one to take, of every machine. Number 0 is taken before the first round.
	backup int
}

// A round is steps in order of time. The last ends the round's last fault.
type round []step

const (
	faultsPerRound = 50
	meanAdvanceGap = 300 * time.Millisecond
	meanBackupGap  = 5 * time.Second
)

type scheduler struct {
	random          *rand.Rand
	faults, backups int
}

// newSchedule makes at least two rounds, with so many faults in all.
func newSchedule(seed uint64, faults int) []round {
	s := &scheduler{random: rand.New(rand.NewPCG(seed, 0))}
	size := min(faultsPerRound, (faults+1)/2)
	var rounds []round
	for s.faults < faults {
		rounds = append(rounds, s.round(min(size, faults-s.faults), len(rounds)%2 == 1))
	}
	return rounds
}

func (s *scheduler) round(faults int, brokersMayForget bool) round {
	kinds, forgetful := collectorsForget, s.pick(brokers, 1)
	if brokersMayForget {
		kinds, forgetful = brokersForget, brokers
	}
	var steps round
	var now, end time.Duration
	nextBackup := s.gap(meanBackupGap)
	for _, kind := range s.deal(kinds, faults) {
		now += s.faultGap()
		for ; nextBackup < now; nextBackup += s.gap(meanBackupGap) {
			s.backups++
			steps = append(steps, step{at: nextBackup, backup: s.backups})
		}
		f := s.fault(kind, forgetful)
		steps = append(steps, step{at: now, begin: f}, step{at: now + f.lasts, end: f})
		end = max(end, now+f.lasts)
	}
	for at := s.gap(meanAdvanceGap); at < end; at += s.gap(meanAdvanceGap) {
		// The last exporters seldom change, so after a wipe they must publish again with no new code to prompt them.
		rank := min(s.random.IntN(len(exporters)), s.random.IntN(len(exporters)))
		steps = append(steps, step{at: at, advance: exporters[rank]})
	}
	slices.SortStableFunc(steps, func(a, b step) int { return cmp.Compare(a.at, b.at) })
	return steps
}

// deal takes cards from shuffled decks, so that no kind is left out by chance.
func (s *scheduler) deal(deck []kind, count int) []kind {
	var dealt []kind
	for len(dealt) < count {
		for _, i := range s.random.Perm(len(deck)) {
			dealt = append(dealt, deck[i])
		}
	}
	return dealt[:count]
}

// fault makes one of a kind. Where it wipes or restores one broker, that is one of the forgetful.
func (s *scheduler) fault(kind kind, forgetful []string) *fault {
	s.faults++
	f := &fault{number: s.faults, kind: kind, lasts: s.duration()}
	switch kind {
	case killBrokers:
		f.effect, f.targets = killed, s.some(brokers)
	case killNodes:
		f.effect, f.targets = killed, s.some(nodes)
	case freezeBrokers:
		f.effect, f.targets = frozen, s.some(brokers)
	case freezeNodes:
		f.effect, f.targets = frozen, s.some(nodes)
	case fillBrokers:
		f.effect, f.targets = diskFull, s.some(brokers)
	case fillNodes:
		f.effect, f.targets = diskFull, s.some(nodes)
	case partition, partitionOneWay:
		side := slices.Concat(s.pick(brokers, s.random.IntN(len(brokers)+1)), s.some(nodes))
		rest := slices.DeleteFunc(slices.Clone(machines), func(name string) bool { return slices.Contains(side, name) })
		f.effect, f.targets, f.unreachable, f.oneWay = cutOff, side, rest, kind == partitionOneWay
	case partitionTwoPeers: // both still reach the third
		pair := s.pick(brokers, 2)
		f.effect, f.targets, f.unreachable, f.oneWay = cutOff, pair[:1], pair[1:], s.random.IntN(2) == 0
	case wipeOneBroker:
		f.effect, f.targets = wiped, s.pick(forgetful, 1)
	case wipeTwoBrokers:
		f.effect, f.targets = wiped, s.pick(brokers, 2)
	case wipeAllBrokers:
		f.effect, f.targets = wiped, brokers
	case wipeExporter:
		f.effect, f.targets = wiped, s.pick(exporters, 1)
	case wipeCollector:
		f.effect, f.targets = wiped, s.pick(collectors, 1)
	case restoreOneBroker:
		f.effect, f.targets = restored, s.pick(forgetful, 1)
	case restoreAllBrokers:
		f.effect, f.targets = restored, brokers
	case restoreExporter:
		f.effect, f.targets = restored, s.pick(exporters, 1)
	case restoreCollector:
		f.effect, f.targets = restored, s.pick(collectors, 1)
	}
	if f.effect == restored {
		f.backup, f.inPlace = s.earlierBackup(), s.random.IntN(2) == 0
	}
	return f
}

// earlierBackup favours the latest, which is hardest to tell from the present, and number 0, in which the
// retiree is still active.
func (s *scheduler) earlierBackup() int {
	choices := []int{s.backups, 0, s.random.IntN(s.backups + 1)}
	return choices[s.random.IntN(len(choices))]
}

// duration is mostly short. One fault in ten outlasts the time that taut takes to notice silence.
func (s *scheduler) duration() time.Duration {
	if s.random.IntN(10) == 0 {
		return s.between(7*time.Second, 11*time.Second)
	}
	return s.between(50*time.Millisecond, 1500*time.Millisecond)
}

// faultGap gives bursts of faults, with lulls between. At an even pace the bus would hardly ever be up, and
// few pools would be written. The next burst often finds the fleet halfway through healing.
func (s *scheduler) faultGap() time.Duration {
	if s.random.IntN(7) == 0 {
		return s.between(2*time.Second, 7*time.Second)
	}
	return s.gap(200 * time.Millisecond)
}

func (s *scheduler) between(least, most time.Duration) time.Duration {
	return (least + time.Duration(s.random.Int64N(int64(most-least)))).Round(time.Millisecond)
}

func (s *scheduler) gap(mean time.Duration) time.Duration {
	return time.Duration(min(s.random.ExpFloat64(), 5) * float64(mean)).Round(time.Millisecond)
}

// some picks at least one name, and more often few than many.
func (s *scheduler) some(names []string) []string {
	return s.pick(names, 1+min(s.random.IntN(len(names)), s.random.IntN(len(names))))
}

func (s *scheduler) pick(names []string, count int) []string {
	var picked []string
	for _, i := range s.random.Perm(len(names))[:count] {
		picked = append(picked, names[i])
	}
	return picked
}

func countKinds(rounds []round) map[kind]int {
	counts := map[kind]int{}
	for _, step := range slices.Concat(rounds...) {
		if step.begin != nil {
			counts[step.begin.kind]++
		}
	}
	return counts
}

func TestScheduleFollowsFromTheSeedAndHasEveryKind(t *testing.T) {
	for seed := range uint64(20) {
		rounds := newSchedule(seed, shortRun)
		if !reflect.DeepEqual(rounds, newSchedule(seed, shortRun)) || reflect.DeepEqual(rounds, newSchedule(seed+1, shortRun)) {
			t.Fatalf("seed %d does not decide the schedule", seed)
		}
		counts := countKinds(rounds)
		for _, kind := range slices.Concat(collectorsForget, brokersForget) {
			if counts[kind] == 0 {
				t.Errorf("seed %d has no %q", seed, kind)
			}
		}
	}
}
