package fallback

import (
	"slices"

	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/internal/packagewatch"
)

func watchPackage(m managed) kit.Watches {
	if m.hides("command") || m.hides("provider") {
		return kit.Watches{kit.Unwatched("its state in its package manager")}
	}
	lineage := m.lineage
	if len(lineage) == 0 {
		lineage = m.texts("provider")
	}
	var command string
	if declared := m.texts("command"); len(declared) > 0 {
		command = declared[0]
	}
	return m.shared.packages.Follow(packagewatch.Package{
		Lineage:  lineage,
		Command:  command,
		Source:   m.text("source"),
		IsLatest: slices.Contains(m.texts("ensure"), "latest"),
	})
}

// watchPackagePurge is for a purge of packages, which asks every package manager that the host has.
func watchPackagePurge(m managed) kit.Watches {
	return append(m.shared.packages.Follow(packagewatch.Package{}), kit.Unwatched("the packages of any other package manager"))
}

// isRecheckAfterTransaction picks out the checks that come just as a script may call its package manager again.
// A package's first check is never one, since it must see the repositories as they are now.
func isRecheckAfterTransaction(batch []*rubyResource) bool {
	isFirstCheck := slices.ContainsFunc(batch, func(member *rubyResource) bool { return !member.wasChecked })
	return !isFirstCheck && batch[0].ref.Type == "Package" && batch[0].provider.shared.packages.IsJustAfterRpmTransaction()
}
