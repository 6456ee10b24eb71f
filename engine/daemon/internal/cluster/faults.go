package cluster

import (
	"errors"

	"github.com/tautcm/taut/engine/daemon/internal/certname"
	"github.com/tautcm/taut/engine/plan"
	"github.com/tautcm/taut/lang"
)

// KindOfFault is what other nodes may read of a catalog's fault. The error itself may quote code, data or a
// command's output, and stays on this node.
func KindOfFault(fault error) string {
	if export, is := errors.AsType[*plan.ExportFault](fault); is {
		return export.Summary
	}
	if errors.Is(fault, lang.ErrFactProgram) {
		return "a fact program has failed"
	}
	if errors.Is(fault, certname.ErrUnsettled) {
		return "its host has another name now"
	}
	return "its catalog has a fault"
}

// KindOfStaleness is the same for a reason why what is deployed is not in force.
func KindOfStaleness(reason error) string {
	if place := lang.PlaceOf(reason); place != "" {
		return "its code does not compile, at " + place
	}
	return "its catalog is not that of its current code and data"
}
