// Taut runs existing Puppet code as a daemon that repairs drift as it happens.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"github.com/spf13/cobra"
)

func main() {
	// The broker's library links the heap profiler, which would otherwise keep samples that nothing reads.
	runtime.MemProfileRate = 0
	// Go's HTTP client logs the content that a server sends unasked, which may be secret.
	log.SetOutput(io.Discard)
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	err := newRootCommand().ExecuteContext(ctx)
	stop()
	if status, ok := errors.AsType[exitStatus](err); ok {
		os.Exit(int(status))
	}
	if err != nil {
		printFailure(err)
		os.Exit(1)
	}
}

// exitPatience is a little more than an orderly shutdown may take.
const exitPatience = 4600 * time.Millisecond

// boundExit ends the program soon after a signal even if the command is stuck where no context reaches, as
// in reading its input or in writing to a log that nobody reads. For that reason it prints nothing.
func boundExit(cmd *cobra.Command) {
	status := 1
	if cmd.Annotations[longRunning] != "" {
		status = 0
	}
	context.AfterFunc(cmd.Context(), func() {
		time.Sleep(exitPatience)
		os.Exit(status)
	})
}

// An exitStatus ends the program with that status and no message.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }
