package fallback

import (
	"github.com/tautcm/taut/providers/internal/accounts"
	"github.com/tautcm/taut/providers/internal/entries/cron"
	"github.com/tautcm/taut/providers/internal/kit"
)

// These rules borrow the watchers of the native providers that handed the resources on.

func watchService(m managed) kit.Watches { return m.shared.services.For(m.declaration, m.provider) }

func watchCron(m managed) kit.Watches { return kit.Watches{cron.WatchSpool(m.settings.Files)} }

func watchGroup(m managed) kit.Watches { return watchAccount(m, accounts.GroupKind) }

func watchUser(m managed) kit.Watches {
	watches := watchAccount(m, accounts.UserKind)
	if keys := m.text("purge_ssh_keys"); keys != "" && keys != "false" {
		watches = append(watches, kit.Unwatched("its key files"))
	}
	return watches
}

func watchAccount(m managed, kind accounts.Kind) kit.Watches {
	if m.provider == "ldap" {
		return kit.Watches{kit.Unwatched("its entry in LDAP")}
	}
	return kit.Watches{accounts.Watch(m.settings.Files, kind, m.name())}
}
