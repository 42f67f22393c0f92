package ecm

import (
	"context"
	"math/bits"
	"slices"

	"github.com/montgpu/montgpu/internal/num/primes"
	"github.com/montgpu/montgpu/internal/parallel"
)

// Stage2 compares multiples of the point Q that stage 1 has left. The giants are D·Q, 2D·Q, ..., and the babies
// are j·Q for the j below D/2 that are prime to D. Where Q's order is m·D ± j, giant m and baby j have the same x.
// So one product for each such pair, of their difference, serves up to two primes.
//
// The giants come in blocks. A block's giants and the babies are first brought to one denominator,
// which takes no inversion. A prime below D/2 shows in that denominator.
type Stage2 struct {
	// Each of so many blocks does the rounds of Block, and then gathers the differences of its Giants giants.
	Blocks, Giants int
	Block          []Round
	// BlockRounds is about what a block takes, with two differences to a round.
	BlockRounds int
	// Masks has MaskWords words for each giant of each block, with a bit for each baby that it is compared with.
	// A giant has an even number of those.
	Masks []uint32
	// FirstGiant and FirstBaby begin the numerators. The differences multiply either of two slots from Gathered on.
	FirstGiant, FirstBaby, Gathered Slot

	stride int64
	// begin comes before a leg's blocks, and end after them.
	begin, end []Round
	// step is D·Q, and next and afterNext the first two giants of the next block.
	step, next, afterNext Pair
	scratch               Pair
}

const (
	// MaskWords has room for the babies of the widest stride.
	MaskWords = 4
	// blockGiants is as many as fit where the widest stride's babies had their denominators.
	blockGiants = 60
)

// strideFor returns D, which is twice an odd number. A wider one would save little, and
// a GPU's chunk would not have room for a wave of curves.
func strideFor(b2 int64) int64 {
	switch {
	case b2 < 1500:
		return 2 * 3 * 5
	case b2 < 40000:
		return 2 * 3 * 5 * 7
	}
	return 2 * 3 * 5 * 5 * 7
}

func (p *Program) addStage2(ctx context.Context, b1, b2 int64) error {
	stride := strideFor(b2)
	p.stride = stride
	var babies []int64
	for j := int64(1); j < stride/2; j += 2 {
		if j%3 != 0 && j%5 != 0 && (j%7 != 0 || stride%7 != 0) {
			babies = append(babies, j)
		}
	}
	giants := max(2, int((b2+stride/2)/stride))
	p.Blocks = (giants + blockGiants - 1) / blockGiants
	p.Giants = (giants + p.Blocks - 1) / p.Blocks
	p.writeRounds(stride, babies)

	p.Masks = make([]uint32, p.Blocks*p.Giants*MaskWords)
	run := int(segment / stride)
	err := parallel.Each(ctx, giants/run+1, 1, func(i int) {
		lo := int64(i*run)*stride + stride/2
		for _, prime := range primes.Between(max(lo, b1+1), min(lo+int64(run)*stride, b2+1)) {
			m := (prime + stride/2) / stride
			baby, _ := slices.BinarySearch(babies, max(prime-m*stride, m*stride-prime))
			p.Masks[int(m-1)*MaskWords+baby/32] |= 1 << (baby % 32)
		}
	})
	differences := 0
	for mask := range slices.Chunk(p.Masks, MaskWords) {
		differences += makeEven(mask)
	}
	p.BlockRounds = len(p.Block) + differences/2/p.Blocks
	return err
}

// boundAfter returns the number up to which so many blocks try the primes.
func (s *Stage2) boundAfter(blocks int) int64 { return int64(blocks*s.Giants)*s.stride + s.stride/2 }

// blocksWithin returns how many blocks try no prime above a bound.
func (s *Stage2) blocksWithin(bound int64) int {
	return int(min((bound-s.stride/2)/s.stride/int64(s.Giants), int64(s.Blocks)))
}

