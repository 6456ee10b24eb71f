package bus

import (
	"context"

	"github.com/nats-io/nats.go"

	"github.com/tautcm/taut/bus/internal/broker"
	"github.com/tautcm/taut/bus/internal/broker/store"
	"github.com/tautcm/taut/bus/internal/link"
)

// A Survey is what a broker's records say of the nodes, from which a policy can be drafted.
type Survey = broker.Survey

// ErrNoStore means that no broker has kept records in a folder.
var ErrNoStore = store.ErrNoStore

// SurveyStore finds the nodes in a broker's store, which it does not change. The broker may be running.
func SurveyStore(ctx context.Context, storeDir string) (survey Survey, err error) {
	err = store.ReadCopy(ctx, storeDir, func(server nats.InProcessConnProvider) error {
		conn, err := link.Dial(ctx, link.Target{Local: server, Client: "taut bus policy"})
		if err != nil {
			return err
		}
		defer conn.Close()
		return survey.Read(ctx, conn)
	})
	return survey, err
}

// Survey finds the nodes on the bus. The identity must be one that may read everything.
func (a *Admin) Survey(ctx context.Context) (survey Survey, err error) {
	err = survey.Read(ctx, a.conn)
	return survey, err
}
