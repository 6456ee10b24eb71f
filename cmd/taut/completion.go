package main

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tautcm/taut/engine/api"
)

// addCompletions teaches the shell the words that each flag takes, and the daemon's references.
func (a *app) addCompletions(cmd *cobra.Command) {
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if choice, ok := flag.Value.(choiceValue); ok {
			// This fails only for a flag that is missing or is registered already.
			_ = cmd.RegisterFlagCompletionFunc(flag.Name, cobra.FixedCompletions(choice.choices, cobra.ShellCompDirectiveNoFileComp))
		}
	})
	if strings.Contains(cmd.Use, "REF") {
		cmd.ValidArgsFunction = a.completeRef
	}
	for _, sub := range cmd.Commands() {
		a.addCompletions(sub)
	}
}

func (a *app) completeRef(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if strings.HasPrefix(typed, "/") {
		return nil, cobra.ShellCompDirectiveDefault
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	var refs []cobra.Completion
	if len(args) == 0 && fillFromEnvironment(cmd.Flags()) == nil {
		drawing, _ := api.NewClient(a.vardir).Draw(ctx, false) // with no daemon there is nothing to offer
		for _, node := range drawing.Nodes {
			// A shell may expand what it is offered, so only plain titles are.
			if ref := node.Ref.String(); strings.HasPrefix(ref, typed) && !strings.ContainsAny(ref, "$`\\\t\n") {
				refs = append(refs, ref)
			}
		}
	}
	return refs, cobra.ShellCompDirectiveNoFileComp
}
