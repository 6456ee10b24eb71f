package main

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tautcm/taut/bus"
)

// adminFlags are the flags of a command that looks at the bus or manages it.
type adminFlags struct {
	cmd  *cobra.Command
	urls []string
}

func addAdminFlags(cmd *cobra.Command) *adminFlags {
	f := &adminFlags{cmd: cmd}
	listFlag(cmd.Flags(), &f.urls, "bus", "the `URLs` of the brokers")
	addIdentityFlags(cmd.Flags())
	return f
}

// use calls do with a connection to the bus.
func (f *adminFlags) use(a *app, do func(*bus.Admin) error) error {
	if slices.Contains(f.urls, "none") {
		return errors.New("this command needs a broker: give --bus URL")
	}
	certname, ssldir, err := a.identity(f.cmd, f.urls)
	if err != nil {
		return err
	}
	admin, err := bus.Connect(f.cmd.Context(), bus.Access{URLs: f.urls, Certname: certname, SSLDir: ssldir})
	if err != nil {
		return err
	}
	defer admin.Close()
	return do(admin)
}
