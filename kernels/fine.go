package kernels

import (
	"fmt"

	"github.com/montgpu/montgpu/internal/round"
)

// fine works on words, and shares each `group` tiles of a product among `splits` of its warps.
func fine(bits, group, splits, warps int) *Kernel {
	// The size of fine/on_words.cu's Workspace, which asserts it.
	const padding = 80
	words := bits / 32
	shared := 4 * (11*words + 12*padding + 2 + 2*splits*(64*round.DivUp(2*words, 64)+36))
	return &Kernel{Family: Fine, Bits: bits, Items: 1, Alone: warps > 8 || bits > 4096, Module: Module{
		Name: fmt.Sprintf("fine-%d", bits), Source: "fine/on_words.cu", Capability: 80, Threads: 32 * warps, Shared: shared,
		Flags: fmt.Sprintf("BITS=%d GROUP=%d SPLITS=%d WARPS=%d HELD=%d SHARED=%d", bits, group, splits, warps, flag(bits <= 8192), shared),
	}}
}

// ItemLaunchBits is the most bits of an exponent that a launch of fine/item takes, since they lie in shared memory.
// With more, the kernel for 4096 bits would not fit the 99 KB that some cards have.
const ItemLaunchBits = 8192

// fineRNS has a warp for every 15 primes of a base, and registers for at least so many blocks on a
// multiprocessor. Of a matrix, `parked` steps of 32 primes stay in shared memory.
func fineRNS(bits, blocks, parked int) *Kernel {
	return onResidues("rns", bits, 1, false, blocks, parked)
}

// splitRNS has such warps for each base, so that one does its other work while the other multiplies.
func splitRNS(bits, blocks int) *Kernel { return onResidues("rns", bits, 1, true, blocks, 0) }

// cluster shares those warps among so many blocks, each of which takes a multiprocessor.
func cluster(bits, blocks int) *Kernel {
	k := onResidues("cluster", bits, blocks, true, 1, 0)
	k.Capability = hopper
	k.Shared = max(k.Shared, hopperShared/2+1<<10) // which leaves no room for a second block
	return k
}

func onResidues(name string, bits, cluster int, split bool, blocks, parked int) *Kernel {
	primes := finePrimes(bits)
	warps := round.DivUp(primes, 15*cluster) * (1 + flag(split))

	// The size of fine/item/item.cu's Workspace, which asserts that it is enough.
	chunks, mail := round.DivUp(primes, 16), 0
	if cluster > 1 {
		chunks, mail = cluster*warps/2, 32*warps+4
	}
	words := 64*(chunks|1) + 24 + mail + 16*warps*(16*chunks+1) + 4*primes + 3*(bits/32+1) + 32*(bits/1024+1) + ItemLaunchBits/32 + 2
	shared := 16 * round.DivUp(words, 4)
	return &Kernel{Family: Fine, Bits: bits, Items: 1, Residues: primes, Cluster: cluster, Split: split, Module: Module{
		Name: fmt.Sprintf("fine-%d-%s", bits, name), Source: "fine/item/item.cu", Capability: 80, Threads: 32 * warps, Shared: shared,
		Flags: fmt.Sprintf("BITS=%d PRIMES=%d CLUSTER=%d SPLIT=%d BLOCKS=%d PARKED=%d LAUNCH_BITS=%d SHARED=%d",
			bits, primes, cluster, flag(split), blocks, parked, ItemLaunchBits, shared),
	}}
}

// finePrimes returns the primes in a base, by the length of a value's modulus. The kernels assert that they are enough.
func finePrimes(bits int) int { return round.DivUp(bits+13, 30) }

// tile has so many warps for each base, with so many slots each, and registers for at least so many blocks on a multiprocessor.
func tile(bits, warps, slots, blocks int) *Kernel {
	return tileOf(1, "tile", bits, warps, slots, blocks)
}

// squareTile is the same for a square modulus.
func squareTile(bits, warps, slots, blocks int) *Kernel {
	return tileOf(2, "square", bits, warps, slots, blocks)
}

// tileOf keeps an item as so many values.
func tileOf(values int, name string, bits, warps, slots, blocks int) *Kernel {
	const tiles, tileValues = 2, 8
	primes, threads, items := finePrimes(bits/values), 64*warps, tiles*tileValues/values
	square, moduli := values > 1, items
	if square {
		moduli = 1
	}
	tileBytes := 8 * round.DivUp(slots, 8) * threads

	// The size of fine/tile/block.cuh's Workspace, which asserts it.
	digits := 4 * (tileValues*4*(round.DivUp(primes, 4)|1) + 12)
	numbers := 4 * (2*items*(bits/32+1) + (moduli+1)*primes + threads*(bits/1024+1))
	cofactors := 8 * primes * (primes | 1)
	shared := round.Up(72*primes, 16) + tiles*tileBytes + round.Up(max(cofactors, tiles*(2*digits+tileBytes)+numbers), 16)

	return &Kernel{
		Family: Fine, Bits: bits, Items: items, ItemStep: items / tiles, Residues: primes, Square: square,
		Ring: 32, Dealt: 32, Slides: true, TileBytes: tileBytes,
		Module: Module{
			Name: fmt.Sprintf("fine-%d-%s", bits, name), Source: "fine/tile/tile.cu", Capability: 80, Threads: threads, Shared: shared,
			Flags: fmt.Sprintf("BITS=%d PRIMES=%d SQUARE=%d WARPS=%d SLOTS=%d BLOCKS=%d SHARED=%d", bits, primes, flag(square), warps, slots, blocks, shared),
		},
	}
}
