package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tautcm/taut/bus"
	"github.com/tautcm/taut/engine/daemon"
)

func newBusPolicyCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "policy",
		Short: "Print a policy for the nodes that a broker knows, or a starter",
		Long: `Print a policy that holds each node to the environment and the types that it
has now, and makes --certname the admin. Check it before you use it.

The nodes are those in the broker's store in --vardir, which is not changed; the
broker may be running or stopped. With no nodes there, it prints a starter.`,
		Example: `  taut bus policy >/etc/taut/policy.yaml
  taut bus policy --bus tls://bus.example.com >policy.yaml`,
		Args: cobra.NoArgs,
	}
	flags := addAdminFlags(cmd)
	cmd.Flags().Lookup("bus").Usage = "ask the brokers at these `URLs`, and read no store"
	// TAUT_BUS may well name the very broker that is waiting for this policy.
	commandLineOnly(cmd.Flags(), "bus")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		admin, _, err := a.identity(cmd, nil)
		if err != nil {
			return err
		}
		var survey bus.Survey
		if cmd.Flags().Changed("bus") {
			err = flags.use(a, func(connection *bus.Admin) (err error) {
				survey, err = connection.Survey(cmd.Context())
				return err
			})
		} else {
			survey, err = bus.SurveyStore(cmd.Context(), daemon.BrokerDir(a.vardir))
		}
		switch {
		case errors.Is(err, bus.ErrNoStore):
			a.log.Info(err.Error() + ", so this is a starter; --vardir names another")
		case err != nil:
			return err
		case survey.Count() == 0:
			a.log.Info("the broker knows no nodes, so this is a starter")
		}
		_, err = fmt.Fprint(cmd.OutOrStdout(), survey.Draft(admin))
		return err
	}
	return cmd
}
