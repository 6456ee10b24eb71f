package bus

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/tautcm/taut/bus/internal/link"
	"github.com/tautcm/taut/bus/internal/record"
)

// One name, one machine. A daemon publishes only while the name's claim is its own, and the broker lets
// just one replace a claim. A newcomer replaces it only after asking in vain whether its holder is there.
// An apply asks too, but claims nothing, so a daemon never waits for one.

// maxDoublings bounds the wait of a daemon that keeps losing its name, to some minutes.
const maxDoublings = 6

// A nameInUse is the fault of a process that leaves the name to the daemon that holds it.
type nameInUse struct{ certname, holder string }

func (e *nameInUse) Error() string {
	return fmt.Sprintf("the name %s is in use by %s, so nothing is published from here; "+
		"give each machine a certname of its own, or stop one of the two", e.certname, e.holder)
}

// A tenure is how a process stands with its name, through all its connections.
type tenure struct {
	// token is that of this daemon's claim, and is empty unless it holds the name as far as it knows.
	token string
	// yields is set from when another daemon has answered until this process takes the name.
	yields bool
	// losses counts how often the name was taken from this daemon since it last published in full.
	losses int
}

func (c *Client) tenure() tenure {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.outbox.tenure
}

func (c *Client) updateTenure(update func(*tenure)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	update(&c.outbox.tenure)
}

// seatOf names a vardir on this boot of this machine, which a copy of the vardir or of the whole disk does
// not share. It is empty if that cannot be told.
func seatOf(options Options) string {
	var vardir syscall.Stat_t
	boot, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if options.ViewFile == "" || err != nil || syscall.Stat(filepath.Dir(options.ViewFile), &vardir) != nil {
		return ""
	}
	digest := sha256.Sum256(fmt.Appendf(boot, "%d %d", vardir.Dev, vardir.Ino))
	return hex.EncodeToString(digest[:8])
}

// secureName reads the node's records, and returns nil if this process may replace them.
func (p *publisher) secureName(ctx context.Context) error {
	if p.client.tenure().yields { // most likely it still does, which needs no reading
		if err := p.askForHolder(ctx, 1); err != nil {
			return err
		}
	}
	isContested := p.namesakes.takeChallenge()
	if err := p.read(ctx); err != nil {
		return err
	}
	claim, _ := record.Decode[record.Claim](p.stored[record.ClaimKey(p.node)].Payload) // a corrupt one is nobody's
	token := p.client.tenure().token
	// A machine that was cloned while it ran has this token too, so a contest is settled with a new one.
	if token != "" && token == claim.Token && !isContested && !p.isReleased(claim) {
		p.namesakes.tell(record.Taking, "")
		return nil
	}
	probes := p.probesBeforeTaking(claim)
	if err := p.askForHolder(ctx, probes); err != nil {
		return err
	}
	return p.takeName(ctx, claim, probes > 0)
}

// probesBeforeTaking is how many probes must go unanswered before a claim may be replaced.
func (p *publisher) probesBeforeTaking(claim record.Claim) int {
	// A holder needs less than this to come back to a broker that was restarted.
	patient := int(rejoinTime / probeWait)
	stored, exists := p.stored[record.ClaimKey(p.node)]
	switch own := p.client.tenure(); {
	case own.yields: // even with no claim, since the broker may have been wiped
		// On a slow link, answers queue behind a large set. Two daemons must not cut each other short for ever.
		return patient << min(max(own.losses-1, 0), maxDoublings)
	case !exists || p.isReleased(claim):
		return 0
	case own.token != "" && (own.token == claim.Token || len(stored.Payload) == 0):
		return 0
	case len(stored.Payload) == 0: // retired, though perhaps still running
		return 1
	case p.seat != "" && p.seat == claim.Seat: // the vardir's lock shows that the holder is dead
		return 1
	}
	return patient
}

// isReleased reports whether a claim's daemon has signed off, or an apply has found it gone.
func (p *publisher) isReleased(claim record.Claim) bool {
	for key, message := range p.stored {
		if key.Type != record.StatusType {
			continue
		}
		if status, err := record.DecodeStatus(key, message.Payload); err == nil && claim.Token != "" && status.Releases == claim.Token {
			return true
		}
	}
	return false
}

// askForHolder returns a nameInUse if any of so many probes is answered.
func (p *publisher) askForHolder(ctx context.Context, probes int) error {
	holder, isThere, err := p.namesakes.ask(ctx, probes)
	if !isThere {
		return err
	}
	p.client.updateTenure(func(t *tenure) {
		if t.token != "" {
			t.losses++
		}
		t.token, t.yields = "", true
	})
	clear(p.lastSets)
	return &nameInUse{certname: p.client.options.Certname, holder: holder}
}

// takeName replaces a claim. isInDoubt says that its holder did not sign off, and may be frozen or cut off.
func (p *publisher) takeName(ctx context.Context, replaced record.Claim, isInDoubt bool) error {
	token := ""
	if p.client.options.OneShot {
		p.releases = replaced.Token
	} else {
		token = rand.Text()
		err := p.putBody(ctx, record.ClaimKey(p.node), record.Claim{Token: token, Seat: p.seat})
		if errors.Is(err, link.ErrDenied) {
			return &deniedError{fmt.Sprintf("the broker does not let %s claim its name; upgrade the brokers, "+
				"or run `taut bus config` again for an external NATS", p.client.options.Certname)}
		}
		if err != nil {
			return err
		}
	}
	p.client.updateTenure(func(t *tenure) { t.token, t.yields = token, false })
	p.namesakes.tell(record.Taking, "")
	if !isInDoubt {
		return nil
	}
	p.fences = true
	return p.read(ctx) // the holder may have written while it was asked for
}
