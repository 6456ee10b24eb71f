package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tautcm/taut/bus"
	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/plural"
)

// exportJSON has the field names of PuppetDB's resources query.
type exportJSON struct {
	Certname    string          `json:"certname"`
	Environment *string         `json:"environment"`
	Type        string          `json:"type"`
	Title       string          `json:"title"`
	Tags        []string        `json:"tags"`
	Parameters  json.RawMessage `json:"parameters"`
	Imported    bool            `json:"imported"`
	Published   time.Time       `json:"published"`
}

func newExportsCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "exports",
		Short:   "List the exported resources on the bus, and where each came from",
		Example: "  taut exports --bus tls://bus.example.com --type haproxy::balancermember --environment production",
		Args:    cobra.NoArgs,
	}
	flags := addListingFlags(cmd)
	typeName := cmd.Flags().String("type", "", "show only this resource `type`")
	node := cmd.Flags().String("node", "", "show only the exports of this `node`")
	tag := cmd.Flags().String("tag", "", "show only exports that have this `tag`")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return flags.use(a, func(admin *bus.Admin) error {
			exports, faults, err := admin.Exports(cmd.Context(), *typeName, flags.environments())
			if err != nil {
				return err
			}
			names, err := admin.Names(cmd.Context())
			if err != nil {
				return err
			}
			now, err := admin.Now(cmd.Context())
			if err != nil {
				return err
			}
			names = withNamesOf(exports, names)
			warnOfMisses(a, append(flags.checkEnvironments(names.Environments),
				checkKnown("export of type", strings.ToLower(strings.TrimPrefix(*typeName, "::")), names.Types),
				checkKnown("node named", *node, names.Nodes),
				checkTag(exports, *tag)))
			shown, rows := []exportJSON{}, [][]string{{"RESOURCE", "NODE", "ENVIRONMENT", "PUBLISHED"}}
			for _, export := range exports {
				if *node != "" && !strings.EqualFold(export.Origin.Node, *node) || *tag != "" && !containsFold(tagsOf(export), *tag) {
					continue
				}
				published := describeAge(now.Sub(export.Published))
				if export.Imported {
					published += ", imported"
				}
				shown = append(shown, toExportJSON(export))
				rows = append(rows, []string{export.Ref.String(), export.Origin.Node, cmp.Or(export.Origin.Environment, unknownEnvironment), published})
			}
			return flags.print(shown, rows, faults)
		})
	}
	cmd.AddCommand(newImportCommand(a))
	return cmd
}

// withNamesOf adds the names of exports whose node has yet to write its home.
func withNamesOf(exports []bus.Export, names bus.Names) bus.Names {
	for _, export := range exports {
		names.Nodes = append(names.Nodes, export.Origin.Node)
		names.Environments = append(names.Environments, export.Origin.Environment)
		names.Types = append(names.Types, strings.ToLower(export.Ref.Type))
	}
	return names
}

// tagsOf includes the tag that an export has by its environment.
func tagsOf(export bus.Export) []string {
	if export.Origin.Environment == "" {
		return export.Tags
	}
	return append(slices.Clip(export.Tags), "env_"+export.Origin.Environment)
}

func checkTag(exports []bus.Export, tag string) error {
	if len(exports) == 0 { // the other filters are the cause
		return nil
	}
	var tags []string
	for _, export := range exports {
		tags = append(tags, tagsOf(export)...)
	}
	return checkKnown("such export with tag", tag, tags)
}

func toExportJSON(export bus.Export) exportJSON {
	parameters := graph.Hash{}
	for _, param := range export.Params {
		if graph.HasSensitive(param.Value) {
			param.Value = graph.String(graph.Redacted)
		}
		parameters = append(parameters, graph.Entry{Key: graph.String(param.Name), Value: param.Value})
	}
	shown := exportJSON{
		Certname: export.Origin.Node, Type: export.Ref.Type, Title: export.Ref.Title, Tags: append([]string{}, export.Tags...),
		Parameters: graph.AppendValue(nil, parameters), Imported: export.Imported, Published: export.Published,
	}
	if export.Origin.Environment != "" {
		shown.Environment = &export.Origin.Environment
	}
	return shown
}

func newImportCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import FILE",
		Short: "Offer the exports of nodes that Puppet still manages",
		Long: `Read the answer to PuppetDB's resources query, from a file or - for standard
input, and make the imported records on the bus exactly those. What an earlier
import held and this one lacks is withdrawn. A node that publishes for itself
is left alone.`,
		Example: "  puppet query 'resources { exported = true }' | taut exports import - --bus tls://bus.example.com",
		Args:    cobra.ExactArgs(1),
	}
	flags := addAdminFlags(cmd)
	revive := cmd.Flags().Bool("revive", false, "import retired nodes too")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		imported, err := readImport(args[0], cmd.InOrStdin())
		if err != nil {
			return err
		}
		return flags.use(a, func(admin *bus.Admin) error {
			report, err := admin.Import(cmd.Context(), imported, *revive)
			if err == nil {
				_, err = fmt.Fprint(cmd.OutOrStdout(), printable(describeImport(report, imported.NotExported)))
			}
			return err
		})
	}
	return cmd
}

func readImport(path string, stdin io.Reader) (*bus.Import, error) {
	input, name := stdin, "standard input"
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		input, name = file, path
	}
	imported, err := bus.ReadImport(input)
	if err != nil {
		return nil, fmt.Errorf("cannot import %s: %w", name, err)
	}
	return imported, nil
}

func describeImport(report bus.ImportReport, notExported int) string {
	text := fmt.Sprintf("imported %s of %s: %s written, %d unchanged, %d withdrawn\n", plural.Count(report.Resources, "export"),
		plural.Count(report.Nodes, "node"), plural.Count(report.Written, "record"), report.Unchanged, report.Withdrawn)
	if notExported > 0 {
		text += fmt.Sprintf("left out, not exported: %s\n", plural.Count(notExported, "resource"))
	}
	if len(report.Migrated) > 0 {
		text += "left out, publishing for themselves:" + listSome(report.Migrated) + "\n"
	}
	if len(report.Retired) > 0 {
		text += "left out, retired (see --revive):" + listSome(report.Retired) + "\n"
	}
	return text
}
