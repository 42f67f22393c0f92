package gpu

import (
	"sort"
	"time"

	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/rns"
	"github.com/montgpu/montgpu/kernels"
)

const (
	// launchTime is what a launch should take by the model. That leaves a card four
	// times slower within a quarter of a second, and the bulk lanes together within one.
	launchTime = 60 * time.Millisecond
	// A chunk is as many waves as stay within these, and at least one.
	chunkTime  = 20 * time.Millisecond
	chunkBytes = 16 << 20
)

// program is a kernel set up for one run: the sizes and arguments that all its chunks share.
type program struct {
	card   *card
	kernel *kernel
	run    *run
	system *rns.System // for Tensor

	// window is the size of the exponent's digits, or 0 for ModMul.
	window int
	// The bytes of a number, and of a second operand.
	width, yWidth int
	// Whether every item has the same operand, which is then sent once.
	oneX, oneY, oneM bool
}

func (c *card) newProgram(k *kernel, r *run) *program {
	g := r.group
	p := &program{
		card: c, kernel: k, run: r, window: bestWindow(k.Kernel, g.Shape), width: k.Bits / 8, yWidth: k.Bits / 8,
		// How a base or factor is reduced depends on the modulus, and a base's sign on the exponent.
		oneX: g.Job.X.Shared() && g.OneModulus && !g.Job.HasInverses(), oneY: g.OneExponent && g.OneModulus, oneM: g.OneModulus,
	}
	if g.Op != batch.ModMul {
		p.yWidth, p.oneY = 8*(g.ExpBits/64+2), g.OneExponent
	}
	switch {
	case k.Folded:
		_, _, n := g.Access().Ints(0)
		p.system = c.systems.Folded(k.Residues, k.Bits, n)
	case k.Family == kernels.Tensor:
		p.system = c.systems.General(k.Residues, k.Bits, r.attempt)
	}
	return p
}

// These three count as kernels/schedule.cuh does.

func (p *program) entries() int { return max(2, 1<<p.window) }

func (p *program) digits() int {
	if p.window == 0 {
		return 0
	}
	return max(1, ceilDiv(p.run.group.ExpBits, p.window))
}

func (p *program) steps() int { return max(2, p.entries()-1+p.digits()) }

// stepTime predicts how long a step takes for n items.
func (p *program) stepTime(n int) time.Duration {
	return time.Duration(p.window+1) * multiplications(p.card.Device, p.kernel.Kernel, n)
}

// layout places a chunk's data, by byte offset. Staging and device memory agree up to
// `scratch`: what lies before `out` is uploaded, and from there on downloaded.
type layout struct {
	m, x, y, out, scratch int
	powers, constants     int // for Tensor, whose tables come first of all
	table, end            int
}

func (p *program) layout(n int) (l layout) {
	place := func(bytes int) int {
		at := l.end
		l.end += (bytes + 255) &^ 255
		return at
	}
	padded, slot := p.kernel.Tasks*ceilDiv(n, p.kernel.Tasks), p.width
	if p.system != nil {
		place(len(p.system.Tables))
		slot = 4 * rns.SlotWords(p.kernel.Residues)
	}
	l.m, l.x, l.y = place(p.width*copies(p.oneM, n)), place(p.width*copies(p.oneX, n)), place(p.yWidth*copies(p.oneY, n))
	l.out = place(p.width * n)
	l.scratch = l.end
	if p.system != nil {
		l.powers = place(2 * p.width * copies(p.oneM, n))
		if !p.kernel.Folded {
			l.constants = place(slot * padded)
		}
	}
	l.table = place(slot * padded * (p.entries() + 1))
	return l
}

func copies(one bool, n int) int {
	if one {
		return 1
	}
	return n
}

// idealChunk returns the items in a chunk, if memory allowed.
func (p *program) idealChunk() int {
	wave := p.kernel.wave
	waves := min(int(chunkTime/max(1, time.Duration(p.steps())*p.stepTime(wave))), chunkBytes/p.layout(wave).scratch)
	return wave * max(1, waves)
}

// fit returns how many items go in a chunk of at most `room` bytes, or 0 if none
// can. It narrows the window only if a single item would not fit otherwise.
func (p *program) fit(room int) int {
	// Long exponents make the input the larger part, which must not pin gigabytes.
	const maxStaging = 8 * chunkBytes
	for p.window > 1 && p.layout(1).end > room {
		p.window--
	}
	most := min(p.idealChunk(), p.run.group.Count)
	fits := func(n int) bool { l := p.layout(n); return l.end <= room && l.scratch <= maxStaging }
	if fits(most) {
		return most
	}
	n := sort.Search(most, func(n int) bool { return !fits(n + 1) })
	for _, unit := range []int{p.kernel.wave, p.kernel.Tasks * p.card.Multiprocessors, p.kernel.Tasks} {
		if n >= unit {
			return n - n%unit
		}
	}
	return n
}

// stride returns the kernel's stride for an operand, in words.
func stride(one bool, bytes int) uint64 { return uint64((copies(one, 2) - 1) * bytes / 4) }

// launches returns what does steps [first, last) for n items that lie at base.
func (p *program) launches(base cuda.Ptr, l layout, n, first, last int) []cuda.Launch {
	k, g := p.kernel, p.run.group
	at := func(offset int) uint64 { return uint64(base) + uint64(offset) }
	xStride, yStride, mStride := stride(p.oneX, p.width), stride(p.oneY, p.yWidth), stride(p.oneM, p.width)
	var secret uint64
	if g.Op == batch.ModExpSecret {
		secret = 1
	}
	// Tensor reads a modulus only through its constants, and folded not at all.
	moduli := at(l.m)
	if p.system != nil {
		if moduli = at(l.constants); k.Folded {
			moduli = 0
		}
	}
	launches := []cuda.Launch{{Function: k.run, Blocks: ceilDiv(n, k.Tasks), Threads: k.Threads, Shared: k.Shared, Args: []uint64{
		at(l.x), at(l.y), moduli, at(l.out), at(l.table), at(0), uint64(n), xStride, yStride, mStride,
		uint64(p.window), uint64(p.digits()), uint64(g.MinModBits), secret, uint64(first), uint64(last),
	}}}
	if p.system == nil {
		return launches
	}

	convert := func(f cuda.Function, threads int, args ...uint64) cuda.Launch {
		return cuda.Launch{
			Function: f, Blocks: ceilDiv(threads, kernels.Convert.Threads), Threads: kernels.Convert.Threads,
			Args: append(args, uint64(p.width/4), uint64(k.Residues)),
		}
	}
	slots := uint64(p.entries() + 1)
	if first == 0 {
		var factors uint64
		if g.Op == batch.ModMul {
			factors = at(l.y)
		}
		// A thread that encodes several tasks of one modulus works out its constants once.
		run := min(8, ceilDiv(n, 1024))
		launches = []cuda.Launch{
			convert(k.prepare, copies(p.oneM, n), at(l.powers), at(l.m), at(p.system.Radix), uint64(copies(p.oneM, n))),
			convert(k.encode, 2*k.Residues*ceilDiv(n, run), at(l.table), moduli, at(l.x), factors, at(l.m), at(l.powers),
				at(0), at(p.system.Units), uint64(n), xStride, yStride, mStride, slots, uint64(run)),
			launches[0],
		}
	}
	if last == p.steps() {
		launches = append(launches, convert(k.decode, n, at(l.out), at(l.table), moduli, at(l.m), at(0), at(p.system.Radix), uint64(n), mStride, slots))
	}
	return launches
}
