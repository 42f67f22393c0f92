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
	"time"

	"github.com/spf13/cobra"

	_ "github.com/montgpu/montgpu/internal/memory/arenas"
	"github.com/montgpu/montgpu/internal/version"
)

const rootName = "montbench"

func main() { os.Exit(run()) }

func newRoot() *cobra.Command {
	root := newOverviewCommand()
	root.AddCommand(
		newModExpCommand(), newModMulCommand(), newOpsCommand(), newShapesCommand(), newGCDCommand(),
		newPaillierCommand(), newRSACommand(), newServeCommand(), newPrimeCommand(), newAESCommand(), newSchedCommand(),
		newVerifyCommand(), newRenderCommand(),
	)
	addCapability(root)
	root.Version = version.String()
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

// unlessStuck runs work, but leaves it behind if it goes on for long after an interrupt.
// Other libraries cannot be cancelled, and crypto/rsa takes minutes over a long key.
func unlessStuck(ctx context.Context, work func() error) (ended bool, err error) {
	done := make(chan error, 1)
	go func() { done <- work() }()
	select {
	case err := <-done:
		return true, err
	case <-ctx.Done():
	}
	select {
	case err := <-done:
		return true, err
	case <-time.After(2 * time.Second):
		return false, nil
	}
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
