package main

//nolint:revive // with dot imports the generator reads as assembly
import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func (s *instructionSet) add() {
	s.function("add", "(z, x, y, constants *uint64, limbs int)", "sets z to x + y in each lane, modulo R.")
	x, y := argument("x"), argument("y")
	s.sumOfLimbs(s.zero(), func(at Register, _ constants) VecVirtual {
		limb := s.loaded(Mem{Base: x, Index: at, Scale: 1})
		VPADDQ(Mem{Base: y, Index: at, Scale: 1}, limb, limb)
		return limb
	})
}

// sub adds y's complement and 1, so that no carry is negative.
func (s *instructionSet) sub() {
	s.function("sub", "(z, x, y, offset, constants *uint64, limbs int)", "sets z to x - y + offset in each lane, modulo R.")
	x, y, offset := argument("x"), argument("y"), argument("offset")
	s.sumOfLimbs(s.splat(1), func(at Register, k constants) VecVirtual {
		limb := s.loaded(Mem{Base: y, Index: at, Scale: 1})
		s.xor(k.mask, limb, limb)
		VPADDQ(Mem{Base: x, Index: at, Scale: 1}, limb, limb)
		VPADDQ(Mem{Base: offset, Index: at, Scale: 1}, limb, limb)
		return limb
	})
}

// sumOfLimbs stores in z the number whose limbs, before carries, `term` gives by their offsets in bytes.
func (s *instructionSet) sumOfLimbs(carry VecVirtual, term func(at Register, k constants) VecVirtual) {
	z, k, at := argument("z"), s.constants(), GP64()
	XORQ(at, at)
	while("limb", at, scaled(argument("limbs"), s.vectorBytes()), func() {
		limb := term(at, k)
		VPADDQ(carry, limb, limb)
		s.carry(limb, carry, k)
		s.and(k.mask, limb, limb)
		s.move(limb, Mem{Base: z, Index: at, Scale: 1})
		ADDQ(U8(s.vectorBytes()), at)
	})
	leave()
}
