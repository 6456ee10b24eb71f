package faults

import (
	"fmt"
	"slices"
	"time"

	"github.com/tautcm/taut/integration/internal/harness"
)

const (
	// tick is how often the machines and the pools are looked after.
	tick        = 25 * time.Millisecond
	maxLateness = 200 * time.Millisecond
)

// play carries out a round. On a machine too busy to keep up, the rest of the round is put off, since
// catching up would cut faults short.
func (f *fleet) play(steps round) {
	began := time.Now()
	for _, step := range steps {
		if late := time.Since(began) - step.at; late > maxLateness {
			began = began.Add(late - maxLateness)
		}
		for due := began.Add(step.at); time.Now().Before(due); f.tend() {
			time.Sleep(min(tick, time.Until(due)))
		}
		switch {
		case step.begin != nil:
			f.begin(step.begin)
		case step.end != nil:
			f.end(step.end)
		case step.advance != "":
			f.advance(step.advance)
		default:
			f.backUp(step.backup)
		}
		f.tend()
	}
}

// tend keeps each machine as the faults in force would have it, and checks the latest pools.
func (f *fleet) tend() {
	for _, name := range machines {
		f.machines[name].become(f.conditionOf(name))
	}
	f.checkPools()
}

func (f *fleet) conditionOf(name string) condition {
	var c condition
	for _, fault := range f.inForce {
		if !slices.Contains(fault.targets, name) {
			continue
		}
		switch fault.effect {
		case killed, wiped, restored:
			c.down = true
		case frozen:
			c.frozen = true
		case diskFull:
			c.full = true
		}
	}
	return c
}

func (f *fleet) begin(fault *fault) {
	f.note(fault.String(), slices.Concat(fault.targets, fault.unreachable)...)
	f.inForce = append(f.inForce, fault)
	switch fault.effect {
	case cutOff:
		f.dropPackets()
	case wiped:
		for _, name := range fault.targets {
			f.machines[name].wipe()
			f.noteForgetting(name, fault)
		}
	case restored:
		for _, name := range fault.targets {
			f.machines[name].restore(fault.backup, fault.inPlace)
			f.noteForgetting(name, fault)
		}
	}
}

func (f *fleet) end(ended *fault) {
	f.note(fmt.Sprintf("fault %d ends", ended.number), slices.Concat(ended.targets, ended.unreachable)...)
	f.inForce = slices.DeleteFunc(f.inForce, func(other *fault) bool { return other == ended })
	if ended.effect == cutOff {
		f.dropPackets()
	}
}

// noteForgetting tells the checker how far back a collector may go after a wipe or a restore. With no vardir
// it has the brokers' word, and they have at least what was agreed.
func (f *fleet) noteForgetting(name string, fault *fault) {
	i := slices.Index(collectors, name)
	if i < 0 {
		return
	}
	f.checkPools()
	c := f.collectors[i]
	c.known = f.agreed
	if fault.effect == restored {
		c.known = c.knownAtBackup[fault.backup]
	}
	c.forgotAfter = c.known
}

// dropPackets sets the bridge, in one step, to the partitions in force.
func (f *fleet) dropPackets() {
	script := "flush set bridge faults lost\n"
	lose := func(from, to string) {
		script += fmt.Sprintf("add element bridge faults lost { %s . %s }\n", address(from), address(to))
	}
	for _, fault := range f.inForce {
		for _, from := range fault.targets {
			for _, to := range fault.unreachable {
				lose(from, to)
				if !fault.oneWay {
					lose(to, from)
				}
			}
		}
	}
	harness.Must(f.t, "nft", script)
}

func (f *fleet) backUp(number int) {
	f.note(fmt.Sprint("backup ", number), machines...)
	for _, name := range machines {
		f.machines[name].backUp(number)
	}
	for _, c := range f.collectors {
		c.knownAtBackup[number] = c.known
	}
}
