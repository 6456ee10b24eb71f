package engine

import (
	"testing"
	"time"

	"github.com/tautcm/taut/providers/resource"
)

func TestAGuardIsNotAskedUntilItsCommandHasBeenFollowedUp(t *testing.T) {
	specs := []spec{
		{name: "compare", want: "same", traits: resource.Traits{Command: true}},
		{name: "reload", refresher: true, subscribe: []string{"compare"}},
		{name: "store", refresher: true, subscribe: []string{"reload"}},
	}
	withGrace(t, specs, func(w *world) {
		w.with("reload", func(reload *thing) {
			reload.effect = func() {
				w.things["compare"].value = "drifted"
				w.things["compare"].wake()
			}
		})
		w.with("store", func(store *thing) {
			store.effect = func() { w.things["compare"].value = "same" }
		})
		w.drift("compare")
		w.want(w.after(time.Minute), "apply compare", "refresh reload", "refresh store")
	})
}
