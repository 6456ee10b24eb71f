package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"
	"github.com/spf13/cobra"

	"github.com/tautcm/taut/engine/api"
	"github.com/tautcm/taut/internal/displaced"
	"github.com/tautcm/taut/internal/localzone"
	"github.com/tautcm/taut/providers/resource"
)

// searchDepth is how many of a resource's events --content looks through.
const searchDepth = 10_000

func newWhyCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "why REF",
		Short: "Explain a resource, and give back an edit that was reverted",
		Long: `Show where a resource was declared, what it waits for, how it is watched, and its
recent changes with their causes and the content that they displaced.

REF is a reference such as 'Service[nginx]' or 'Class[web]', or any path that taut
would write.`,
		Example: `  taut why 'Service[nginx]'
  taut why /etc/nginx/nginx.conf --content >my-edit.conf
  taut why /etc/nginx/nginx.conf --content=2    # the edit before that`,
		Args: cobra.MatchAll(cobra.ExactArgs(1), optionalRef),
	}
	show := addJSONFlag(cmd)
	last := cmd.Flags().Int("last", 10, "how many recent events to show")
	content := cmd.Flags().Int("content", 0, "print only the content that was displaced last, or the `Nth` from last")
	cmd.Flags().Lookup("content").NoOptDefVal = "1"
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if cmd.Flags().Changed("content") {
			*last = searchDepth
		}
		ref, err := absoluteRef(args)
		if err != nil {
			return err
		}
		why, err := api.NewClient(a.vardir).Why(cmd.Context(), ref, *last)
		if err != nil {
			return err
		}
		if cmd.Flags().Changed("content") {
			return printDisplaced(cmd.OutOrStdout(), a.vardir, why, *content)
		}
		return show(why, describeExplanation(a.vardir, why))
	}
	return cmd
}

func printDisplaced(out io.Writer, vardir string, why api.Explanation, nth int) error {
	events := slices.DeleteFunc(why.History, func(event api.Event) bool { return event.Displaced == nil })
	if nth < 1 || nth > len(events) {
		return fmt.Errorf("%s has %d versions of displaced content in the history", why.Ref, len(events))
	}
	kept := events[len(events)-nth].Displaced
	if kept.Private {
		return errors.New(describePrivate(vardir, kept))
	}
	content, err := displaced.Read(vardir, kept.Old)
	if err == nil {
		_, err = out.Write(content)
	}
	return err
}

func describePrivate(vardir string, kept *resource.Displaced) string {
	return "the content is Sensitive or has show_diff => false, so it is not shown; it is kept in " + displaced.Path(vardir, kept.Old)
}

func describeExplanation(vardir string, why api.Explanation) string {
	var p page
	p.line(0, "", why.Ref)
	if !why.Managed {
		p.line(1, "", "is not itself in the catalog")
	}
	if !slices.Equal(why.WrittenBy, []string{why.Ref}) {
		p.line(1, "written by", strings.Join(why.WrittenBy, ", "))
	}
	p.standing(why.ResourceStatus)
	p.line(1, "declared at", why.DeclaredAt.String())
	if origin := why.ExportedBy; origin != nil {
		p.line(1, "exported by", origin.Node+" in "+cmp.Or(origin.Environment, "an unknown environment"))
	}
	p.line(1, "inside", strings.Join(why.Containers, ", "))
	p.relations(why.WaitsFor, "waits for", "refreshed by")
	p.relations(why.Precedes, "comes before", "refreshes")
	p.watches(why.ResourceStatus)
	if len(why.History) > 0 {
		p.WriteString("\nrecent events:\n")
	}
	for _, event := range why.History {
		if event.Resource == why.Ref {
			event.Resource = ""
		}
		p.line(1, "", describeEvent(event))
		if event.Displaced != nil {
			p.line(3, "", describeDisplaced(vardir, event.Displaced))
		}
	}
	return p.String()
}

func (p *page) relations(relations []api.Relation, plain, refreshing string) {
	for _, relation := range relations {
		label := plain
		if relation.Refresh {
			label = refreshing
		}
		if relation.Through != "" {
			relation.Ref += " (through " + relation.Through + ")"
		}
		p.line(1, label, relation.Ref)
	}
}

func describeEvent(event api.Event) string {
	text := localzone.In(event.Time).Format(time.DateTime) + " "
	if name := cmp.Or(event.Subject, event.Resource); name != "" && event.Kind != api.EventPaused && event.Kind != api.EventResumed {
		text += name + ": "
	}
	if event.Kind == "changed" || event.Kind == "refreshed" {
		return text + event.Message + event.DescribeCause()
	}
	return text + event.Message
}

// describeDisplaced shows what the repair did to the content that it found.
func describeDisplaced(vardir string, kept *resource.Displaced) string {
	const largestToDiff = 256 << 10
	if kept.Private {
		return describePrivate(vardir, kept)
	}
	found, err := displaced.Read(vardir, kept.Old)
	if err != nil {
		return err.Error()
	}
	var restored []byte
	if kept.New != "" {
		restored, err = displaced.Read(vardir, kept.New)
	}
	both := slices.Concat(found, restored)
	if err != nil || len(both) > largestToDiff || !utf8.Valid(both) || bytes.IndexByte(both, 0) >= 0 {
		return fmt.Sprintf("%d bytes were displaced; --content prints them", len(found))
	}
	return "displaced content:\n" + udiff.Unified(kept.Path+" (as found)", kept.Path+" (as repaired)", string(found), string(restored))
}
