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

// pass is a job on its way through the lanes. Chunk i takes lane i mod lanes.
type pass struct {
	*GPU
	job                  *Job
	chunk                int
	ivs                  []Wide
	pinnedSrc, pinnedDst bool
}

func (g *GPU) run(ctx context.Context, j *Job) (done int, err error) {
	p := pass{GPU: g, job: j, chunk: g.chunkFor(len(j.Src)), pinnedSrc: g.IsPinned(j.Src), pinnedDst: g.IsPinned(j.Dst)}
	p.ivs = j.ivs(p.chunk)
	chunks := len(p.ivs)
	err = g.withKey(j, min(chunks, lanes), func() error {
		for i := range chunks + lanes {
			if err := ctx.Err(); err != nil {
				return err
			}
			earlier := i - lanes
			if earlier >= 0 {
				if err := p.await(earlier); err != nil {
					return err
				}
			}
			p.restage(earlier, i)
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

// chunkFor weighs the first upload and the last download, which overlap with
// nothing, against the fixed cost of each chunk.
func (g *GPU) chunkFor(n int) int {
	return min(max(n/8/BlockSize*BlockSize, 1<<20), g.maxChunk)
}

// bounds returns an empty range for a chunk before the first or after the last.
func (p *pass) bounds(chunk int) (lo, hi int) {
	clamp := func(n int) int { return min(max(n, 0), len(p.job.Src)) }
	return clamp(chunk * p.chunk), clamp((chunk + 1) * p.chunk)
}

// withKey runs f with the job's key on the first `used` lanes. Whatever happens,
// it then wipes the key and all that is derived from it, and drains the lanes.
func (g *GPU) withKey(j *Job, used int, f func() error) (err error) {
	params := (*kernels.Params)(unsafe.Pointer(&g.params[0]))
	expand(params, j.Key, j.Mode == DecryptBlocks || j.Mode == DecryptCBC)
	if j.Mode.hashes() {
		fillHashKeys(params, j.Hash.Key)
	}
	for i := 0; i < used && err == nil; i++ {
		err = g.driver.upload(i, g.lanes[i].params, g.params)
	}
	if err == nil {
		err = f()
	}
	for i, l := range g.lanes[:used] {
		err = cmp.Or(err, g.driver.zero(i, l.params, paramsSize))
		if j.Mode.hashes() {
			err = cmp.Or(err, g.driver.zero(i, l.folds[0], g.foldSize()), g.driver.zero(i, l.folds[1], g.foldSize()))
		}
	}
	for i, l := range g.lanes[:used] {
		err = cmp.Or(err, g.driver.wait(i))
		clear(l.folded)
	}
	clear(g.params)
	return err
}

// send queues all the work of a chunk.
func (p *pass) send(chunk int) error {
	i, mode := chunk%lanes, p.job.Mode
	l := &p.lanes[i]
	lo, hi := p.bounds(chunk)
	src, stage, blocks := p.job.Src[lo:hi], l.stage[:hi-lo], (hi-lo)/BlockSize
	if !p.pinnedSrc {
		src = stage
	}
	if err := p.driver.upload(i, l.in, src); err != nil {
		return err
	}
	if mode != HashOnly {
		if err := p.crypt(i, p.job, l.out, l.in, blocks, p.ivs[chunk]); err != nil {
			return err
		}
		dst := stage
		if p.pinnedDst {
			dst = p.job.Dst[lo:hi]
		}
		if err := p.driver.download(i, dst, l.out); err != nil {
			return err
		}
	}
	switch mode {
	case Seal:
		return p.fold(i, p.job, l.out, blocks)
	case Open, HashOnly:
		return p.fold(i, p.job, l.in, blocks)
	}
	return nil
}

// await waits for a chunk, and takes its hash.
func (p *pass) await(chunk int) error {
	if err := p.driver.wait(chunk % lanes); err != nil {
		return err
	}
	if lo, hi := p.bounds(chunk); p.job.Mode.hashes() {
		p.job.Hash.addFolded(ToWide(p.lanes[chunk%lanes].folded), (hi-lo)/BlockSize)
	}
	return nil
}

// restage empties a lane's stage of one chunk and fills it with its next, where
// the job's memory is not pinned. One core copies far slower than the bus does.
func (p *pass) restage(finished, next int) {
	var dst, src []byte
	if lo, hi := p.bounds(finished); !p.pinnedDst && p.job.Mode != HashOnly {
		dst = p.job.Dst[lo:hi]
	}
	if lo, hi := p.bounds(next); !p.pinnedSrc {
		src = p.job.Src[lo:hi]
	}
	stage := p.lanes[next%lanes].stage
	piece := func(lo, hi int) {
		copy(dst[min(lo, len(dst)):], stage[lo:hi])
		copy(stage[lo:hi], src[min(lo, len(src)):])
	}
	// The context never ends, so there is no error.
	_ = parallel.For(context.Background(), max(len(dst), len(src)), HostPiece, func() func(lo, hi int) { return piece })
}

// groupsPerUnit bounds a launch. Each group fills a table of its own, so it
// should have much data; several waves of groups even out the end.
const groupsPerUnit = 24

func (g *GPU) crypt(lane int, j *Job, dst, src Memory, blocks int, iv Wide) error {
	k := j.Mode.kernel()
	groups := min(blocks/(kernels.GroupSize*k.BlocksPerThread)+1, g.device.computeUnits*groupsPerUnit)
	return g.driver.launch(lane, moduleFor(j.Key), k, groups,
		uint64(g.lanes[lane].params), uint64(src), uint64(dst), uint64(blocks), iv.high, iv.low)
}

// foldLevel returns the logarithm of the length that n blocks are folded to: short
// enough that few launches reach one block, and long enough to fill the device.
func foldLevel(n int) int { return min(max(bits.Len(uint(n-1))-5, 0), kernels.HashKeys-1) }

// fold queues the folding of blocks to one with the same hash, and its download.
func (g *GPU) fold(lane int, j *Job, src Memory, blocks int) error {
	l := &g.lanes[lane]
	for turn := 0; blocks > 1; turn++ {
		level, dst := foldLevel(blocks), l.folds[turn%2]
		err := g.driver.launch(lane, moduleFor(j.Key), kernels.FoldHash, max(1<<level/kernels.GroupSize, 1),
			uint64(l.params), uint64(src), uint64(dst), uint64(blocks), uint64(level))
		if err != nil {
			return err
		}
		src, blocks = dst, 1<<level
	}
	return g.driver.download(lane, l.folded, src)
}
