package resident

import (
	"context"
	"sync"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/parallel"
)

// While the machine multiplies tilesRunning tiles, the host prepares the rest of tilesAtOnce.
const tilesRunning, tilesAtOnce = 2, 4

// tileEntries returns about the most that a tile's index should have. The machine is
// idle while the host sorts the first, but one that sorts by itself is idle between tiles.
func (s Size) tileEntries(padded bool) int {
	if padded && s.Sorts {
		return 1 << 24
	}
	return 1 << 22
}

// tiled is a matrix or a histogram, cut into tiles. A strip is some of the numbers to multiply, and a band some
// of the results. A tile finds what one strip contributes to one band.
type tiled interface {
	cut() (strips, bands int)
	// bases returns the numbers that the tiles of a strip share.
	bases(w *work, strip int) Span
	// sort does the host's part of a tile, and returns the machine's.
	sort(ctx context.Context, s *sorting, strip, band int) (multiply func(w *work, bases Span) Span, err error)
}

// inTiles returns the results of all bands, one band after another.
func (r *Ring) inTiles(ctx context.Context, secret bool, job tiled) (*Value, error) {
	strips, _ := job.cut()
	product, err := r.timesStrip(ctx, secret, job, 0)
	for strip := 1; strip < strips && err == nil; strip++ {
		before := product
		var factor *Value
		factor, err = r.timesStrip(ctx, secret, job, strip)
		if err == nil {
			product, err = r.Apply(ctx, Multiply, before.Len(), before, factor)
		}
		before.Release()
		factor.Release()
	}
	if err != nil {
		return nil, err
	}
	return product, nil
}

// timesStrip returns what one strip contributes to all bands.
func (r *Ring) timesStrip(ctx context.Context, secret bool, job tiled, strip int) (*Value, error) {
	compute := func(f func(*work) Span) (*Value, error) {
		return r.compute(ctx, secret, func(w *work) (Span, []batch.Failure) { return f(w), nil })
	}
	var bases *Value
	defer func() { bases.Release() }()
	prepareBases := sync.OnceValue(func() (err error) {
		bases, err = compute(func(w *work) Span { return job.bases(w, strip) })
		return err
	})

	running := make(chan struct{}, tilesRunning)
	_, bands := job.cut()
	return r.joinParts(ctx, bands, tilesAtOnce, func(band int) (*Value, error) {
		s := sortings.Get()
		defer sortings.Put(s)
		var multiply func(*work, Span) Span
		err := parallel.All(2, func(half int) (err error) {
			if half == 0 {
				return prepareBases()
			}
			multiply, err = job.sort(ctx, s, strip, band)
			return err
		})
		if err != nil {
			return nil, err
		}
		running <- struct{}{}
		defer func() { <-running }()
		return compute(func(w *work) Span { return multiply(w, bases.span) })
	})
}

// joinParts makes n values, so many at once, and returns their items one value after another.
func (r *Ring) joinParts(ctx context.Context, n, atOnce int, makePart func(i int) (*Value, error)) (*Value, error) {
	if n == 1 {
		return makePart(0)
	}
	parts := make([]*Value, n)
	defer func() {
		for _, part := range parts {
			part.Release()
		}
	}()
	err := parallel.Limited(ctx, n, atOnce, func(ctx context.Context, i int) (err error) {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		parts[i], err = makePart(i)
		return err
	})
	if err != nil {
		return nil, err
	}
	return r.Join(ctx, parts)
}
