// Package faults runs three brokers and a dozen nodes, each in a network namespace with a small disk of its
// own, under a seeded schedule of kills, freezes, partitions, wipes, restores and full disks.
//
// All the while the exporters' code moves on to higher generations, and every line that they export names
// its generation. One exporter also moves between environments. Each pool that a collector writes is recorded,
// and must be whole and no older than the one before. The faults come in rounds. After each round comes a calm
// point, at which the fleet has to heal.
//
//	faults_test.go    the run, and its flags
//	schedule_test.go  what happens when, from the seed alone
//	checker_test.go   what an exporter exports, and the verdict on a collector's pools
//	recorder_test.go  how every pool is seen
//	fleet_test.go     the machines, their network and their code
//	machine_test.go   one process and its disk
//	inject_test.go    how faults begin, overlap and end
//	calm_test.go      what must hold at a calm point
package faults

import (
	"testing"

	"github.com/tautcm/taut/integration/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
