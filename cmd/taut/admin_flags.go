package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/tautcm/taut/bus"
	"github.com/tautcm/taut/engine/api"
)

// daemonPatience keeps a frozen daemon from holding up a command about the bus.
const daemonPatience = 3 * time.Second

// adminFlags are the flags of a command that looks at the bus or manages it. What they leave out is taken
// from the running daemon.
type adminFlags struct {
	cmd  *cobra.Command
	urls []string
	// daemons is what the daemon last said of its bus. It serves a later connection if the daemon has stopped
	// meanwhile, as it may during a pause's command.
	daemons api.BusAccess
}

func addAdminFlags(cmd *cobra.Command) *adminFlags {
	f := &adminFlags{cmd: cmd}
	listFlag(cmd.Flags(), &f.urls, "bus", "the `URLs` of the brokers (default: the running daemon's, with its identity)")
	addIdentityFlags(cmd.Flags())
	return f
}

// use calls do with a connection to the bus.
func (f *adminFlags) use(a *app, do func(*bus.Admin) error) error {
	admin, err := f.connect(a)
	if err != nil {
		return err
	}
	defer admin.Close()
	return do(admin)
}

func (f *adminFlags) connect(a *app) (*bus.Admin, error) {
	ctx, flags := f.cmd.Context(), f.cmd.Flags()
	switch {
	case slices.Contains(f.urls, "none"):
		return nil, errors.New("this command needs a broker: give --bus URL")
	case flags.Changed("bus") && len(f.urls) == 0:
		// A script's unset variable must not come to mean this node's own fleet.
		return nil, errors.New("--bus is empty; give it a URL, or leave it out to use the running daemon's bus")
	}
	daemon := api.NewClient(a.vardir)
	asking, cancel := context.WithTimeout(ctx, daemonPatience)
	defer cancel()
	daemons, err := daemon.BusAccess(asking)
	if err != nil {
		daemons = f.daemons
	}
	f.daemons = daemons
	if len(f.urls) == 0 && len(daemons.URLs) == 0 {
		return nil, explainNoBus(a.vardir, err)
	}
	if len(f.urls) == 0 && daemons.OwnBroker && !flags.Changed("certname") && !flags.Changed("ssldir") {
		return bus.ConnectThrough(ctx, func() (net.Conn, error) { return daemon.DialBroker(asking) }, daemons.Certname)
	}
	access, err := f.access(a, daemons)
	if err != nil {
		return nil, err
	}
	return bus.Connect(ctx, access)
}

// explainNoBus takes the error, if any, from asking the daemon for its bus.
func explainNoBus(vardir string, err error) error {
	const advice = "no broker is named: give --bus URL"
	if err == nil {
		return errors.New(advice + ", since the daemon on this node uses no bus")
	}
	if _, isAbsent := errors.AsType[*api.NotRunningError](err); isAbsent {
		return fmt.Errorf("%s, since no daemon is running with the state folder %s to lend its own", advice, vardir)
	}
	return fmt.Errorf("%s, since the daemon's own cannot be had: %w", advice, err)
}

// access completes the flags with the daemon's own bus and identity, which are empty if it has none.
func (f *adminFlags) access(a *app, daemons api.BusAccess) (access bus.Access, err error) {
	flags := f.cmd.Flags()
	access = bus.Access{URLs: f.urls, Insecure: busInsecure(f.cmd)}
	if len(access.URLs) == 0 {
		access.URLs = daemons.URLs
	}
	isDaemonsBus := !slices.ContainsFunc(access.URLs, func(url string) bool { return !slices.Contains(daemons.URLs, url) })
	// Leave to speak plain text is given for one bus, and never passes to another.
	if isDaemonsBus && !flags.Changed("bus-insecure") {
		access.Insecure = daemons.Insecure
	}
	// A certificate is safe to show to any broker, but would turn TLS on for one that needs none.
	lendsIdentity := isDaemonsBus || daemons.SSLDir != "" && bus.NeedsTLS(access.URLs, access.Insecure)
	if !lendsIdentity {
		access.Certname, access.SSLDir, err = a.identity(f.cmd, access.URLs)
		return access, err
	}
	access.Certname, access.SSLDir = daemons.Certname, daemons.SSLDir
	if flags.Changed("certname") {
		access.Certname = a.setting("certname", &err)
	}
	if flags.Changed("ssldir") {
		access.SSLDir = a.setting("ssldir", &err)
	}
	return access, err
}
