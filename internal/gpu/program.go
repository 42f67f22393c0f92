package gpu

import (
	"slices"
	"sort"
	"time"

	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/num/rns"
	"github.com/montgpu/montgpu/kernels"
)

const (
	// launchTime is what a launch should take by the model. That leaves a card four
	// times slower within a quarter of a second, and the bulk lanes together within one.
	launchTime = 60 * time.Millisecond
	// A chunk is as many waves as stay within these, and at least one.
	chunkTime  = 20 * time.Millisecond
	chunkBytes = 16 << 20
	// constantsRun is how many tasks' constants are interleaved, as kernels/rns.cuh says.
	constantsRun = 16
)

// program is a kernel set up for one run: the sizes and arguments that all its chunks share.
type program struct {
	card   *card
	kernel *kernel
	run    *run

	// For residues: the size of their system, and the tables unless they are secret.
	// A system that is fitted to the one modulus serves it for certain.
	size   rns.Size
	system *rns.System
	fitted bool
	// primes holds a program for each of an RSA key's, if the kernel finds roots.
	primes []*program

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
		card: c, kernel: k, run: r, window: bestWindow(k.Kernel, costingAsMuch(k.Kernel, g.Shape)), width: k.Bits / 8, yWidth: k.Bits / 8,
		// How a base or factor is reduced depends on the modulus, and a base's sign on the exponent.
		oneX: g.Job.X.Shared() && g.OneModulus && !g.Job.HasInverses(), oneY: g.OneExponent && g.OneModulus, oneM: g.OneModulus,
	}
	if g.Op != batch.ModMul {
		p.yWidth, p.oneY = 8*(g.ExpBits/64+2), g.OneExponent
	}
	if scansInTensor(k.Kernel, g.Shape) {
		p.window = scanWindow
	}
	if p.residues() {
		p.chooseSystem()
	}
	if k.crt != nil {
		p.primes = c.primePrograms(k.crt)
	}
	return p
}

func (p *program) residues() bool { return p.kernel.Residues > 0 }

func (p *program) chooseSystem() {
	k, g := p.kernel, p.run.group
	p.size = rns.Size{K: k.Residues, Bits: k.Bits}
	switch p.fitted = k.Folded || g.Op == batch.ModExpSecret && g.OneModulus; {
	case !p.fitted:
		p.system = p.card.systems.General(k.Residues, k.Bits, p.run.attempt)
	case k.Folded && !g.SecretModulus():
		_, _, n := g.Access().Ints(0)
		p.system = p.card.systems.Folded(k.Residues, k.Bits, n)
	}
}

// packSystem writes the residues' tables, once the modulus has been packed.
func (p *program) packSystem(staging []byte, l layout) {
	tables, n, prepared := staging[l.tables:], slot(staging, l.m, p.width, 0), p.run.group.Job.Systems
	switch {
	case !p.residues():
	case p.system != nil:
		copy(tables, p.system.Tables)
		if p.oneM && !p.fitted {
			p.system.Powers(tables[p.size.Layout().Powers:][:2*p.width], n)
		}
	case prepared != nil:
		prepared.Fit(tables, p.size, p.kernel.Folded, n)
	default:
		rns.Fit(tables, p.size, p.kernel.Folded, n)
	}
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
	m, x, y, out, scratch     int
	tables, powers, constants int // for residues
	table, end                int
	crt                       *crtLayout
}

// arena counts the bytes that have been placed.
type arena int

func (a *arena) place(bytes int) int {
	at := int(*a)
	*a += arena(bytes+255) &^ 255
	return at
}

func (p *program) layout(n int) (l layout) {
	var a arena
	p.placeOperands(&a, &l, n)
	l.x = a.place(p.width * copies(p.oneX, n))
	if p.primes != nil {
		l.crt = p.placeKey(&a)
	}
	l.out = a.place(p.width * n)
	l.scratch = int(a)
	p.placeScratch(&a, &l, n)
	if p.primes != nil {
		p.placeResidues(&a, l.crt, n)
	}
	l.end = int(a)
	return l
}

