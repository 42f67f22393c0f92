package kernels

import "fmt"

// Family is a way of sharing a multiplication among threads.
type Family int

// The families.
const (
	Coarse Family = iota + 1
	Warp
	Fine
	Tensor
)

// Kernel is a module whose function "run" follows the schedule in schedule.cuh,
// for odd moduli of up to Bits bits.
type Kernel struct {
	Module
	Family Family
	Bits   int
	// Items is the number of items in a block.
	Items int
	// ItemStep, unless it is 0, is the least by which its blocks can differ, in items.
	ItemStep int
	// Residues is the number of primes in each base, if it multiplies residues.
	Residues int
	// Square says that it serves only one modulus, which must be a square.
	Square bool
	// Ring, unless it is 0, is how many secret digits it deals at once, in place of a scan of its table for each.
	// Dealt is the most entries that the table then has.
	Ring, Dealt int
	// Slides says that it takes sliding windows of a public exponent that every item shares.
	Slides bool

	// Local says that a Coarse kernel's numbers are too long for registers.
	Local bool

	// Alone says that the registers of a Fine kernel on words leave room for one block on a multiprocessor.
	Alone bool
	// Cluster is how many blocks share the item of a Fine kernel on residues, and Split says that each base has its own warps.
	Cluster int
	Split   bool
	// TileBytes, unless it is 0, says that a Fine kernel works on tiles of ItemStep items, and is the size of a tile's residues.
	TileBytes int

	// Folded says that a Tensor kernel's matrices are made for one modulus.
	Folded bool
	// Narrow says that its residues have three bytes, and not four.
	Narrow bool
	// Chunk, unless it is 0, says that they pass through a ring in shared memory, in parts of so many groups.
	// Copied says that the whole block copies each part instead. With neither they stay there.
	Chunk  int
	Copied bool
}

