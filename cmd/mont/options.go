package main

import (
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/montgpu/montgpu/internal/files/rows"
)

// choice is a flag that takes one of a few words, in any letter case.
type choice struct {
	value   string
	allowed []string
	// given says that the value is the user's.
	given bool
}

// addChoice defines the flag. The first of allowed is its default.
func addChoice(cmd *cobra.Command, name, usage string, allowed ...string) *choice {
	c := &choice{value: allowed[0], allowed: allowed}
	cmd.Flags().Var(c, name, usage)
	return c
}

func (c *choice) String() string { return c.value }
func (c *choice) Type() string   { return strings.Join(c.allowed, "|") }

func (c *choice) Set(value string) error {
	value = strings.ToLower(value)
	if !slices.Contains(c.allowed, value) {
		return fmt.Errorf("it must be one of %s", strings.Join(c.allowed, ", "))
	}
	c.value, c.given = value, true
	return nil
}

// count is a flag for a machine integer, which may be written as 10^11, 1e11 or 1.9e6.
type count[T int | int64] struct{ value *T }

var scientific = regexp.MustCompile(`^(\d+)(?:\.(\d*))?[eE]\+?(\d+)$`)

// asExpression turns 1.9e6 into 19*10^6/10^1, and leaves other text as it is.
func asExpression(text string) string {
	parts := scientific.FindStringSubmatch(text)
	if parts == nil {
		return text
	}
	whole, decimals, exponent := parts[1], parts[2], parts[3]
	return fmt.Sprintf("%s%s*10^%s/10^%d", whole, decimals, exponent, len(decimals))
}

// addCount defines the flag.
func addCount[T int | int64](cmd *cobra.Command, value *T, name string, initial T, usage string) {
	*value = initial
	cmd.Flags().Var(count[T]{value}, name, usage)
}

func (c count[T]) String() string { return fmt.Sprint(*c.value) }
func (c count[T]) Type() string   { return "int" }

func (c count[T]) Set(text string) error {
	n, err := strconv.ParseInt(text, 0, 64)
	if err != nil {
		number, err := rows.Number([]byte(asExpression(text)), false, 63)
		if err != nil {
			return fmt.Errorf("it %w", err)
		}
		n = number.Int64()
	}
	*c.value = T(n)
	if int64(*c.value) != n {
		return strconv.ErrRange
	}
	return nil
}

// numberFlag reads a string flag as a number of a row is read.
func numberFlag(cmd *cobra.Command, name string, hex bool, maxBits int) (*big.Int, error) {
	n, err := rows.Number([]byte(cmd.Flag(name).Value.String()), hex, maxBits)
	if err != nil {
		return nil, fmt.Errorf("--%s %w", name, err)
	}
	return n, nil
}

// options holds the flags that every command takes.
type options struct {
	backend *choice
	output  string
	// private makes a new output file readable by its owner alone.
	private bool
	// open opens the input that the arguments name.
	open func(args []string) (*input, error)
}

// addOptions defines --backend, with any further back ends, and -o.
func addOptions(cmd *cobra.Command, moreBackends ...string) *options {
	backends := append([]string{"auto", "cuda", "cpu"}, moreBackends...)
	o := &options{backend: addChoice(cmd, "backend", "where the work runs", backends...), open: openInput}
	cmd.Flags().StringVarP(&o.output, "output", "o", "", "write to `FILE`, which is replaced only once the results are complete")
	return o
}
