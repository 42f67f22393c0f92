// Package cputest runs tests and benchmarks over each of the processor's multipliers.
package cputest

import (
	"testing"

	"github.com/montgpu/montgpu/internal/cpu"
	"github.com/montgpu/montgpu/internal/testkit/need"
)

// Force gives one multiplier to the engines that are opened until the test ends, or skips
// the test if the processor lacks it. That holds for the whole process, so the test must not be parallel.
func Force(t testing.TB, m cpu.Multiplier) {
	t.Helper()
	undo, err := cpu.Force(m)
	need.Or(t, string(m), err)
	t.Cleanup(undo)
}

// Each runs a subtest or a sub-benchmark with each multiplier forced.
func Each[T interface {
	testing.TB
	Run(name string, f func(T)) bool
}](t T, f func(T)) {
	for _, m := range cpu.Multipliers {
		t.Run(string(m), func(t T) {
			Force(t, m)
			f(t)
		})
	}
}