// All lists the kernels. Within a family they are in order of size. Among those of one size the
// first that can serve is the best, except that the cost model picks among Fine's, and between narrow residues and wide ones.
var All = []*Kernel{
	lanes(256, 1, 8), lanes(512, 1, 8), lanes(768, 1, 6), lanes(1024, 1, 4),
	coarse(1536), coarse(2048), coarse(2560), coarse(3072), coarse(3584), coarse(4096), coarse(6144), coarse(8192),

	lanes(256, 4, 8), lanes(512, 4, 8), lanes(768, 4, 6), lanes(1024, 4, 6), lanes(1280, 4, 5), lanes(1536, 4, 4),
	lanes(2048, 4, 4), lanes(2560, 8, 5), lanes(3072, 8, 4), lanes(3584, 8, 4), lanes(4096, 8, 4),
	lanes(5120, 16, 5), lanes(6144, 16, 4), lanes(8192, 16, 4),
	lanes(12288, 32, 4), lanes(16384, 32, 4), lanes(24576, 32, 2), lanes(32768, 32, 2),

	splitRNS(256, 8),
	splitRNS(512, 6), tile(512, 3, 8, 4),
	splitRNS(768, 5), tile(768, 4, 8, 3),
	splitRNS(1024, 4), fine(1024, 1, 4, 4), tile(1024, 5, 8, 2),
	splitRNS(1536, 3), fine(1536, 1, 4, 8), tile(1536, 4, 16, 1),
	splitRNS(2048, 2), fine(2048, 1, 4, 8), tile(2048, 4, 20, 1), squareTile(2048, 5, 8, 2),
	fineRNS(2560, 2, 0), fine(2560, 1, 4, 12),
	fineRNS(3072, 1, 0), fine(3072, 1, 4, 12), squareTile(3072, 4, 16, 1),
	fineRNS(4096, 1, 2), fine(4096, 2, 4, 8), squareTile(4096, 4, 20, 1), cluster(4096, 5),
	fine(6144, 3, 4, 8), cluster(6144, 7),
	fine(8192, 4, 4, 9), cluster(8192, 5),
	fine(12288, 3, 4, 16), fine(16384, 4, 4, 16), fine(24576, 2, 2, 24), fine(32768, 2, 2, 32),

	tensor(512, folded, 16, 6), tensor(512, wgmma, 16, 6),
	tensor(512, foldedMMA, 16, 6), tensor(512, mma, 8, 6),
	tensor(1024, folded, 16, 5), tensor(1024, wgmma, 12, 10),
	tensor(1024, foldedMMA, 16, 5), tensor(1024, mma, 8, 10),
	tensor(1536, folded, 12, 8), tensor(1536, wgmma, 8, 8),
	tensor(1536, foldedMMA, 8, 8), tensor(1536, mma, 8, 8),
	tensor(2048, square, 16, 5), narrow(tensor(2048, folded, 12, 6), false),
	tensor(2048, folded, 12, 6), tensor(2048, wgmma, 8, 10),
	tensor(2048, squareMMA, 16, 5), tensor(2048, foldedMMA, 8, 6), tensor(2048, mma, 8, 6),
	tensor(3072, square, 12, 8), tensor(3072, folded, 8, 9), tensor(3072, wgmma, 8, 7),
	tensor(3072, squareMMA, 8, 8), tensor(3072, foldedMMA, 8, 6), tensor(3072, mma, 8, 6),
	narrow(tensor(4096, square, 12, 6), true),
	tensor(4096, square, 12, 6), spilling(4096, folded, 8, 9, 9), tensor(4096, wgmma, 8, 6),
	tensor(4096, squareMMA, 8, 6), tensor(4096, foldedMMA, 8, 4), tensor(4096, mma, 8, 4),
	tensor(6144, square, 8, 9), spilling(6144, folded, 8, 9, 7), spilling(6144, wgmma, 8, 9, 7),
	tensor(6144, squareMMA, 8, 4),
	tensor(8192, square, 8, 6), spilling(8192, folded, 8, 7, 5), spilling(8192, wgmma, 8, 7, 5),
	tensor(8192, squareMMA, 8, 4),
}

// Convert is the module of convert.cu that serves Tensor's kernels on residues of four bytes.
var Convert = convert("convert", 4)

var convertNarrow = convert("convert-narrow", 3)

func convert(name string, residueBytes int) *Module {
	return listed(&Module{
		Name: name, Source: "tensor/convert.cu", Capability: 80, Threads: 128, Shared: convertShared,
		Flags: fmt.Sprintf("THREADS=128 SHARED=%d RESIDUE_BYTES=%d", convertShared, residueBytes),
	})
}

// convertShared is the size of four of convert.cu's Workspaces, which it asserts.
const convertShared = 4 * 3520

// lanes gives an item n lanes, with registers for at least so many blocks on a multiprocessor.
func lanes(bits, n, blocks int) *Kernel {
	family, name, threads := Warp, "warp", 128
	if n == 1 {
		family, name, threads = Coarse, "coarse", 64
	}
	return &Kernel{Family: family, Bits: bits, Items: threads / n, Module: Module{
		Name: fmt.Sprintf("%s-%d", name, bits), Source: "words/lanes.cu", Capability: 70, Threads: threads,
		Flags: fmt.Sprintf("BITS=%d LANES=%d THREADS=%d BLOCKS=%d", bits, n, threads, blocks),
	}}
}

func coarse(bits int) *Kernel {
	const threads, blocks = 64, 6
	return &Kernel{Family: Coarse, Bits: bits, Items: threads, Local: true, Module: Module{
		Name: fmt.Sprintf("coarse-%d", bits), Source: "words/coarse.cu", Capability: 70, Threads: threads,
		Flags: fmt.Sprintf("BITS=%d THREADS=%d BLOCKS=%d", bits, threads, blocks),
	}}
}

func flag(b bool) int {
	if b {
		return 1
	}
	return 0
}
