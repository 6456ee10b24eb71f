package main

import (
	"encoding/json"
	"io"

	"github.com/spf13/cobra"

	"github.com/tautcm/taut/engine/api"
)

func newEventsCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "events",
		Short: "Follow what the daemon does",
		Long:  "Print the daemon's recent events, then each new one as it happens, until interrupted.",
		Example: `  taut events
  taut events --json | jq 'select(.event == "changed")'
  taut events --last 100 --follow=false`,
		Args: cobra.NoArgs,
	}
	asJSON := cmd.Flags().Bool("json", false, "print each event as a line of JSON")
	last := cmd.Flags().Int("last", 10, "how many past events to begin with")
	follow := cmd.Flags().Bool("follow", true, "go on printing events as they happen")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		out := cmd.OutOrStdout()
		return api.NewClient(a.vardir).Events(cmd.Context(), *last, *follow, func(event api.Event) error {
			if *asJSON {
				return json.NewEncoder(out).Encode(event)
			}
			var p page
			p.line(0, "", describeEvent(event))
			_, err := io.WriteString(out, printable(p.String()))
			return err
		})
	}
	return cmd
}
