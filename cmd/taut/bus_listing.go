package main

import (
	"errors"
	"strings"
	"time"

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

// checkEnvironments returns an error for each listed environment that is not a known one.
func (f *listingFlags) checkEnvironments(known []string) (misses []error) {
	for _, environment := range f.environments() {
		if environment = strings.TrimSpace(environment); environment != "*" {
			misses = append(misses, checkKnown("node in environment", environment, known))
		}
	}
	return misses
}

// warnOfMisses logs the filters that match nothing. It passes over nil.
func warnOfMisses(a *app, misses []error) {
	for _, miss := range misses {
		if miss != nil {
			a.log.Warn(miss.Error())
		}
	}
}

// describeAge words how long ago the broker stored a record.
func describeAge(age time.Duration) string { return max(age, 0).Round(time.Second).String() + " ago" }

// print writes the items as JSON or the rows as a table, and then fails if any record was unreadable.
func (f *listingFlags) print(items any, rows [][]string, faults []error) error {
	out := f.cmd.OutOrStdout()
	if !f.json {
		return errors.Join(printTable(out, rows), errors.Join(faults...))
	}
	return errors.Join(printJSON(out, items), errors.Join(faults...))
}
