package gpu

import (
	"context"
	"errors"
	"math/big"
	"math/bits"
	"runtime"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/internal/parallel"
)

// packBytes is how much of a chunk one core packs or unpacks at a time.
const packBytes = 128 << 10

// runChunk computes some items on a lane. It stores their results, or declines
// them, only if it succeeds.
func (p *program) runChunk(ctx context.Context, l *lane, room int, items []int, watch *stopwatch) error {
	chunk, places := p.run.group.Subset(items), p.layout(len(items))
	if err := l.awaitBuffers(p.run.leave, places.end, places.scratch, room); err != nil {
		return err
	}
	secret := chunk.Op == batch.ModExpSecret
	if secret {
		l.secrets = l.staging[:places.scratch]
	}
	if err := p.pack(ctx, l.staging, places, chunk); err != nil {
		return err
	}
	err := l.await(p.run.leave, func() error {
		if err := p.compute(ctx, l, places, chunk.Count, watch); err != nil {
			return l.abandon(err, secret)
		}
		return nil
	})
	if err == nil {
		p.unpack(l.staging, places, chunk)
	}
	return err
}

// slot returns number i of those of `width` bytes that start at an offset. The
// hosts that CUDA runs on are little-endian, as the GPU is.
func slot(staging []byte, offset, width, i int) []big.Word {
	number := staging[offset+i*width:][:width]
	return unsafe.Slice((*big.Word)(unsafe.Pointer(&number[0])), width*8/bits.UintSize)
}

func (p *program) pack(ctx context.Context, staging []byte, places layout, chunk *batch.Group) error {
	err := parallel.For(ctx, chunk.Count, ceilDiv(packBytes, p.width+p.yWidth), func() func(lo, hi int) {
		access, job := chunk.Access(), chunk.Job
		operands := [...]struct {
			column    *batch.Column
			load      func(dst []big.Word, k int)
			at, width int
			one       bool
		}{
			{&job.M, access.M, places.m, p.width, p.oneM},
			{&job.X, access.X, places.x, p.width, p.oneX},
			{&job.Y, access.Y, places.y, p.yWidth, p.oneY},
		}
		return func(lo, hi int) {
			for _, o := range operands {
				if o.one && lo == 0 {
					o.load(slot(staging, o.at, o.width, 0), 0)
				} else if !o.one && !chunk.LoadAll(staging[o.at:][lo*o.width:hi*o.width], o.column, lo, hi) {
					for i := lo; i < hi; i++ {
						o.load(slot(staging, o.at, o.width, i), i)
					}
				}
			}
		}
	})
	if err != nil {
		return err
	}
	p.packSystem(staging, places)
	if p.primes != nil {
		p.packKey(staging, places.crt)
	}
	return nil
}

// allOnes reads every word, whatever they hold.
func allOnes(number []big.Word) bool {
	ones := ^big.Word(0)
	for _, w := range number {
		ones &= w
	}
	return ^ones == 0
}

// unpack is not cancellable: a chunk's results are stored all or not at all, which
// lets the CPU take over a batch that overwrites its own operands.
func (p *program) unpack(staging []byte, places layout, chunk *batch.Group) {
	var stored atomic.Int64
	mayDecline := p.residues() && !p.fitted || p.primes != nil
	_ = parallel.For(context.Background(), chunk.Count, ceilDiv(packBytes, p.width), func() func(lo, hi int) {
		access := chunk.Access()
		return func(lo, hi int) {
			count := hi - lo
			if !mayDecline && chunk.StoreAll(staging[places.out:][lo*p.width:hi*p.width], lo, hi) {
				lo = hi
			}
			for i := lo; i < hi; i++ {
				result := slot(staging, places.out, p.width, i)
				if mayDecline && allOnes(result) {
					p.run.decline(chunk.Items[i])
					count--
				} else {
					access.Store(i, result)
				}
			}
			stored.Add(int64(count))
		}
	})
	chunk.Job.Advance(int(stored.Load()))
}

// compute takes a packed chunk through the GPU.
func (p *program) compute(ctx context.Context, l *lane, places layout, n int, watch *stopwatch) error {
	q := &sequence{lane: l}
	q.then(func() error { return watch.start(l) })
	q.upload(places.out)
	given := places.x
	if p.primes != nil {
		q.then(func() error { return p.findRoots(ctx, l, places, n, watch) })
		places.x = places.crt.roots
	}
	p.follow(ctx, q, places, n, watch, func() {
		if p.primes != nil {
			at := func(offset int) cuda.Ptr { return l.memory + cuda.Ptr(offset) }
			q.launch(p.kernel.crt.confirming(n, column{at(places.out), p.width}, at(given), at(places.x)))
		}
		q.download(places.out, places.scratch)
		if p.run.group.Op == batch.ModExpSecret {
			q.zero(0, places.end)
		}
	})
	return q.err
}

// follow runs the schedule in launches short enough to be cancelled between.
// Before it waits for the last, `finish` may add to the sequence.
func (p *program) follow(ctx context.Context, q *sequence, places layout, n int, watch *stopwatch, finish func()) {
	l, steps, stepTime := q.lane, p.steps(), p.stepTime(n)
	stepsPerLaunch := ceilDiv(steps, ceilDiv(steps, max(1, int(launchTime/max(1, stepTime)))))
	for first := 0; first < steps && q.err == nil; first += stepsPerLaunch {
		last := min(first+stepsPerLaunch, steps)
		q.then(ctx.Err)
		q.record(l.began)
		q.launch(p.launches(l.memory, places, n, first, last)...)
		q.record(l.ended)
		if last == steps {
			finish()
		}
		q.wait(time.Duration(last-first) * stepTime)
		q.then(func() error { return watch.lap(l) })
	}
}

// spinners counts the threads that are spinning on a stream.
var spinners atomic.Int32

// wait returns when the lane's stream is empty. Waking a sleeping thread adds too
// much to a short wait, so a few threads at a time spin instead.
func (l *lane) wait(expected time.Duration) error {
	const longestSpin = 10 * time.Millisecond
	event := l.sleep
	if expected < longestSpin {
		if int(spinners.Add(1)) <= 1+runtime.GOMAXPROCS(0)/4 {
			event = l.spin
		}
		defer spinners.Add(-1)
	}
	if err := l.card.context.Record(l.stream, event); err != nil {
		return err
	}
	return l.card.context.Wait(event)
}

// abandon empties the lane's stream after a failure, and returns the error to
// report. A stream that cannot be emptied may still write to the buffers, so the
// card is then given up.
func (l *lane) abandon(failure error, wipe bool) error {
	var err error
	if wipe {
		err = l.card.context.Zero(l.stream, l.memory, l.memorySize)
	}
	if err = errors.Join(err, l.card.context.Synchronize(l.stream)); err != nil {
		return l.card.fault(&device.Fault{Device: l.card.Ordinal, Kind: device.ErrContextLost, Cause: err})
	}
	return failure
}
