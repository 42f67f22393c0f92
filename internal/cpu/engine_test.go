package cpu_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/cpu"
	"github.com/montgpu/montgpu/internal/cpu/cputest"
	"github.com/montgpu/montgpu/internal/testkit/conformance"
	"github.com/montgpu/montgpu/montgomery"
)

func open(t testing.TB, strategy montgomery.Strategy) *montgomery.Engine {
	e, err := montgomery.Open(montgomery.Config{Backend: montgomery.CPU, Strategy: strategy})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, e.Close()) })
	return e
}

func TestConformance(t *testing.T) {
	options := conformance.Options{AllClasses: true, Secret: true}
	if testing.Short() {
		options.Sizes = []int{256, 1024, 2048, 4096}
	}
	cputest.Each(t, func(t *testing.T) { conformance.Run(t, open(t, montgomery.Coarse), options) })
	for _, m := range []cpu.Multiplier{cpu.IFMA, cpu.AVX2} {
		t.Run(string(m)+"-fine", func(t *testing.T) {
			cputest.Force(t, m)
			conformance.Run(t, open(t, montgomery.Fine), options)
		})
	}
}
