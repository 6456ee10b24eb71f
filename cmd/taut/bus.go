package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tautcm/taut/bus"
)

func newBusCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "bus",
		Short: "Run and set up the broker that shares exported resources",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newBusServeCommand(a), newBusStatusCommand(a), newBusPolicyCommand(a), newBusCertCommand(), newBusRevokeCommand(), newBusConfigCommand(), newBusInitCommand(a))
	return cmd
}

const authorityUsage = "the `folder` that holds the authority and each node's ssldir"

func newBusCertCommand() *cobra.Command {
	var dir string
	var altNames []string
	cmd := &cobra.Command{
		Use:   "cert NAME...",
		Short: "Make or renew certificates, for a fleet that has no Puppet CA",
		Long: `Make an ssldir for each name, and print its path. The first use makes an
authority in the folder's ca. Copy each ssldir to its node, and keep ca secret.

A name that has a certificate gets a new one, with the same alternative names
unless --alt-names is given. The old one stays valid until it expires, or the
name is revoked.`,
		Example: `  taut bus cert bus.example.com --alt-names 10.0.0.5
  taut bus cert web1.example.com web2.example.com`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, names []string) error {
			if len(names) > 1 && altNames != nil {
				return errors.New("--alt-names lets a certificate pass for a broker, so give it with one name at a time")
			}
			if cmd.Flags().Changed("alt-names") && altNames == nil {
				altNames = []string{} // none, and not the last certificate's
			}
			for _, name := range names {
				ssldir, err := bus.IssueCertificate(dir, name, altNames)
				if err != nil {
					return err
				}
				fmt.Fprintln(cmd.OutOrStdout(), ssldir)
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&dir, "dir", "taut-certs", authorityUsage)
	listFlag(cmd.Flags(), &altNames, "alt-names", "other host `names` or addresses by which this broker is reached")
	return cmd
}

func newBusRevokeCommand() *cobra.Command {
	var dir string
	cmd := &cobra.Command{
		Use:   "revoke NAME",
		Short: "Revoke the certificates that `taut bus cert` made for a name",
		Long: `Revoke all of a name's certificates, and print the path of the new revocation
list. Copy that to crl.pem in each broker's ssldir. The node's exports stay until
it is retired.`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, names []string) error {
			list, err := bus.RevokeCertificate(dir, names[0])
			if err == nil {
				_, err = fmt.Fprintln(cmd.OutOrStdout(), list)
			}
			return err
		},
	}
	cmd.Flags().StringVar(&dir, "dir", "taut-certs", authorityUsage)
	return cmd
}

func newBusConfigCommand() *cobra.Command {
	var policy string
	cmd := &cobra.Command{
		Use:     "config --policy FILE NAME...",
		Short:   "Print the accounts and users for an external NATS",
		Example: "  taut bus config --policy policy.yaml ops.example.com web1.example.com >/etc/nats/taut.conf",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, names []string) error {
			if policy == "" {
				return errors.New("give the policy with --policy FILE")
			}
			config, err := bus.ExternalConfig(policy, names)
			if err == nil {
				_, err = fmt.Fprint(cmd.OutOrStdout(), config)
			}
			return err
		},
	}
	cmd.Flags().StringVar(&policy, "policy", "", "the `file` that says what each node may do")
	return cmd
}

func newBusInitCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "init", Short: "Create taut's stream on an external NATS", Args: cobra.NoArgs}
	flags := addAdminFlags(cmd)
	replicas := cmd.Flags().Uint8("replicas", 0, "how many servers hold the records (default 3 in a cluster, else 1)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return flags.use(a, func(admin *bus.Admin) error { return admin.Init(cmd.Context(), int(*replicas)) })
	}
	return cmd
}
