package batchrsa

import (
	"cmp"
	"context"
	"sync"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/memory"
	"github.com/montgpu/montgpu/internal/parallel"
	"github.com/montgpu/montgpu/internal/round"
	"github.com/montgpu/montgpu/montgomery"
)

const (
	// A long batch goes through in chunks, a few at a time, so that the host pads
	// one while the GPU works on another, and working memory stays bounded.
	chunkItems     = 32768
	chunksInFlight = 4
	// hostGrain is how many items a core takes at a time. It also bounds the
	// results that share an allocation.
	hostGrain = 64
	// copyGrain is the same where items are only copied, which is sooner done than another core wakes.
	copyGrain = 1024
)

// operation is a key's public or private one.
type operation struct {
	// raise takes the numbers of src, all below the modulus, to dst. It may fail single items by setting their entries in errs.
	raise func(ctx context.Context, dst, src montgomery.Packed, errs []error) error
	// wave, if not nil, returns how many of n items a GPU runs at once. A chunk is whole waves, since part of one costs nearly as much.
	wave func(n int) int
}

// encoder turns an input into a number below the modulus, in a block of zeros.
type encoder func(block, input []byte) error

// decoder returns the part of item i's block that is its result. It may change
// the block.
type decoder func(i int, block []byte) ([]byte, error)

// scheme is what happens before and after an operation. Each goroutine makes its
// own encoder and decoder, so that these can keep hash states.
type scheme struct {
	encoder func() encoder
	decoder func() decoder
	// encodeGrain, if not 0, replaces hostGrain for the encoder.
	encodeGrain int
}

// stateless lets every goroutine share f, an encoder or a decoder that has no state.
func stateless[F encoder | decoder](f F) func() F { return func() F { return f } }

var wholeBlock = stateless[decoder](func(_ int, block []byte) ([]byte, error) { return block, nil })

// run takes every input through a scheme and an operation.
func (k *PublicKey) run(ctx context.Context, inputs [][]byte, s scheme, op operation) ([][]byte, error) {
	results, errs := make([][]byte, len(inputs)), make([]error, len(inputs))
	chunk := func(ctx context.Context, lo, hi int) error {
		return k.runChunk(ctx, lo, inputs[lo:hi], results[lo:hi], errs[lo:hi], s, op)
	}
	if err := op.inChunks(ctx, len(inputs), chunk); err != nil {
		for _, result := range results {
			clear(result)
		}
		return nil, err
	}
	var failed []montgomery.ItemError
	for i, err := range errs {
		if err != nil {
			failed = append(failed, montgomery.ItemError{Index: i, Err: err})
		}
	}
	if failed != nil {
		return results, &montgomery.BatchError{Items: failed}
	}
	return results, nil
}

// inChunks covers [0, n) with chunks of about chunkItems.
func (op operation) inChunks(ctx context.Context, n int, chunk func(ctx context.Context, lo, hi int) error) error {
	if n <= chunkItems {
		return chunk(ctx, 0, n)
	}
	size := chunkItems
	if op.wave != nil {
		wave := op.wave(n)
		size = wave * max(1, (chunkItems+wave/2)/wave)
	}
	return parallel.Limited(ctx, round.DivUp(n, size), chunksInFlight, func(ctx context.Context, i int) error {
		return chunk(ctx, i*size, min((i+1)*size, n))
	})
}

// runChunk fills in the results and errors of the items from first on.
func (k *PublicKey) runChunk(ctx context.Context, first int, inputs, results [][]byte, errs []error, s scheme, op operation) error {
	if err := ctx.Err(); err != nil || len(inputs) == 0 {
		return err
	}
	space, dst, src := k.borrow(len(inputs))
	defer space.giveBack()

	err := parallel.ForWorkers(ctx, len(inputs), cmp.Or(s.encodeGrain, hostGrain), func() func(lo, hi int) {
		encode := s.encoder()
		return func(lo, hi int) {
			for i := lo; i < hi; i++ {
				errs[i] = encode(src.At(i), inputs[i])
				if errs[i] != nil {
					clear(src.At(i))
				}
			}
		}
	})
	if err != nil {
		return err
	}
	if err := op.raise(ctx, dst, src, errs); err != nil {
		return err
	}
	return parallel.ForWorkers(ctx, len(inputs), hostGrain, func() func(lo, hi int) {
		decode := s.decoder()
		return func(lo, hi int) {
			for i := lo; i < hi; i++ {
				if errs[i] == nil {
					results[i], errs[i] = decode(first+i, dst.At(i))
				}
			}
			detach(results[lo:hi])
		}
	})
}

// detach replaces the results that are not nil by copies in one allocation.
func detach(results [][]byte) {
	total := 0
	for _, r := range results {
		total += len(r)
	}
	free := make([]byte, total)
	for i, r := range results {
		if r != nil {
			n := copy(free, r)
			results[i], free = free[:n:n], free[n:]
		}
	}
}

// buffer is pooled working memory. Its data is all zero while it is in the pool.
type buffer struct {
	data []byte
	job  batch.Job
}

var buffers = sync.Pool{New: func() any { return new(buffer) }}

// borrow returns a buffer with two columns of n blocks.
func (k *PublicKey) borrow(n int) (b *buffer, dst, src montgomery.Packed) {
	size := n * k.Size()
	b = buffers.Get().(*buffer)
	b.data = memory.Resized(b.data, 2*size)
	return b, montgomery.Packed{Data: b.data[size:], Width: k.Size()}, montgomery.Packed{Data: b.data[:size], Width: k.Size()}
}

func (b *buffer) giveBack() {
	memory.Wipe(b.data)
	buffers.Put(b)
}
