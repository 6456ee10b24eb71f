package engine

import (
	"testing"
	"time"

	"github.com/tautcm/taut/providers/resource"
)

func fileOnMount(name string) spec {
	s := file(name).requiring("volume")
	s.kind, s.traits.OnMount = resource.Wrong, true
	return s
}

func TestWrongContentBeneathAMountWaitsForIt(t *testing.T) {
	withGrace(t, []spec{mount("volume"), fileOnMount("conf")}, func(w *world) {
		w.drift("conf")
		w.want(w.after(0), "apply conf")

		w.failApply("volume", &resource.CommandError{Err: errBroken})
		w.drift("volume", "conf")
		w.want(w.after(30*time.Second), "apply volume")
		w.failApply("volume", nil)
		w.want(w.after(time.Hour), "apply volume", "apply conf")
	})
}

func TestAMountGetsItsGraceWhoeverFindsItGone(t *testing.T) {
	withGrace(t, []spec{mount("volume"), fileOnMount("conf")}, func(w *world) {
		w.with("volume", func(t *thing) { t.value = "unmounted" })
		w.drift("conf")
		w.want(w.after(usualGrace.Default / 2))
		w.want(w.after(usualGrace.Default), "apply volume", "apply conf")
	})
}

// systemd unmounts at once what belongs to a device that it does not see.
func TestAMountThatNeverLastsIsNotFoughtAndStillBlocks(t *testing.T) {
	withGrace(t, []spec{mount("volume"), directory("data", "/data").requiring("volume")}, func(w *world) {
		w.with("volume", func(t *thing) {
			t.effect = func() {
				t.value = "drifted"
				t.wake()
			}
		})
		w.drift("volume", "data")
		w.want(w.after(10*time.Minute), "apply volume", "apply volume")
	})
}
