package main

//nolint:revive // with dot imports the generator reads as assembly
import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func (s *instructionSet) scan() {
	s.function("scan", "(z, table, digits *uint64, blocks, stride, entries int)",
		"sets each lane of z to that of the table's entry that its digit names.",
		"Entries are stride vectors apart. It reads the whole of every one of them.")
	z, table := argument("z"), argument("table")
	stride := scaled(argument("stride"), s.vectorBytes())
	size := duplicate(stride)
	IMULQ(argument("entries"), size)
	digits, one := s.loaded(s.vector(argument("digits"), 0)), s.splat(1)
	while("block", z, sum(z, scaled(argument("blocks"), s.blockBytes())), func() {
		found, index, entry := s.zeros(blockVectors), s.zero(), duplicate(table)
		while("entry", entry, sum(table, size), func() {
			s.takeIfEqual(found, entry, index, digits)
			VPADDQ(one, index, index)
			ADDQ(stride, entry)
		})
		for i, v := range found {
			s.move(v, s.vector(z, i))
		}
		ADDQ(U32(s.blockBytes()), z)
		ADDQ(U32(s.blockBytes()), table)
	})
	leave()
}

func (s *instructionSet) pick() {
	s.function("pick", "(z, table, digits *uint64, vectors int)",
		"is a scan of adjacent entries by public digits: it reads only what it needs.")
	z, table, digits := argument("z"), argument("table"), argument("digits")
	size := scaled(argument("vectors"), s.vectorBytes())
	entries := make([]Mem, s.lanes)
	loaders := make([]func(Mem, VecVirtual), s.lanes)
	for lane := range s.lanes {
		offset := duplicate(size)
		IMULQ(Mem{Base: digits, Disp: 8 * lane}, offset)
		entries[lane] = Mem{Base: table, Index: offset, Scale: 1}
		if lane > 0 {
			loaders[lane] = s.laneLoader(lane)
		}
	}
	while("limb", z, sum(z, size), func() {
		v := s.loaded(entries[0])
		for lane := 1; lane < s.lanes; lane++ {
			loaders[lane](entries[lane], v)
		}
		s.move(v, s.vector(z, 0))
		ADDQ(U8(s.vectorBytes()), z)
		ADDQ(U8(s.vectorBytes()), table)
	})
	leave()
}
