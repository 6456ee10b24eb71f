package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// newManualCommand prints the help of every command as one page: the man page, or docs/cli.md.
func newManualCommand() *cobra.Command {
	var format string
	cmd := &cobra.Command{
		Use:    "manual",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			render := map[string]func(*cobra.Command) string{"man": manPage, "markdown": markdownManual}[format]
			_, err := io.WriteString(cmd.OutOrStdout(), render(cmd.Root()))
			return err
		},
	}
	choiceFlag(cmd.Flags(), &format, "format", "", "man", "markdown")
	return cmd
}

const settingsNote = "Flags take - and _ alike. Each may also come from a variable, such as TAUT_VARDIR for --vardir, " +
	"and Puppet's settings from puppet.conf. A flag outranks its variable, which outranks the file."

// documented lists a command and those beneath it, but for the shells of `completion`.
func documented(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	for _, sub := range cmd.Commands() {
		if sub.IsAvailableCommand() && cmd.Name() != "completion" {
			all = append(all, documented(sub)...)
		}
	}
	return all
}

func visitOwnFlags(cmd *cobra.Command, visit func(spelling, usage string)) {
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if flag.Hidden || flag.Name == "help" {
			return
		}
		value, usage := pflag.UnquoteUsage(flag)
		spelling := strings.TrimSpace("--" + flag.Name + " " + value)
		if flag.Shorthand != "" {
			spelling = "-" + flag.Shorthand + ", " + spelling
		}
		switch flag.DefValue {
		case "", "0", "false":
		case defaultVardir():
			usage += " (default /var/lib/taut for root, else $XDG_STATE_HOME/taut)"
		default:
			usage += " (default " + flag.DefValue + ")"
		}
		visit(spelling, usage)
	})
}

func markdownManual(root *cobra.Command) string {
	var out strings.Builder
	out.WriteString("# Command reference\n\n<!-- Made by `taut manual --format markdown`. -->\n\n" + settingsNote + "\n")
	cell := strings.NewReplacer("|", `\|`, "<", "&lt;")
	for _, cmd := range documented(root) {
		fmt.Fprintf(&out, "\n## %s\n\n```text\n%s\n\n%s\n```\n", cmd.CommandPath(), cmd.UseLine(), strings.TrimSpace(cmp.Or(cmd.Long, cmd.Short)))
		heading := "\n| Flag | Meaning |\n|---|---|\n"
		visitOwnFlags(cmd, func(spelling, usage string) {
			fmt.Fprintf(&out, "%s| `%s` | %s |\n", heading, cell.Replace(spelling), cell.Replace(usage))
			heading = ""
		})
		if cmd.HasExample() {
			fmt.Fprintf(&out, "\n```sh%s\n```\n", strings.ReplaceAll("\n"+cmd.Example, "\n  ", "\n"))
		}
	}
	return out.String()
}

func manPage(root *cobra.Command) string {
	roff := func(text string) string {
		return `\&` + strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "\n", "\n"+`\&`).Replace(text)
	}
	var out strings.Builder
	fmt.Fprintf(&out, ".TH TAUT 8 \"\" \"taut %s\"\n.SH NAME\ntaut \\- %s\n.SH DESCRIPTION\n%s\n.SH COMMANDS\n", version(), root.Short, roff(settingsNote))
	for _, cmd := range documented(root) {
		fmt.Fprintf(&out, ".SS \"%s\"\n.nf\n%s\n.fi\n", roff(cmd.UseLine()), roff(strings.TrimSpace(cmp.Or(cmd.Long, cmd.Short))))
		visitOwnFlags(cmd, func(spelling, usage string) { fmt.Fprintf(&out, ".TP\n\\fB%s\\fR\n%s\n", roff(spelling), roff(usage)) })
		if cmd.HasExample() {
			fmt.Fprintf(&out, ".PP\n.nf\n%s\n.fi\n", roff(cmd.Example))
		}
	}
	return out.String()
}
