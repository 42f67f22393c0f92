// Command mont does batches of modular arithmetic on files, on NVIDIA GPUs or on
// the CPU. docs/mont.md is its manual.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	_ "github.com/montgpu/montgpu/internal/memory/arenas"
	"github.com/montgpu/montgpu/internal/version"
)

func main() { os.Exit(run()) }

func newRoot() *cobra.Command {
	root := group("mont", "Batched modular arithmetic on files, on NVIDIA GPUs or on the CPU",
		newDevicesCommand(),
		newRSACommand(),
		newPrimeCommand(),
		newAESCommand(),
		newExpCommand(),
		newMulCommand(),
		newInvCommand(),
		newGCDCommand(),
		newJacobiCommand(),
	)
	root.Version = version.String()
	root.SilenceErrors, root.SilenceUsage = true, true
	root.CompletionOptions.HiddenDefaultCmd = true
	return root
}

// group returns a command that only holds others.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use: name, Short: short, SuggestionsMinimumDistance: 2,
		Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				fmt.Fprint(os.Stderr, cmd.UsageString(), "\n")
				return usagef("%s needs a command", cmd.CommandPath())
			}
			err := usagef("unknown command %q", args[0])
			if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
				return withHint(err, fmt.Sprintf("did you mean '%s %s'?", cmd.CommandPath(), near[0]))
			}
			return err
		},
	}
	cmd.AddCommand(commands...)
	return cmd
}

// run returns the exit status: 1 when an item or the run failed, and 2 for a wrong call.
func run() int {
	cmd, err := newRoot().ExecuteContextC(context.Background())
	if err == nil {
		return 0
	}
	status, hint := 1, ""
	if _, failed := errors.AsType[runError](err); !failed {
		status, hint = 2, fmt.Sprintf("see '%s --help'", cmd.CommandPath())
	}
	if h, ok := errors.AsType[hinted](err); ok {
		hint = h.Hint()
	}
	fmt.Fprintf(os.Stderr, "mont: %v\n", err)
	if hint != "" {
		fmt.Fprintf(os.Stderr, "hint: %s\n", hint)
	}
	return status
}
