package main

//nolint:revive // with dot imports the generator reads as assembly
import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func scan() {
	function("scan", "(z, table, digits *[8]uint64, blocks, stride, entries int)",
		"scan sets each lane of z to that of the table's entry that its digit names.",
		"Entries are stride vectors apart. It reads the whole of every one of them.")
	z, table, stride := argument("z"), argument("table"), scaled(argument("stride"), vectorBytes)
	size := duplicate(stride)
	IMULQ(argument("entries"), size)
	digits, one := loaded(vector(argument("digits"), 0)), splat(1)
	while("block", z, sum(z, scaled(argument("blocks"), blockBytes)), func() {
		found, index, entry := zeros(blockVectors), zero(), duplicate(table)
		while("entry", entry, sum(table, size), func() {
			wanted := K()
			VPCMPEQQ(index, digits, wanted)
			// The loads have no mask, which might let the processor skip them.
			for i, v := range loadedBlock(entry) {
				VMOVDQA64(v, wanted, found[i])
			}
			VPADDQ(one, index, index)
			ADDQ(stride, entry)
		})
		for i, v := range found {
			VMOVDQU64(v, vector(z, i))
		}
		ADDQ(U32(blockBytes), z)
		ADDQ(U32(blockBytes), table)
	})
	leave()
}

func pick() {
	function("pick", "(z, table, digits *[8]uint64, vectors int)", "pick is scan for adjacent entries and public digits: it reads only what it needs.")
	z, table, digits := argument("z"), argument("table"), argument("digits")
	size := scaled(argument("vectors"), vectorBytes)
	var (
		offsets [lanes]Register
		masks   [lanes]OpmaskVirtual
	)
	for lane := range lanes {
		offsets[lane] = duplicate(size)
		IMULQ(Mem{Base: digits, Disp: 8 * lane}, offsets[lane])
		if lane > 0 {
			masks[lane] = opmask(1 << lane)
		}
	}
	while("limb", z, sum(z, size), func() {
		v := loaded(Mem{Base: table, Index: offsets[0], Scale: 1})
		for lane := 1; lane < lanes; lane++ {
			VMOVDQU64(Mem{Base: table, Index: offsets[lane], Scale: 1}, masks[lane], v)
		}
		VMOVDQU64(v, vector(z, 0))
		ADDQ(U8(vectorBytes), z)
		ADDQ(U8(vectorBytes), table)
	})
	leave()
}
