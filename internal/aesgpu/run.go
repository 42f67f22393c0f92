package aesgpu

import (
	"cmp"
	"context"
	"math/bits"
	"unsafe"

	"github.com/montgpu/montgpu/internal/parallel"
	kernels "github.com/montgpu/montgpu/kernels/aes"
)

// Run does a job. It returns with no copy in flight and no key on the device.
//
// If it fails, the first `done` bytes of Dst hold their results. The rest of Dst
// is untouched unless it is pinned, and then it is undefined.
func (g *GPU) Run(ctx context.Context, j *Job) (done int, err error) {
	if err := g.selfTest(j); err != nil {
		return 0, err
	}
	return g.run(ctx, j)
}

// pipeline is a job in progress. Chunk i goes through queue i mod queueCount.
type pipeline struct {
	*GPU
	job                  *Job
	chunk                int
	ivs                  []Wide
	pinnedSrc, pinnedDst bool
}

func (g *GPU) run(ctx context.Context, j *Job) (done int, err error) {
	p := pipeline{GPU: g, job: j, chunk: g.chunkFor(len(j.Src)), pinnedSrc: g.IsPinned(j.Src), pinnedDst: g.IsPinned(j.Dst)}
	p.ivs = j.ivs(p.chunk)
	chunks := len(p.ivs)
	err = g.withKey(j, min(chunks, queueCount), func() error {
		for i := range chunks + queueCount {
			if err := ctx.Err(); err != nil {
				return err
			}
			earlier := i - queueCount
			if earlier >= 0 {
				if err := p.await(earlier); err != nil {
					return err
				}
			}
			p.copyStaging(earlier, i)
			_, done = p.bounds(earlier)
			if i < chunks {
				if err := p.send(i); err != nil {
					return err
				}
			}
		}
		return nil
	})
	return done, err
}

// chunkFor returns the size of the chunks for a job of n bytes: an eighth of it,
// within bounds. Small chunks shorten the first upload and the last download,
// which overlap with nothing, but each chunk has a fixed cost.
func (g *GPU) chunkFor(n int) int {
	return min(max(n/8/BlockSize*BlockSize, 1<<20), g.maxChunk)
}

// bounds returns the bytes of the job that a chunk covers. The range is empty for
// a chunk before the first or after the last.
func (p *pipeline) bounds(chunk int) (lo, hi int) {
	clamp := func(n int) int { return min(max(n, 0), len(p.job.Src)) }
	return clamp(chunk * p.chunk), clamp((chunk + 1) * p.chunk)
}

// withKey runs f with the job's key on the first `used` queues. Whatever happens,
// it then wipes the key and all that is derived from it, and drains the queues.
func (g *GPU) withKey(j *Job, used int, f func() error) (err error) {
	params := (*kernels.Params)(unsafe.Pointer(&g.params[0]))
	expand(params, j.Key, j.Mode == DecryptBlocks || j.Mode == DecryptCBC)
	if j.Mode.hashes() {
		fillHashKeys(params, j.Hash.Key)
	}
	for i := 0; i < used && err == nil; i++ {
		err = g.driver.upload(i, g.queues[i].params, g.params)
	}
	if err == nil {
		err = f()
	}
	for i, q := range g.queues[:used] {
		err = cmp.Or(err, g.driver.zero(i, q.params, paramsSize))
		if j.Mode.hashes() {
			err = cmp.Or(err, g.driver.zero(i, q.folds[0], g.foldSize()), g.driver.zero(i, q.folds[1], g.foldSize()))
		}
	}
	for i, q := range g.queues[:used] {
		err = cmp.Or(err, g.driver.wait(i))
		clear(q.folded)
	}
	clear(g.params)
	return err
}

