package main

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	systemd "github.com/coreos/go-systemd/v22/daemon"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"go.uber.org/zap"

	"github.com/tautcm/taut/bus"
	"github.com/tautcm/taut/engine/daemon"
)

func newBusServeCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the embedded broker",
		Long: `Run the embedded NATS broker, alone or as one of a cluster of three.

On loopback it speaks plain text, to its own user's processes. Anywhere else, or
with --ssldir, it needs a certificate from each node, and a --policy, which
"taut bus policy" drafts. It follows changes to its policy, its certificate and
crl.pem while it runs.

It logs "the bus is ready", and tells systemd so, once it holds the records. A
new cluster needs all of its members for that; afterwards a majority will do.`,
		Example: `  taut bus serve --listen 127.0.0.1:4222
  taut bus serve --listen :4222 --policy /etc/taut/policy.yaml \
    --peer-listen :6222 --peers bus2.example.com:6222,bus3.example.com:6222`,
		Args:        cobra.NoArgs,
		Annotations: map[string]string{longRunning: "true"},
	}
	flags := addBrokerFlags(cmd.Flags(), "", "127.0.0.1:4222")
	httpAddress := cmd.Flags().String("http", "", "serve /health and /metrics on this `address`, such as 127.0.0.1:9441")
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
		if *httpAddress != "" {
			stop, err := serveBrokerHTTP(*httpAddress, broker, a.log)
			if err != nil {
				return err
			}
			defer stop()
		}
		announceReadiness(cmd.Context(), broker, a.log)
		<-cmd.Context().Done()
		notifySystemd(systemd.SdNotifyStopping)
		return nil
	}
	return cmd
}

func serveBrokerHTTP(address string, broker *bus.Broker, log *zap.Logger) (stop func(), err error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("--http: %w", err)
	}
	log.Info("serving http://" + listener.Addr().String())
	server := &http.Server{Handler: broker.Handler(), ReadHeaderTimeout: 10 * time.Second, ErrorLog: zap.NewStdLog(log)}
	go func() { _ = server.Serve(listener) }() // it returns when it is closed
	return func() { _ = server.Close() }, nil
}

// announceReadiness returns once the broker is ready. Until then `systemctl status` shows what it waits for.
func announceReadiness(ctx context.Context, broker *bus.Broker, log *zap.Logger) {
	for ticks := time.Tick(time.Second); ; {
		select {
		case <-broker.Ready():
			log.Info("the bus is ready")
			notifySystemd(systemd.SdNotifyReady + "\nSTATUS=")
			return
		case <-ticks:
			notifySystemd("STATUS=" + broker.Self().Reason)
		case <-ctx.Done():
			return
		}
	}
}

// notifySystemd does nothing unless systemd has started the broker.
func notifySystemd(state string) { _, _ = systemd.SdNotify(false, state) }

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
