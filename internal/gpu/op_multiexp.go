package gpu

import (
	"context"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/engine"
	"github.com/montgpu/montgpu/internal/gpu/card"
	"github.com/montgpu/montgpu/internal/resident"
)

// leastMultiExpRoom is where shrinking stops being an answer to a lack of memory.
const leastMultiExpRoom = 4 << 10

// MultiExpOffer returns the way to compute a job's products of odd moduli. Its time is that of separate powers.
func (b *Backend) MultiExpOffer(job *resident.MultiExp, shortcut Shortcut) engine.Offer {
	offer, cards := b.shareOut(job.Shape.Count, func(i int) (part, error) {
		k := residentKernel(b.catalogs[i], job.Shape.ModBits, batch.Auto)
		p := partOn(k, job.Shape)
		p.setUp = func(ctx context.Context) error { return errorOf(readyMachine(ctx, b.catalogs[i], k)) }
		return p, nil
	})
	offer.Grain = 0 // the job knows its own products
	machines := func(ctx context.Context, modBits int) (all []resident.Machine, err error) {
		for _, i := range cards {
			m, err := readyMachine(ctx, b.catalogs[i], residentKernel(b.catalogs[i], modBits, batch.Auto))
			if err != nil {
				return nil, err
			}
			all = append(all, m.WithShortcut(shortcut))
		}
		return all, nil
	}
	offer.Run = func(ctx context.Context, _ []int) ([]int, error) {
		widest, err := machines(ctx, job.Shape.ModBits)
		if err == nil {
			err = card.Halving(resident.ConcurrentBatches*widest[0].Size().Room, leastMultiExpRoom, func(room int) error {
				return job.Run(ctx, machines, room)
			})
		}
		return job.Unfinished(), err
	}
	return offer
}