// send queues all the work of a chunk.
func (p *pipeline) send(chunk int) error {
	i := chunk % queueCount
	mode := p.job.Mode
	q := &p.queues[i]
	lo, hi := p.bounds(chunk)
	src := p.job.Src[lo:hi]
	staging := q.staging[:hi-lo]
	blocks := (hi - lo) / BlockSize
	if !p.pinnedSrc {
		src = staging
	}
	if err := p.driver.upload(i, q.in, src); err != nil {
		return err
	}
	if mode != HashOnly {
		if err := p.crypt(i, p.job, q.out, q.in, blocks, p.ivs[chunk]); err != nil {
			return err
		}
		dst := staging
		if p.pinnedDst {
			dst = p.job.Dst[lo:hi]
		}
		if err := p.driver.download(i, dst, q.out); err != nil {
			return err
		}
	}
	switch mode {
	case Seal:
		return p.fold(i, p.job, q.out, blocks)
	case Open, HashOnly:
		return p.fold(i, p.job, q.in, blocks)
	}
	return nil
}

// await waits for a chunk, and adds it to the job's hash.
func (p *pipeline) await(chunk int) error {
	if err := p.driver.wait(chunk % queueCount); err != nil {
		return err
	}
	if p.job.Mode.hashes() {
		lo, hi := p.bounds(chunk)
		p.job.Hash.addFolded(ToWide(p.queues[chunk%queueCount].folded), (hi-lo)/BlockSize)
	}
	return nil
}

// copyStaging copies a finished chunk out of its queue's staging buffer, and the
// queue's next chunk into it. Pinned memory needs neither copy. It uses all cores,
// since one copies far slower than the bus does.
func (p *pipeline) copyStaging(finished, next int) {
	var dst, src []byte
	if !p.pinnedDst && p.job.Mode != HashOnly {
		lo, hi := p.bounds(finished)
		dst = p.job.Dst[lo:hi]
	}
	if !p.pinnedSrc {
		lo, hi := p.bounds(next)
		src = p.job.Src[lo:hi]
	}
	staging := p.queues[next%queueCount].staging
	piece := func(lo, hi int) {
		copy(dst[min(lo, len(dst)):], staging[lo:hi])
		copy(staging[lo:hi], src[min(lo, len(src)):])
	}
	// The context never ends, so there is no error.
	_ = parallel.For(context.Background(), max(len(dst), len(src)), HostPiece, piece)
}

// groupsPerUnit is the most work-groups that a launch has for each compute unit.
// Each group fills a lookup table of its own, so fewer groups cost less. But with
// too few, some units are idle while the last groups finish.
const groupsPerUnit = 24

func (g *GPU) crypt(queue int, j *Job, dst, src Memory, blocks int, iv Wide) error {
	k := j.Mode.kernel()
	groups := min(blocks/(kernels.GroupSize*k.BlocksPerThread)+1, g.device.computeUnits*groupsPerUnit)
	return g.driver.launch(queue, moduleFor(j.Key), k, groups,
		uint64(g.queues[queue].params), uint64(src), uint64(dst), uint64(blocks), iv.high, iv.low)
}

// foldLevel returns the logarithm of the length that n blocks are folded to: short
// enough that few launches reach one block, and long enough to fill the device.
func foldLevel(n int) int { return min(max(bits.Len(uint(n-1))-5, 0), kernels.HashKeys-1) }

// fold queues the launches that reduce the blocks to a single one with the same
// GHASH, and then the download of that block.
func (g *GPU) fold(queue int, j *Job, src Memory, blocks int) error {
	q := &g.queues[queue]
	for turn := 0; blocks > 1; turn++ {
		level, dst := foldLevel(blocks), q.folds[turn%2]
		err := g.driver.launch(queue, moduleFor(j.Key), kernels.FoldHash, max(1<<level/kernels.GroupSize, 1),
			uint64(q.params), uint64(src), uint64(dst), uint64(blocks), uint64(level))
		if err != nil {
			return err
		}
		src, blocks = dst, 1<<level
	}
	return g.driver.download(queue, q.folded, src)
}
