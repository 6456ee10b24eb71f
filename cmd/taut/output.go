package main

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
)

// addJSONFlag adds --json, and returns a function that prints a result as JSON if it was given, and
// otherwise as the text.
func addJSONFlag(cmd *cobra.Command) (show func(result any, text string) error) {
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	return func(result any, text string) error {
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), result)
		}
		_, err := io.WriteString(cmd.OutOrStdout(), printable(text))
		return err
	}
}

func printJSON(out io.Writer, result any) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(result)
}

// A page is text for people, made of labelled lines.
type page struct{ strings.Builder }

// line adds nothing for an empty value. A value of several lines is indented, so that it cannot pass
// for lines of ours.
func (p *page) line(indent int, label, value string) {
	if value == "" {
		return
	}
	margin := strings.Repeat("  ", indent)
	if label != "" {
		label += ": "
	}
	p.WriteString(margin + label + strings.ReplaceAll(strings.TrimRight(value, "\n"), "\n", "\n"+margin+"    ") + "\n")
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
