// Package providers turns a catalog's declarations into resources that the engine can run: natively
// where taut implements the type, and through Puppet where it does not.
package providers

import (
	"errors"
	"io"

	"github.com/tautcm/taut/internal/displaced"
	"github.com/tautcm/taut/internal/puppethttp"
	"github.com/tautcm/taut/providers/internal/anchor"
	"github.com/tautcm/taut/providers/internal/concat"
	"github.com/tautcm/taut/providers/internal/entries/authorizedkey"
	"github.com/tautcm/taut/providers/internal/entries/cron"
	"github.com/tautcm/taut/providers/internal/entries/fileline"
	"github.com/tautcm/taut/providers/internal/entries/host"
	"github.com/tautcm/taut/providers/internal/entries/inisetting"
	"github.com/tautcm/taut/providers/internal/entries/sshkey"
	"github.com/tautcm/taut/providers/internal/exec"
	"github.com/tautcm/taut/providers/internal/fallback"
	"github.com/tautcm/taut/providers/internal/file"
	"github.com/tautcm/taut/providers/internal/group"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/internal/mount"
	"github.com/tautcm/taut/providers/internal/notify"
	"github.com/tautcm/taut/providers/internal/packages"
	"github.com/tautcm/taut/providers/internal/resources"
	"github.com/tautcm/taut/providers/internal/schedule"
	"github.com/tautcm/taut/providers/internal/service"
	"github.com/tautcm/taut/providers/internal/tidy"
	"github.com/tautcm/taut/providers/internal/user"
	"github.com/tautcm/taut/watchers"
)

// Settings are what every provider is given.
type Settings = kit.Settings

// A Site is one catalog and where its code came from.
type Site = kit.Site

// A Commitment holds what preparing a Site has put off until Commit.
type Commitment = kit.Commitment

// ErrUnreadable marks the refusal of a collected resource whose source is not on this machine, or not yet.
var ErrUnreadable = kit.ErrUnreadable

// A Registry holds one provider for each native type, and the fallback.
type Registry struct {
	native   map[string]kit.Provider
	fallback kit.Provider
	// inForce belongs to the catalog that was committed last.
	inForce *Commitment
}

// NewRegistry makes the providers. None starts a process or a connection until it has work.
func NewRegistry(settings Settings) *Registry {
	if settings.Files == nil {
		settings.Files = watchers.NewFiles() // It starts nothing, since nothing will subscribe.
	}
	if settings.Daemon {
		settings.Displaced = displaced.New(settings.Vardir)
	}
	if settings.Web == nil {
		settings.Web = puppethttp.New(puppethttp.Options{Settings: settings.Puppet, Log: settings.Log})
	}
	joiner := concat.New(settings)
	r := &Registry{
		fallback: fallback.New(settings),
		native: map[string]kit.Provider{
			"Concat_file":     joiner,
			"Concat_fragment": joiner,
			"File":            file.New(settings),
			"Filebucket":      kit.Each(file.PrepareBucket),
			"Tidy":            tidy.New(settings),

			"Anchor":  anchor.New(settings),
			"Exec":    exec.New(settings),
			"Group":   group.New(settings),
			"Mount":   mount.New(settings),
			"Package": packages.New(settings),
			"User":    user.New(settings),
			"Notify":  notify.New(settings),
			"Service": service.New(settings),

			"Cron":               cron.New(settings),
			"File_line":          fileline.New(settings),
			"Host":               host.New(settings),
			"Ini_setting":        inisetting.New(settings),
			"Schedule":           schedule.New(settings),
			"Ssh_authorized_key": authorizedkey.New(settings),
			"Sshkey":             sshkey.New(settings),
		},
	}
	r.native["Resources"] = resources.New(settings, r.native)
	return r
}

// Commit has the providers go by a catalog that they have prepared, in place of the one before. It is quick.
func (r *Registry) Commit(next *Commitment) {
	if r.inForce != nil && r.inForce != next {
		r.inForce.Revoke()
	}
	r.inForce = next
	next.Commit()
}

// Close ends whatever the providers started. Call it after the engine has stopped.
func (r *Registry) Close() error {
	err := closeProvider(r.fallback)
	for _, provider := range r.native {
		err = errors.Join(err, closeProvider(provider))
	}
	return err
}

func closeProvider(provider kit.Provider) error {
	if closer, ok := provider.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}
