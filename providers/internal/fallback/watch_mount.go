package fallback

import (
	"cmp"

	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/internal/mount"
)

func watchMount(m managed) kit.Watches {
	return append(mount.Watch(m.declaration), m.files(cmp.Or(m.text("target"), "/etc/fstab")))
}