// placeOperands places all that is uploaded, but for x.
func (p *program) placeOperands(a *arena, l *layout, n int) {
	if p.residues() {
		l.tables = a.place(p.size.Layout().End)
	}
	l.m, l.y = a.place(p.width*copies(p.oneM, n)), a.place(p.yWidth*copies(p.oneY, n))
}

func (p *program) placeScratch(a *arena, l *layout, n int) {
	// The last block is filled out, whatever its size.
	step := taskStep(p.kernel.Kernel)
	padded, slot := step*ceilDiv(n, step)+p.kernel.Tasks-step, p.width
	if p.residues() {
		slot = 4 * rns.SlotWords(p.kernel.Residues)
		l.powers = a.place(2 * p.width * copies(p.oneM, n))
		if !p.kernel.Folded {
			l.constants = a.place(slot * constantsRun * ceilDiv(padded, constantsRun))
		}
	}
	l.table = a.place(slot * padded * (p.entries() + 1))
}

func copies(one bool, n int) int {
	if one {
		return 1
	}
	return n
}

// idealChunk returns the items in a chunk, if memory allowed.
func (p *program) idealChunk() int {
	slowest := p
	if p.primes != nil {
		slowest = p.primes[0]
	}
	wave := slowest.kernel.wave
	waves := min(int(chunkTime/max(1, time.Duration(slowest.steps())*slowest.stepTime(wave))), chunkBytes/p.layout(wave).scratch)
	return wave * max(1, waves)
}

// fit returns how many items go in a chunk of at most `room` bytes, or 0 if none
// can. It narrows the window only if a single item would not fit otherwise.
func (p *program) fit(room int) int {
	// Long exponents make the input the larger part, which must not pin gigabytes.
	const maxStaging = 8 * chunkBytes
	for p.window > 1 && !scansInTensor(p.kernel.Kernel, p.run.group.Shape) && p.layout(1).end > room {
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
	if g.SecretExponent() {
		secret = 1
	}
	// Residues need a modulus only through its constants, and with folded matrices not at all.
	moduli := at(l.m)
	if p.residues() {
		if moduli = at(l.constants); k.Folded {
			moduli = 0
		}
	}
	tasks := blockTasks(p.card.Device, k.Kernel, n)
	launches := []cuda.Launch{{Function: k.run, Blocks: ceilDiv(n, tasks), Threads: k.Threads * tasks / k.Tasks, Shared: k.Shared, Args: []uint64{
		at(l.x), at(l.y), moduli, at(l.out), at(l.table), at(l.tables), uint64(n), xStride, yStride, mStride,
		uint64(p.window), uint64(p.digits()), uint64(g.MinModBits), secret, uint64(first), uint64(last),
	}}}
	if !p.residues() {
		return launches
	}

	convert := func(f cuda.Function, threads int, args ...uint64) cuda.Launch {
		return cuda.Launch{
			Function: f, Blocks: ceilDiv(threads, kernels.Convert.Threads), Threads: kernels.Convert.Threads,
			Args: append(args, uint64(p.width/4), uint64(k.Residues)),
		}
	}
	slots, system := uint64(p.entries()+1), p.size.Layout()
	primes, radix := at(l.tables), at(l.tables+system.Radix)
	if first == 0 {
		var factors uint64
		if g.Op == batch.ModMul {
			factors = at(l.y)
		}
		// A thread that encodes several tasks of one modulus works out its constants once.
		run := min(8, ceilDiv(n, 1024))
		powers := at(l.tables + system.Powers)
		// A fitted system's powers are not reduced as far as ModMul needs.
		prepares, count := !p.oneM || p.fitted && g.Op == batch.ModMul, copies(p.oneM, n)
		if prepares {
			powers = at(l.powers)
		}
		launches = slices.Insert(launches, 0, convert(k.encode, 2*k.Residues*ceilDiv(n, run), at(l.table), moduli, at(l.x), factors, at(l.m), powers,
			primes, uint64(n), xStride, yStride, mStride, slots, uint64(run)))
		if prepares {
			launches = slices.Insert(launches, 0, convert(k.prepare, count, powers, at(l.m), radix, uint64(count)))
		}
	}
	if last == p.steps() {
		launches = append(launches, convert(k.decode, n, at(l.out), at(l.table), moduli, at(l.m), primes, radix, uint64(n), mStride, slots))
	}
	return launches
}
