package kernels

import (
	"cmp"
	"fmt"
	"math/bits"

	"github.com/montgpu/montgpu/internal/round"
)

// variant says which moduli a Tensor kernel serves, and how it reaches the tensor cores.
type variant struct {
	name string
	// folded is for one modulus, and square for one that is a square.
	folded, square bool
	// portable has mma.sync in place of Hopper's wgmma, and the least shared memory that any card has.
	portable bool
}

var (
	square    = variant{name: "square", folded: true, square: true}
	folded    = variant{name: "folded", folded: true}
	wgmma     = variant{name: "wgmma"}
	squareMMA = variant{name: "square-mma", folded: true, square: true, portable: true}
	foldedMMA = variant{name: "folded-mma", folded: true, portable: true}
	mma       = variant{name: "mma", portable: true}
)

// primesFor gives the primes in a base, by the length of a row's modulus. product.cuh asserts that they are enough.
var primesFor = map[int]int{512: 20, 1024: 36, 1536: 56, 2048: 72, 3072: 104, 4096: 140, 6144: 208, 8192: 276}

// tensor has blocks of so many warps, and takes its matrices in parts of `chunk` groups.
func tensor(bits int, v variant, warps, chunk int) *Kernel { return spilling(bits, v, warps, chunk, 0) }

// narrow gives a kernel four primes of three bytes for every three of four bytes. Its warpgroups may take turns on the tensor cores.
func narrow(k *Kernel, turns bool) *Kernel {
	k.Name += "-narrow"
	k.Narrow, k.Residues = true, k.Residues/3*4
	k.Flags += fmt.Sprint(" NARROW=1 TURNS=", flag(turns))
	k.Shared += 2 * 12 * k.Residues
	return k
}

// spilling also keeps one base in shared memory, and takes a part in slices of so many pairs, unless that is 0.
func spilling(bits int, v variant, warps, chunk, slice int) *Kernel {
	k := onPrimes(primesFor[bits/(1+flag(v.square))], bits, v, warps, chunk, slice)
	k.Ring, k.Dealt, k.Slides = 32, 16, true
	// With fewer primes a wider window does not pay for its shuffles, and with more not for its memory.
	if primesFor[2048] <= k.Residues && k.Residues <= primesFor[4096] {
		k.Dealt = 32
	}
	k.Flags += fmt.Sprintf(" RING=%d DEALT=%d", k.Ring, k.Dealt)
	return k
}

// onPrimes returns the shape of the multiplier alone, with so many primes in a base.
func onPrimes(primes, bits int, v variant, warps, chunk, slice int) *Kernel {
	rows := 1 + flag(v.square)
	k := &Kernel{
		Module: Module{Name: fmt.Sprintf("tensor-%d-%s", bits, v.name), Source: "tensor/tensor.cu", Capability: hopper, Threads: 32 * warps},
		Family: Tensor, Bits: bits, Items: 16 * warps / rows, ItemStep: 64 / rows,
		Residues: primes, Folded: v.folded, Square: v.square,
	}
	room := hopperShared
	if v.portable {
		k.Capability, room = 80, 99<<10
	}

	// These are the sizes in feed.cuh and extension.cuh. accumulator.cuh asserts their total.
	groups, pairs, spill := primes/4, round.DivUp(primes, 8), flag(slice > 0)
	slice = cmp.Or(slice, pairs)
	k.Shared = 16*rows*primes + spill*k.Threads*groups*8
	stages := 0
	switch matrices := (2*groups + 1) * 512 * pairs; {
	case k.Shared+matrices <= room:
		k.Shared += matrices
	case v.portable:
		stages = 2
		k.Copied, k.ItemStep = true, k.Items
		k.Shared += stages * (chunk + flag(groups%chunk == 0)) * 512 * pairs
	default:
		stage := chunk*512*slice + 16
		stages = (room - k.Shared) / stage
		k.Chunk = chunk
		k.Shared += stages * stage
	}
	k.Flags = fmt.Sprintf("BITS=%d PRIMES=%d WARPS=%d CHUNK=%d SLICE=%d STAGES=%d SPILL=%d WGMMA=%d FOLDED=%d SQUARE=%d SHARED=%d",
		bits, primes, warps, chunk, slice, stages, spill, flag(!v.portable), flag(k.Folded), flag(k.Square), k.Shared)
	return k
}

// Repairs is how many items of a chunk with secret moduli are done again, in case one of Tensor's primes divides them.
const Repairs = 4

// Converter returns the module of convert.cu for a Tensor kernel's residues.
func (k *Kernel) Converter() *Module {
	if k.Narrow {
		return convertNarrow
	}
	return Convert
}

// Needs returns the modules that the kernel cannot run without, itself among them.
func (k *Kernel) Needs() []*Module {
	if k.Family == Tensor && !k.Folded {
		return []*Module{&k.Module, Moduli[k.Bits]}
	}
	return []*Module{&k.Module}
}

// Moduli has the module of moduli.cu for each size at which Tensor serves a modulus for each item.
var Moduli = moduli()

// ModulusLanes returns how many threads of moduli.cu share a modulus. With about eight words each, shuffles are not most of their work.
func (k *Kernel) ModulusLanes() int { return 1 << bits.Len(uint(k.Bits/256-1)) }

func moduli() map[int]*Module {
	const threads = 128
	modules := map[int]*Module{}
	for _, k := range All {
		if k.Family == Tensor && !k.Folded && modules[k.Bits] == nil {
			lanes := k.ModulusLanes()
			shared := 4 * threads * (k.Bits/32/lanes + 1)
			modules[k.Bits] = listed(&Module{
				Name: fmt.Sprint("moduli-", k.Bits), Source: "tensor/moduli.cu", Capability: 80, Threads: threads, Shared: shared,
				Flags: fmt.Sprintf("BITS=%d PRIMES=%d THREADS=%d REPAIRS=%d SHARED=%d LANES=%d", k.Bits, k.Residues, threads, Repairs, shared, lanes),
			})
		}
	}
	return modules
}
