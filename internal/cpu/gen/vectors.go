package main

//nolint:revive // with dot imports the generator reads as assembly
import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

const (
	// blockVectors is the side of a coarse tile, and what scan holds in registers.
	// An AVX2 tile of five takes all 16 registers.
	blockVectors = 5
	// shortVectors is how many limbs of a short block can be other than zero.
	shortVectors = 2
)

// An instructionSet is what the coarse routines need of a kind of vector.
type instructionSet struct {
	name     string
	lanes    int
	register func() VecVirtual
	move     func(from, to Op)
	and, xor func(x, y, z Op)
	arithmetic
}

// arithmetic is where instruction sets differ by more than an instruction's name.
type arithmetic interface {
	// tileSums is how many accumulators the product of two blocks reaches.
	tileSums() int
	// addRow adds limb·row[j] at acc[j], for every j.
	addRow(acc []VecVirtual, limb VecVirtual, row []VecVirtual)
	// cancel returns the limb of q that clears acc[0], and adds its product with
	// the block at n to the accumulators above, with the carry.
	cancel(acc []VecVirtual, n Register, k constants) VecVirtual
	// carry sets z to what x holds above a limb.
	carry(x, z VecVirtual, k constants)
	// place returns where to keep a vector from column to column: in a register, or at home.
	place(home Mem) Op
	// takeIfEqual copies an entry to found, which is zero there, in the lanes where a = b.
	takeIfEqual(found []VecVirtual, entry Register, a, b VecVirtual)
	// laneLoader returns what emits the load of one lane of a vector.
	laneLoader(lane int) func(from Mem, v VecVirtual)
}

// constants are the first vectors of a coarse routine's argument of that name.
// A block of scratch space follows them.
type constants struct {
	negInverse, mask Op
	limbBits         Mem
	scratch          func(i int) Mem
}

func (s *instructionSet) constants() constants {
	p := argument("constants")
	held := func(home Mem) Op {
		v := s.place(home)
		if IsRegister(v) {
			s.move(home, v)
		}
		return v
	}
	return constants{
		negInverse: held(s.vector(p, 0)),
		mask:       held(s.vector(p, 1)),
		limbBits:   s.vector(p, 2),
		scratch:    func(i int) Mem { return s.vector(p, 3+i) },
	}
}

func (s *instructionSet) vectorBytes() int { return 8 * s.lanes }
func (s *instructionSet) blockBytes() int  { return blockVectors * s.vectorBytes() }

// vector addresses the i-th vector from p.
func (s *instructionSet) vector(p Register, i int) Mem {
	return Mem{Base: p, Disp: i * s.vectorBytes()}
}

func (s *instructionSet) loaded(from Op) VecVirtual {
	v := s.register()
	s.move(from, v)
	return v
}

func (s *instructionSet) loadedRow(p Register, vectors int) []VecVirtual {
	row := make([]VecVirtual, vectors)
	for i := range row {
		row[i] = s.loaded(s.vector(p, i))
	}
	return row
}

func (s *instructionSet) zero() VecVirtual {
	v := s.register()
	s.xor(v, v, v)
	return v
}

func (s *instructionSet) zeros(n int) []VecVirtual {
	all := make([]VecVirtual, n)
	for i := range all {
		all[i] = s.zero()
	}
	return all
}

func (s *instructionSet) splat(value uint64) VecVirtual {
	r, v := GP64(), s.register()
	MOVQ(U64(value), r)
	VMOVQ(r, v.AsX())
	VPBROADCASTQ(v.AsX(), v)
	return v
}

// function begins the set's version of a routine. The doc goes on from its name.
func (s *instructionSet) function(name, signature string, doc ...string) {
	name += s.name
	doc[0] = name + " " + doc[0]
	function(name, signature, doc...)
}
