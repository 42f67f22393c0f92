package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// checkedFlags defines a command's lists, and checks them once they have been read.
type checkedFlags struct {
	cmd    *cobra.Command
	checks []func() error
}

// numbers defines a list within bounds. After the check it is in order, with no zeros or repeats.
func (f *checkedFlags) numbers(name string, initial []int, low, high int, usage string) *[]int {
	values := f.cmd.Flags().IntSlice(name, initial, usage)
	f.checks = append(f.checks, func() error {
		err := within("--"+name, *values, low, high)
		*values = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(*values))), func(n int) bool { return n == 0 })
		return err
	})
	return values
}

// words defines a list of some allowed words. After the check it is in their order, with no repeats.
func (f *checkedFlags) words(name string, initial, allowed []string, usage string) *[]string {
	values := f.cmd.Flags().StringSlice(name, initial, usage)
	f.checks = append(f.checks, func() error {
		given := *values
		*values = slices.DeleteFunc(slices.Clone(allowed), func(word string) bool { return !slices.Contains(given, word) })
		return among("--"+name, given, allowed...)
	})
	return values
}

// number defines a flag of one number within bounds.
func (f *checkedFlags) number(name string, initial, low, high int, usage string) *int {
	value := f.cmd.Flags().Int(name, initial, usage)
	f.checks = append(f.checks, func() error { return within("--"+name, []int{*value}, low, high) })
	return value
}

func (f *checkedFlags) check() (err error) {
	for _, check := range f.checks {
		err = errors.Join(err, check())
	}
	return err
}

func within(flag string, values []int, low, high int) error {
	for _, v := range values {
		if v < low || v > high {
			return fmt.Errorf("%s has %d; it takes %d to %d", flag, v, low, high)
		}
	}
	return nil
}

func among[T comparable](flag string, values []T, allowed ...T) error {
	for _, v := range values {
		if !slices.Contains(allowed, v) {
			return fmt.Errorf("%s has %#v; it takes %s", flag, v, strings.Join(strings.Fields(strings.Trim(fmt.Sprint(allowed), "[]")), ", "))
		}
	}
	return nil
}

// orElse returns a flag's values, or the defaults if it has none.
func orElse(given []int, defaults ...int) []int {
	if len(given) > 0 {
		return given
	}
	return defaults
}

// byMachine returns one default for a machine with a GPU, and another for one without.
func byMachine[T any](withGPU, without T) T {
	if multiprocessors() > 0 {
		return withGPU
	}
	return without
}
