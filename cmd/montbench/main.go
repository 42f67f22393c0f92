// Command montbench measures the engine's strategies against each other and
// against other libraries, and checks them. docs/montbench.md is its manual.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

func main() { os.Exit(run()) }

// suites holds what makes each suite's command. A suite's file adds its own.
var suites []func() *cobra.Command

func newRoot() *cobra.Command {
	root := newOverviewCommand()
	root.AddCommand(newVerifyCommand(), newRenderCommand())
	for _, suite := range suites {
		root.AddCommand(suite())
	}
	root.SilenceErrors, root.SilenceUsage = true, true
	root.CompletionOptions.HiddenDefaultCmd = true
	return root
}

// failure is an error of the work, where any other is one of the command line.
type failure struct{ error }

func (f failure) Unwrap() error { return f.error }

func failed(err error) error {
	if err == nil {
		return nil
	}
	return failure{err}
}

// run returns the exit status: 1 when the work failed, and 2 for a wrong call.
func run() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal kills
	cmd, err := newRoot().ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	fmt.Fprintf(os.Stderr, "montbench: %v\n", err)
	if _, ok := errors.AsType[failure](err); ok {
		return 1
	}
	fmt.Fprintf(os.Stderr, "hint: see '%s --help'\n", cmd.CommandPath())
	return 2
}
