//go:build !amd64 || purego

package simd

import "github.com/montgpu/montgpu/internal/cpu/mont"

func ifmaRoutines() *routines { return nil }
func avx2Routines() *routines { return nil }

// NewFine returns nil: this build has no such machine.
func NewFine(_, _ int) mont.Machine { return nil }
