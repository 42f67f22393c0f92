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
	// Residues is the number of primes in each base, if it multiplies residues.
	Residues int
	// Folded says that its matrices are made for one modulus, and Square that this must be a square.
	Folded, Square bool
	// Chunk, unless it is 0, says that the matrices pass through a ring in shared memory, in parts of so many groups.
	Chunk int
	// ItemStep is the least by which a Tensor kernel's blocks can differ, in items.
	ItemStep int
}

// All lists the kernels. Within a family they are in order of size. Among those of one size the
// first that can serve is the best, except that the cost model picks between Fine's residues and its words.
var All = []*Kernel{
	lanes(256, 1, 8), lanes(512, 1, 8), lanes(768, 1, 6), lanes(1024, 1, 4),
	coarse(1536), coarse(2048), coarse(2560), coarse(3072), coarse(3584), coarse(4096), coarse(6144), coarse(8192),

	lanes(256, 4, 8), lanes(512, 4, 8), lanes(768, 4, 6), lanes(1024, 4, 6), lanes(1280, 4, 5), lanes(1536, 4, 4),
	lanes(2048, 4, 4), lanes(2560, 8, 5), lanes(3072, 8, 4), lanes(3584, 8, 4), lanes(4096, 8, 4),
	lanes(5120, 16, 5), lanes(6144, 16, 4), lanes(8192, 16, 4),
	lanes(12288, 32, 4), lanes(16384, 32, 4), lanes(24576, 32, 2), lanes(32768, 32, 2),

	fineRNS(256, 16, 0), fineRNS(512, 8, 0), fineRNS(768, 8, 0),
	fineRNS(1024, 5, 0), fine(1024, 1, 4, 4), fineRNS(1536, 4, 0), fine(1536, 1, 4, 8), fineRNS(2048, 2, 0), fine(2048, 1, 4, 8),
	fineRNS(2560, 2, 0), fine(2560, 1, 4, 12), fineRNS(3072, 1, 0), fine(3072, 1, 4, 12), fineRNS(4096, 1, 2), fine(4096, 2, 4, 8),
	fine(6144, 3, 4, 8), fine(8192, 4, 4, 9), fine(12288, 3, 4, 16), fine(16384, 4, 4, 16), fine(24576, 2, 2, 24), fine(32768, 2, 2, 32),

	tensor(512, folded, 16, 6), tensor(512, wgmma, 16, 6), tensor(512, mma, 8, 6),
	tensor(1024, folded, 16, 5), tensor(1024, wgmma, 12, 10), tensor(1024, mma, 8, 10),
	tensor(1536, folded, 12, 8), tensor(1536, wgmma, 8, 8), tensor(1536, mma, 8, 8),
	tensor(2048, square, 16, 5), tensor(2048, folded, 12, 6), tensor(2048, wgmma, 8, 10), tensor(2048, mma, 8, 6),
	tensor(3072, square, 12, 8), tensor(3072, folded, 8, 9), tensor(3072, wgmma, 8, 7), tensor(3072, mma, 8, 6),
	tensor(4096, square, 12, 6), spilling(4096, folded, 8, 9, 9), tensor(4096, wgmma, 8, 6), tensor(4096, mma, 8, 4),
	tensor(6144, square, 8, 9), spilling(6144, folded, 8, 9, 7),
	tensor(8192, square, 8, 6), spilling(8192, folded, 8, 7, 5),
}

// Convert is the module of convert.cu, which serves every kernel that has residues.
var Convert = listed(&Module{
	Name: "convert", Source: "tensor/convert.cu", Capability: 80, Threads: 128, Shared: convertShared,
	Flags: fmt.Sprintf("THREADS=128 MAX_GENERAL_K=140 SHARED=%d", convertShared),
})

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
	return &Kernel{Family: Coarse, Bits: bits, Items: threads, Module: Module{
		Name: fmt.Sprintf("coarse-%d", bits), Source: "words/coarse.cu", Capability: 70, Threads: threads,
		Flags: fmt.Sprintf("BITS=%d THREADS=%d BLOCKS=%d", bits, threads, blocks),
	}}
}

// fine works on words, and shares each `group` tiles of a product among `splits` of its warps.
func fine(bits, group, splits, warps int) *Kernel {
	// The size of fine/on_words.cu's Workspace, which asserts it.
	const padding = 80
	words := bits / 32
	shared := 4 * (11*words + 12*padding + 2 + 2*splits*(64*ceilDiv(2*words, 64)+36))
	return &Kernel{Family: Fine, Bits: bits, Items: 1, Module: Module{
		Name: fmt.Sprintf("fine-%d", bits), Source: "fine/on_words.cu", Capability: 80, Threads: 32 * warps, Shared: shared,
		Flags: fmt.Sprintf("BITS=%d GROUP=%d SPLITS=%d WARPS=%d HELD=%d SHARED=%d", bits, group, splits, warps, flag(bits <= 8192), shared),
	}}
}

// fineRNS has a warp for every 15 primes of a base, and registers for at least so many blocks on a
// multiprocessor. Of a matrix, `parked` steps of 32 primes stay in shared memory.
func fineRNS(bits, blocks, parked int) *Kernel {
	// The size of fine/on_residues.cu's Workspace, which asserts it.
	primes := ceilDiv(bits+13, 30)
	chunks := ceilDiv(primes, 16)
	words := 64*(chunks|1) + 24 + (primes+1)*(16*chunks+1) + 4*primes + 32*(bits/1024+1)
	shared := 16 * ceilDiv(words, 4)
	return &Kernel{Family: Fine, Bits: bits, Items: 1, Residues: primes, Module: Module{
		Name: fmt.Sprintf("fine-%d-rns", bits), Source: "fine/on_residues.cu", Capability: 80, Threads: 32 * ceilDiv(primes, 15), Shared: shared,
		Flags: fmt.Sprintf("BITS=%d BLOCKS=%d PARKED=%d SHARED=%d", bits, blocks, parked, shared),
	}}
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

func flag(b bool) int {
	if b {
		return 1
	}
	return 0
}
