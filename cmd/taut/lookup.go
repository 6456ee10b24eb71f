package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/tautcm/taut/engine/daemon"
	"github.com/tautcm/taut/lang"
)

func newLookupCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "lookup KEY...",
		Short: "Look up a key in Hiera",
		Long: `Look up a key in Hiera, as puppet lookup does.

It prints the value of the first key that has one, and exits 1 if none has.`,
		Example: `  taut lookup ntp::servers --merge unique
  taut lookup app1_version --explain --node_terminus hiera --manifest site.pp`,
	}
	var query lang.Query
	var manifest, node, format string
	code, flags := addCodeFlags(cmd), cmd.Flags()
	flags.BoolVar(&query.Explain, "explain", false, "show where the value was looked for, and how variables were bound")
	flags.BoolVar(&query.ExplainOptions, "explain-options", false, "show the lookup_options in force")
	flags.StringVar(&query.Merge, "merge", "", "merge the levels' values by this `strategy`: first, unique, hash or deep")
	flags.StringVar(&query.KnockoutPrefix, "knock-out-prefix", "", "in a deep merge, an item with this `prefix` removes the one that it names")
	flags.BoolVar(&query.SortMergedArrays, "sort-merged-arrays", false, "in a deep merge, sort each array")
	flags.BoolVar(&query.MergeHashArrays, "merge-hash-arrays", false, "in a deep merge, merge arrays of hashes item by item")
	flags.Func("default", "print this `value` if no key has one", func(text string) error { query.Default = &text; return nil })
	flags.StringVar(&query.Type, "type", "", "fail unless the value has this `type`")
	flags.BoolVar(&query.Compile, "compile", false, "evaluate the manifest first, for its top-scope variables")
	flags.StringVar(&manifest, "manifest", "", "use the environment around this `manifest`")
	flags.StringVar(&node, "node", "", "look up for the node of this `name`, as --certname does")
	choiceFlag(flags, &format, "render-as", "how to print the value", "yaml", "json", "s")
	cmd.RunE = func(cmd *cobra.Command, keys []string) error {
		explains := query.Explain || query.ExplainOptions
		if query.Keys = keys; len(keys) == 0 && (query.Explain || !query.ExplainOptions) {
			return errors.New("name a key to look up")
		}
		if explains && flags.Changed("render-as") && format != "s" {
			return errors.New("an explanation is only text; leave out --render-as")
		}
		options, err := code.options(a, nil)
		if err != nil {
			return err
		}
		options.Manifest, options.Certname = manifest, cmp.Or(node, options.Certname)
		if node != "" {
			options.Settings["node_name_value"], options.Settings["node_name_fact"] = node, ""
		}
		if options.Certname == "" && options.FactsFile == "" {
			if options.Certname, err = daemon.Certname(cmd.Context(), a.vardir); err != nil {
				return err
			}
		}
		compiler := lang.NewCompiler(options)
		defer compiler.Close()
		found, explanation, err := compiler.Lookup(cmd.Context(), query)
		fmt.Fprint(cmd.OutOrStdout(), printable(explanation))
		if err != nil || explains {
			return err
		}
		return render(cmd.OutOrStdout(), found, format)
	}
	return cmd
}

func render(out io.Writer, data lang.Data, format string) error {
	text := data.String() + "\n"
	switch format {
	case "json":
		text = string(data.JSON()) + "\n"
	case "yaml":
		text = data.YAML()
	}
	_, err := io.WriteString(out, text)
	return err
}
