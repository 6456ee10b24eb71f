package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tautcm/taut/lang"
)

func newFactsCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "facts [NAME...]",
		Short: "Print this machine's facts",
		Long: `Print this machine's facts as code gets them, in a form that --facts reads.

The modules' custom facts, and the few core facts that come from Facter, need
Ruby. One of them runs only if it is named, or with --custom or --modulepath.`,
		Example: `  taut facts
  taut facts os.release.major --value-only`,
	}
	var query lang.FactQuery
	var format string
	code, flags := addCodeFlags(cmd), cmd.Flags()
	flags.BoolVar(&query.Custom, "custom", false, "run the modules' custom facts too")
	flags.BoolVar(&query.ValueOnly, "value-only", false, "print the value of one fact, without its name")
	choiceFlag(flags, &format, "render-as", "how to print the facts", "json", "yaml", "s")
	showLegacy := flags.Bool("show-legacy", false, "print the legacy facts even if code does not get them, as under Puppet 8")
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		if len(names) > 0 && names[0] == "show" {
			names = names[1:] // as in puppet facts show
		}
		if query.Names = names; query.ValueOnly && len(names) != 1 {
			return errors.New("--value-only needs the name of exactly one fact")
		}
		query.Custom = query.Custom || flags.Changed("modulepath") && !flags.Changed("custom")
		options, err := code.options(a, nil)
		if err != nil {
			return err
		}
		// The facts must be seen even when one that should name the node is missing.
		options.Settings["node_name_fact"], options.Settings["trusted_external_command"] = "", ""
		if *showLegacy || len(names) > 0 {
			options.Settings["include_legacy_facts"] = "true"
		}
		compiler := lang.NewCompiler(options)
		defer compiler.Close()
		facts, err := compiler.Facts(cmd.Context(), query)
		if err != nil {
			return err
		}
		if format != "json" {
			return render(cmd.OutOrStdout(), facts, format)
		}
		var text bytes.Buffer
		if err := json.Indent(&text, facts.JSON(), "", "  "); err != nil {
			return err
		}
		// Puppet prints a lone string bare, for scripts.
		var lone string
		if query.ValueOnly && !flags.Changed("render-as") && json.Unmarshal(text.Bytes(), &lone) == nil {
			return render(cmd.OutOrStdout(), facts, "s")
		}
		_, err = fmt.Fprintln(cmd.OutOrStdout(), &text)
		return err
	}
	return cmd
}
