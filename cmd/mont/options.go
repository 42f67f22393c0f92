package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// choice is a flag that takes one of a few words, in any letter case.
type choice struct {
	value   string
	allowed []string
}

// addChoice defines the flag. The first of allowed is its default.
func addChoice(cmd *cobra.Command, name, usage string, allowed ...string) *choice {
	c := &choice{allowed[0], allowed}
	cmd.Flags().Var(c, name, usage)
	return c
}

func (c *choice) String() string { return c.value }
func (c *choice) Type() string   { return strings.Join(c.allowed, "|") }

func (c *choice) Set(value string) error {
	if value = strings.ToLower(value); !slices.Contains(c.allowed, value) {
		return fmt.Errorf("it must be one of %s", strings.Join(c.allowed, ", "))
	}
	c.value = value
	return nil
}

// options holds the flags that every command takes.
type options struct {
	backend *choice
	output  string
	// private makes a new output file readable by its owner alone.
	private bool
}

// addOptions defines --backend, with any further back ends, and -o.
func addOptions(cmd *cobra.Command, moreBackends ...string) *options {
	backends := append([]string{"auto", "cuda", "cpu"}, moreBackends...)
	o := &options{backend: addChoice(cmd, "backend", "where the work runs", backends...)}
	cmd.Flags().StringVarP(&o.output, "output", "o", "", "write to `FILE`, which is replaced only once the results are complete")
	return o
}
