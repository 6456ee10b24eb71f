package main

import (
	"errors"

	"github.com/spf13/cobra"
)

// listingFlags are the flags of a command that lists what is on the bus.
type listingFlags struct {
	*adminFlags
	environmentList []string
	json            bool
}

func addListingFlags(cmd *cobra.Command) *listingFlags {
	f := &listingFlags{adminFlags: addAdminFlags(cmd)}
	listFlag(cmd.Flags(), &f.environmentList, "environment", "show only these `environments`; unknown is for imports that have none")
	cmd.Flags().BoolVar(&f.json, "json", false, "print JSON")
	return f
}

// environments ignores puppet.conf, which names this node's environment and not what to look at.
func (f *listingFlags) environments() []string {
	if !f.cmd.Flags().Changed("environment") {
		return nil
	}
	return f.environmentList
}

// print writes the items as JSON or the rows as a table, and then fails if any record was unreadable.
func (f *listingFlags) print(items any, rows [][]string, faults []error) error {
	out := f.cmd.OutOrStdout()
	if !f.json {
		return errors.Join(printTable(out, rows), errors.Join(faults...))
	}
	return errors.Join(printJSON(out, items), errors.Join(faults...))
}