// MasksOf returns the masks of some blocks.
func (s *Stage2) MasksOf(blocks Range) []uint32 {
	return s.Masks[blocks.First*s.Giants*MaskWords : blocks.End*s.Giants*MaskWords]
}

// skipping returns the rounds that take the next two giants from the first block's to another's. They are a ladder on D·Q.
func (s *Stage2) skipping(blocks int) []Round {
	w := writer{scratch: s.scratch}
	giants, multiple := [2]Pair{s.next, s.afterNext}, uint(blocks*s.Giants+1)
	for i := bits.Len(multiple) - 2; i >= 0; i-- {
		doubled, sum := giants[multiple>>i&1], giants[1-multiple>>i&1]
		w.add(sum, doubled, sum, s.step)
		w.double(doubled, doubled)
	}
	return w.take()
}

// makeEven sets a mask's lowest clear bit if it has an odd number of bits, and returns their number.
// There is an even number of babies, so that bit is one's.
func makeEven(mask []uint32) (count int) {
	for _, word := range mask {
		count += bits.OnesCount32(word)
	}
	if count%2 == 1 {
		i := slices.IndexFunc(mask, func(word uint32) bool { return ^word != 0 })
		mask[i] |= mask[i] + 1
		count++
	}
	return count
}

// reserve returns the first of n new slots.
func (p *Program) reserve(n int) Slot {
	p.Slots += n
	return Slot(p.Slots - n)
}

func (p *Program) reservePair() Pair {
	first := p.reserve(2)
	return Pair{first, first + 1}
}

// writeRounds fills in begin, Block and end.
func (p *Program) writeRounds(stride int64, multiples []int64) {
	w := writer{scratch: p.reservePair(), denominator: p.reserve(1)}
	step, next, afterNext := p.reservePair(), p.reservePair(), p.reservePair()
	p.step, p.next, p.afterNext, p.scratch = step, next, afterNext, w.scratch
	gathered := p.reservePair()
	p.Gathered = gathered[0]
	p.FirstBaby = p.reserve(len(multiples))
	p.FirstGiant = p.reserve(max(len(multiples), 2*p.Giants))
	babies := points(p.FirstBaby, p.FirstGiant, len(multiples))
	giants := points(p.FirstGiant, p.FirstGiant+Slot(p.Giants), p.Giants)

	// The odd multiples of Q, from -1 and 1 on. Those that are no babies take turns in two places.
	q := Pair{X, Z}
	w.copy(gathered, Pair{Z, Product})
	w.copy(babies[0], q)
	w.double(step, q)
	before, last := q, q
	for j := int64(3); j <= stride/2; j += 2 {
		place := [2]Pair{next, afterNext}[j/2%2]
		if baby, found := slices.BinarySearch(multiples, j); found {
			place = babies[baby]
		}
		w.add(place, last, step, before)
		before, last = last, place
	}
	w.double(step, last)
	w.copy(next, step)
	w.double(afterNext, step)
	w.shareDenominator(babies, One)
	p.begin = w.take()

	w.copy(giants[0], next)
	w.copy(giants[1], afterNext)
	chain := slices.Concat(giants, []Pair{next, afterNext})
	for i := 2; i < len(chain); i++ {
		w.add(chain[i], chain[i-1], step, chain[i-2])
	}
	growth := w.shareDenominator(giants, w.denominator)
	for two := range slices.Chunk(babies, 2) {
		numerators := Pair{two[0][0], two[1][0]}
		w.scale(numerators, numerators, growth)
	}
	p.Block = w.take()

	result := Pair{Product, Product}
	w.scale(result, Pair{gathered[0], gathered[0]}, gathered[1])
	w.scale(result, result, w.denominator)
	w.copy(result, result)
	p.end = w.take()
}

// points returns n of them, whose X and Z each lie in a run of slots.
func points(firstX, firstZ Slot, n int) (all []Pair) {
	for i := range Slot(n) {
		all = append(all, Pair{firstX + i, firstZ + i})
	}
	return all
}
