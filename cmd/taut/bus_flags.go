package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tautcm/taut/bus"
	"github.com/tautcm/taut/engine/daemon"
	"github.com/tautcm/taut/lang"
)

// addIdentityFlags adds the flags that say who connects, unless the command has them.
func addIdentityFlags(flags *pflag.FlagSet) {
	if flags.Lookup("certname") == nil {
		flags.String("certname", "", "this node's `name` (default: its fully qualified host name)")
	}
	if flags.Lookup("ssldir") == nil {
		flags.String("ssldir", "", "the `folder` of this node's certificate, laid out as Puppet's; the bus then uses TLS")
	}
	flags.Bool("bus-insecure", false, "allow plain text with other users and machines, and servers with no accounts; whoever can connect can then act as root on a collector")
}

// busInsecure reads --bus-insecure, which addIdentityFlags adds.
func busInsecure(cmd *cobra.Command) bool {
	insecure, _ := cmd.Flags().GetBool("bus-insecure") // false for a command that has no such flag
	return insecure
}

// identity gives the node's name, and its ssldir if TLS was asked for or is needed. Puppet's own
// ssldir is the default, but does not by itself turn TLS on.
func (a *app) identity(cmd *cobra.Command, addresses []string) (certname, ssldir string, err error) {
	if cmd.Flags().Changed("ssldir") || bus.NeedsTLS(addresses, busInsecure(cmd)) {
		ssldir = a.setting("ssldir", &err)
	}
	if certname = a.setting("certname", &err); certname == "" && err == nil {
		factsFile, _ := cmd.Flags().GetString("facts") // empty for a command that has no such flag
		certname, err = a.defaultCertname(cmd.Context(), factsFile)
	}
	return certname, ssldir, err
}

// defaultCertname is the name that the daemon would go by, which need not be the one that the host has now.
func (a *app) defaultCertname(ctx context.Context, factsFile string) (string, error) {
	if factsFile != "" {
		return lang.DefaultCertname(factsFile)
	}
	return daemon.Certname(ctx, a.vardir)
}

// clusterFlags are the flags with which run, apply and compile use the bus.
type clusterFlags struct {
	cmd         *cobra.Command
	urls        []string
	collectFrom []string
	expireAfter time.Duration
	// heartbeat and broker are only for run.
	heartbeat time.Duration
	broker    *brokerFlags
}

func addClusterFlags(cmd *cobra.Command) *clusterFlags {
	f, flags := &clusterFlags{cmd: cmd}, cmd.Flags()
	listFlag(flags, &f.urls, "bus", "share exported resources through the brokers at these `URLs`; none says that this node stands alone")
	listFlag(flags, &f.collectFrom, "collect-from", "see only the exports of these `environments`; unknown is for imports that have none")
	durationFlag(flags, &f.expireAfter, "expire-after", 0, "stop collecting from a node that the broker has not heard for this long (default never)")
	addIdentityFlags(flags)
	if cmd.Name() == "run" {
		durationFlag(flags, &f.heartbeat, "bus-heartbeat", time.Minute,
			"tell the bus this often that the node is alive, from 1s to 1m; after three such times it counts as silent")
		f.broker = addBrokerFlags(flags, "bus-", "")
	}
	return f
}

// config also fixes the name in code, so that the node compiles under the name that it has on the bus.
func (f *clusterFlags) config(a *app, code *lang.Options) (config daemon.ClusterConfig, err error) {
	addresses := f.urls
	if f.broker != nil && f.broker.options.Listen != "" {
		config.Broker, addresses = &f.broker.options, slices.Concat(f.urls, f.broker.addresses())
	} else if f.broker != nil && (f.broker.options.PeerListen+f.broker.options.PolicyFile != "" || f.broker.options.Peers != nil) {
		return config, errors.New("--bus-peer-listen, --bus-peers and --bus-policy need --bus-listen")
	}
	config.Alone = slices.Contains(f.urls, "none")
	switch {
	case f.cmd.Flags().Changed("collect-from") && len(f.collectFrom) == 0:
		return config, bus.ErrNoEnvironments
	case f.collectFrom == nil && isSetButEmpty("TAUT_COLLECT_FROM"):
		return config, fmt.Errorf("TAUT_COLLECT_FROM is empty: %w", bus.ErrNoEnvironments)
	case f.broker != nil && (f.heartbeat < time.Second || f.heartbeat > time.Minute):
		return config, errors.New("--bus-heartbeat must be from 1s to 1m")
	case config.Alone && len(addresses) > 1:
		return config, errors.New("--bus none cannot be given with a broker")
	case (config.Alone || len(addresses) == 0) && (f.collectFrom != nil || f.expireAfter != 0):
		return config, errors.New("--collect-from and --expire-after need --bus URL")
	case config.Alone || len(addresses) == 0:
		return config, nil
	}
	config.Bus = &bus.Options{
		Access:      bus.Access{URLs: f.urls, Insecure: busInsecure(f.cmd)},
		CollectFrom: f.collectFrom, ExpireAfter: f.expireAfter, Heartbeat: f.heartbeat,
	}
	config.Bus.Certname, config.Bus.SSLDir, err = a.identity(f.cmd, addresses)
	if code.FactsFile != "" { // otherwise a name that is not given is for the vardir to settle
		code.Certname = config.Bus.Certname
	}
	if config.Broker != nil {
		config.Broker.Certname, config.Broker.SSLDir = config.Bus.Certname, config.Bus.SSLDir
		config.Broker.Insecure = config.Bus.Insecure
	}
	return config, err
}

// isSetButEmpty is for a variable that confines the node. Any other counts as not set when it is empty.
func isSetButEmpty(variable string) bool {
	value, set := os.LookupEnv(variable)
	return set && value == ""
}
