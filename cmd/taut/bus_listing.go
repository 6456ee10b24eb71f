package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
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

// print writes the items as JSON or the rows as a table, and then fails if any record was unreadable.
func (f *listingFlags) print(items any, rows [][]string, faults []error) error {
	out := f.cmd.OutOrStdout()
	if !f.json {
		return errors.Join(printTable(out, rows), errors.Join(faults...))
	}
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return errors.Join(encoder.Encode(items), errors.Join(faults...))
}

// printTable keeps each cell, which another node may have written, on its line and in its column.
func printTable(out io.Writer, rows [][]string) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	oneLine := strings.NewReplacer("\n", `\n`, "\t", `\t`)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = oneLine.Replace(printable(strings.ToValidUTF8(cell, "?")))
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return table.Flush()
}

func ago(when time.Time) string {
	if when.IsZero() {
		return "-"
	}
	return max(time.Since(when), 0).Round(time.Second).String() + " ago"
}
