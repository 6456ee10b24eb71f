package main

import (
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tautcm/taut/bus"
	"github.com/tautcm/taut/engine/daemon"
)

func newBusServeCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the embedded broker",
		Long: `Run the embedded NATS broker, alone or as one of a cluster of three.

On loopback it speaks plain text and trusts every local user. Anywhere else, or
with --ssldir, it needs a certificate from each node. It follows changes to its
policy, its certificate and crl.pem while it runs.`,
		Example: `  taut bus serve --listen 127.0.0.1:4222
  taut bus serve --listen :4222 --policy /etc/taut/policy.yaml \
    --peer-listen :6222 --peers bus2.example.com:6222,bus3.example.com:6222`,
		Args:        cobra.NoArgs,
		Annotations: map[string]string{longRunning: "true"},
	}
	flags := addBrokerFlags(cmd.Flags(), "", "127.0.0.1:4222")
	addIdentityFlags(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		options := flags.options
		options.StoreDir, options.Log = daemon.BrokerDir(a.vardir), a.log
		options.Insecure = busInsecure(cmd)
		if options.Certname, options.SSLDir, err = a.identity(cmd, flags.addresses()); err != nil {
			return err
		}
		// Files are followed anyway, and a broker goes on when whatever reads its log has gone.
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGPIPE)
		broker, err := bus.Serve(options)
		if err != nil {
			return err
		}
		defer broker.Close()
		a.log.Info("the bus is listening on " + broker.Address())
		select {
		case <-broker.Ready():
			a.log.Info("the bus is ready")
		case <-cmd.Context().Done():
		}
		<-cmd.Context().Done()
		return nil
	}
	return cmd
}

// brokerFlags are those of `bus serve`, and with a prefix those of a broker inside `run`.
type brokerFlags struct{ options bus.BrokerOptions }

func addBrokerFlags(flags *pflag.FlagSet, prefix, listen string) *brokerFlags {
	f := &brokerFlags{}
	flags.StringVar(&f.options.Listen, prefix+"listen", listen, "run a broker on this `address`, HOST:PORT")
	flags.StringVar(&f.options.PeerListen, prefix+"peer-listen", "", "the `address` on which the broker meets the others of its cluster")
	listFlag(flags, &f.options.Peers, prefix+"peers", "the `addresses` on which those others do")
	flags.StringVar(&f.options.PolicyFile, prefix+"policy", "", "the `file` that says what the broker lets each node do")
	return f
}

// addresses lists where the broker listens. With no host, that is everywhere.
func (f *brokerFlags) addresses() []string {
	return slices.DeleteFunc([]string{f.options.Listen, f.options.PeerListen}, func(address string) bool { return address == "" })
}
