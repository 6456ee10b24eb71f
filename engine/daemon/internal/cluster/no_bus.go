package cluster

import (
	"errors"
	"fmt"

	"github.com/tautcm/taut/engine/origin"
	"github.com/tautcm/taut/engine/plan"
)

const noBusAdvice = "give --bus URL, or --bus none if this node stands alone"

var errNoBus = errors.New("this catalog collects from other nodes, and would lose what they export: " + noBusAdvice)

// lacksBus is false for a node that has none on purpose.
func (m *Member) lacksBus() bool { return m.client == nil && !m.config.Alone }

// Permit refuses to enforce a plan that would take the lack of a bus for a lack of exports. For a plan that
// it lets pass, it gives the warnings of WarnWithoutBus.
func (m *Member) Permit(prepared *plan.Plan, noop bool) error {
	if prepared.Compiled.Collects && m.lacksBus() && (!noop || prepared.Enforces()) {
		return errNoBus
	}
	m.WarnWithoutBus(prepared.Compiled)
	return nil
}

// WarnWithoutBus says, once each, that a preview lacks other nodes' exports, and that this node's go nowhere.
func (m *Member) WarnWithoutBus(compiled *origin.Compiled) {
	if !m.lacksBus() {
		return
	}
	if compiled.Collects {
		m.warnOfCollecting.Do(func() {
			m.config.Log.Warn("this catalog collects, but there is no bus, so other nodes' exports are missing from it: " + noBusAdvice)
		})
	}
	if exports := compiled.Catalog.Exports; len(exports) > 0 {
		m.warnOfExporting.Do(func() {
			what := exports[0].Ref.String()
			if len(exports) > 1 {
				what += fmt.Sprintf(" and %d more", len(exports)-1)
			}
			m.config.Log.Warn("this catalog exports " + what + ", but there is no bus, so no other node gets its exports: " + noBusAdvice)
		})
	}
}
