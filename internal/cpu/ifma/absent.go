//go:build !amd64 || purego

package ifma

import "github.com/montgpu/montgpu/internal/cpu/mont"

// Available reports whether the machines can run.
func Available() bool { return false }

// NewCoarse returns nil: this build has no such machine.
func NewCoarse(_, _ int) mont.Machine { return nil }

// NewFine returns nil: this build has no such machine.
func NewFine(_, _ int) mont.Machine { return nil }
