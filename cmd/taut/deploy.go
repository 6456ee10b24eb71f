package main

import (
	"errors"
	"os"
	"os/exec"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/tautcm/taut/engine/origin"
)

func newDeployCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "deploy -- COMMAND...",
		Short: "Run a command that changes the code, and compile nothing meanwhile",
		Long: `Run a command that changes code or data. The daemon compiles nothing while it runs,
and goes on enforcing the revision in force. No shell is involved.

If the command fails or is killed, what it left is not compiled either, until a later
deploy succeeds or taut reload --now is run. The exit status is the command's. No
daemon needs to be running.`,
		Example: `  taut deploy -- rsync -a --delete build:/srv/code/ /etc/puppet/code/ && taut wait
  taut deploy -- sh -c 'git pull && r10k puppetfile install'`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			command := exec.Command(args[0], args[1:]...)
			command.Stdin, command.Stdout, command.Stderr = os.Stdin, os.Stdout, os.Stderr
			err := origin.Deploy(cmd.Context(), a.vardir, command)
			exit, hasExited := errors.AsType[*exec.ExitError](err)
			if !hasExited {
				return err
			}
			a.log.Error(err.Error())
			return statusAsInShell(exit)
		},
	}
	cmd.Flags().SetInterspersed(false)
	return cmd
}

func statusAsInShell(exit *exec.ExitError) exitStatus {
	if status, ok := exit.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return exitStatus(128 + int(status.Signal()))
	}
	return exitStatus(exit.ExitCode())
}
