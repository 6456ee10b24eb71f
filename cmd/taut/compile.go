package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/tautcm/taut/engine/daemon"
	"github.com/tautcm/taut/graph"
)

func newCompileCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "compile [MANIFEST]",
		Short: "Print the catalog, and change nothing",
		Long: `Print Puppet's catalog JSON for what this node would apply, with the resources
that it would export under "exports". As in Puppet's catalogs, Sensitive values
stand in it in full.`,
		Example: `  taut compile site.pp | jq '.resources[].title'
  taut compile --facts web01.json --certname web01.example.com site.pp`,
		Args: cobra.MaximumNArgs(1),
	}
	code, cluster := addInputFlags(cmd), addClusterFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		config := daemon.Config{Vardir: a.vardir, Log: a.log}
		var codeErr, clusterErr error
		config.Input.Code, codeErr = code.options(a, args)
		config.Cluster, clusterErr = cluster.config(a, &config.Input.Code)
		if err := errors.Join(codeErr, clusterErr); err != nil {
			return err
		}
		catalog, err := daemon.Compile(cmd.Context(), config)
		if err != nil {
			return err
		}
		return graph.WriteCatalog(cmd.OutOrStdout(), catalog)
	}
	return cmd
}
