package bus

import (
	"context"
	"errors"
	"slices"

	"github.com/tautcm/taut/bus/internal/ledger"
	"github.com/tautcm/taut/bus/internal/link"
	"github.com/tautcm/taut/bus/internal/record"
)

// Readable finds out in which environments the broker's policy lets an identity list the nodes. A node is not
// told its policy, so it has to try. The broker logs each refusal, so each environment is tried only once.
type Readable struct {
	admin   *Admin
	allowed map[record.Token]bool
}

// Readable starts with nothing known.
func (a *Admin) Readable() *Readable { return &Readable{admin: a, allowed: map[record.Token]bool{}} }

// Among narrows a list of environments, in which none means all, to those that may be read. It is confined
// if that leaves any out. For all, it tries those that the homes name, and the node's own.
func (r *Readable) Among(ctx context.Context, environments []string, own string) (readable []string, confined bool, err error) {
	candidates := environmentTokens(environments)
	if candidates == nil {
		if allowed, err := r.allows(ctx, record.Any); allowed || err != nil {
			return nil, false, err
		}
		names, err := r.admin.Names(ctx)
		if err != nil {
			return nil, false, err
		}
		candidates, confined = environmentTokens(append(names.Environments, own)), true
	}
	slices.Sort(candidates)
	for _, environment := range slices.Compact(candidates) {
		allowed, err := r.allows(ctx, environment)
		switch {
		case err != nil:
			return nil, false, err
		case !allowed:
			confined = true
		case environment == record.Unknown:
			readable = append(readable, record.UnknownName)
		default:
			readable = append(readable, environment.Text())
		}
	}
	return readable, confined, nil
}

func (r *Readable) allows(ctx context.Context, environment record.Token) (bool, error) {
	if allowed, isKnown := r.allowed[environment]; isKnown {
		return allowed, nil
	}
	_, err := r.admin.conn.Read(ctx, ledger.Scope{Type: record.StatusType, Environment: environment}.Filter())
	if err != nil && !errors.Is(err, link.ErrDenied) {
		return false, err
	}
	r.allowed[environment] = err == nil
	return err == nil, nil
}
