package engine

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/device"
)

// BenchmarkUneven times a GPU on exponents whose lengths are uniform up to the modulus's:
// in groups within a factor of two, in bands, as tasks, and as the engine chooses.
func BenchmarkUneven(b *testing.B) {
	for _, c := range []struct {
		bits, count int
		strategy    batch.Strategy
	}{{2048, 1 << 17, batch.Warp}, {2048, 1 << 18, batch.Auto}, {6144, 1 << 14, batch.Auto}} {
		b.Run(fmt.Sprintf("bits=%d/count=%d/%v", c.bits, c.count, c.strategy), func(b *testing.B) {
			e := openForUneven(b, Config{Backend: CUDA, Strategy: c.strategy, Driver: device.CUDA{}})
			source := rand.New(rand.NewPCG(1, 1))
			job, groups := unevenJob(b, c.count, c.bits, func(int) int { return 1 + source.IntN(c.bits) })
			for _, way := range []struct {
				name    string
				regroup func() ([]*batch.Group, error)
			}{
				{"groups", func() ([]*batch.Group, error) { return groups, nil }},
				{"bands", func() ([]*batch.Group, error) { return batch.Join(groups).Bands(b.Context(), unevenBands) }},
				{"tasks", func() ([]*batch.Group, error) { return nil, e.runAsTasks(b.Context(), batch.Join(groups)) }},
				{"chosen", func() ([]*batch.Group, error) { return e.runUneven(b.Context(), groups) }},
			} {
				run := func() {
					e.forgone.Store(1 << 60)
					rest, err := way.regroup()
					require.NoError(b, err)
					var all errgroup.Group
					for _, g := range rest {
						choice, err := e.Choose(g.Shape)
						require.NoError(b, err)
						all.Go(func() error { return e.runGroup(b.Context(), g, choice) })
					}
					require.NoError(b, all.Wait())
				}
				b.Run(way.name, func(b *testing.B) {
					clear(job.Out.Ints)
					run() // the first two load the kernels, and let the buffers grow
					for run(); b.Loop(); {
						run()
					}
					checkEvery(b, job, c.count/2-1)
				})
			}
		})
	}
}
