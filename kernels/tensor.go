package kernels

import (
	"cmp"
	"fmt"
)

// A Tensor kernel's variants.
type variant string

const (
	square variant = "square" // wgmma, for one modulus that is a square
	folded variant = "folded" // wgmma, for one modulus
	wgmma  variant = "wgmma"  // wgmma, for any moduli
	mma    variant = "mma"    // mma.sync, for any moduli, in the least shared memory that any card has
)

// primesFor gives the primes in a base, by the length of a row's modulus. product.cuh asserts that they are enough.
var primesFor = map[int]int{512: 20, 1024: 36, 1536: 56, 2048: 72, 3072: 104, 4096: 140, 6144: 208, 8192: 276}

// tensor has blocks of so many warps, and takes its matrices in parts of `chunk` groups.
func tensor(bits int, v variant, warps, chunk int) *Kernel { return spilling(bits, v, warps, chunk, 0) }

// cached marks a kernel with rows so short that the L1 cache can hold the tables of two small blocks: one for each prime of a key.
func cached(k *Kernel) *Kernel {
	k.CachedBlocks = 2
	return k
}

// spilling also keeps one base in shared memory, and takes a part in slices of so many pairs, unless that is 0.
func spilling(bits int, v variant, warps, chunk, slice int) *Kernel {
	return onPrimes(primesFor[bits/(1+flag(v == square))], bits, v, warps, chunk, slice)
}

// onPrimes is spilling with so many primes in a base.
func onPrimes(primes, bits int, v variant, warps, chunk, slice int) *Kernel {
	rows := 1 + flag(v == square)
	k := &Kernel{
		Module: Module{Name: fmt.Sprintf("tensor-%d-%s", bits, v), Source: "tensor/tensor.cu", Capability: hopper, Threads: 32 * warps},
		Family: Tensor, Bits: bits, Items: 16 * warps / rows, ItemStep: 64 / rows,
		Residues: primes, Folded: v == folded || v == square, Square: v == square,
		SecretWindow: 2, // a scan of the table is bound by memory, so only the smallest pays
	}
	room := hopperShared
	if v == mma {
		k.Capability, room = 80, 99<<10
	}

	// These are the sizes in feed.cuh and extension.cuh. accumulator.cuh asserts their total.
	groups, pairs, spill := primes/4, ceilDiv(primes, 8), flag(slice > 0)
	slice = cmp.Or(slice, pairs)
	k.Shared = 16*rows*primes + spill*k.Threads*groups*8
	stages := 0
	switch matrices := (2*groups + 1) * 512 * pairs; {
	case k.Shared+matrices <= room:
		k.Shared += matrices
	case v == mma:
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
		bits, primes, warps, chunk, slice, stages, spill, flag(v != mma), flag(k.Folded), flag(k.Square), k.Shared)
	return k
}
