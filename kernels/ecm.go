package kernels

import (
	"fmt"
	"slices"
)

// ECMStateSlots is how many of ecm.cu's slots pass between the host and the card.
const ECMStateSlots = 6

// The modules of ecm.cu, each list in order of size.
// They are not in [All], since they do not follow the schedule.
var (
	ECMOnWords = []*Kernel{
		ecmOnWords(256, 1, 4), ecmOnWords(512, 1, 2), ecmOnWords(1024, 4, 4), ecmOnWords(2048, 8, 4),
		ecmOnWords(3072, 8, 3), ecmOnWords(4096, 16, 4),
	}
	// A curve needs more spare bits than a power, so at 3072 bits it has four more primes.
	ECMOnResidues = []*Kernel{
		ecmOnResidues(1024, 36, 12, 10, 0), ecmOnResidues(1536, 56, 8, 8, 0), ecmOnResidues(2048, 72, 8, 9, 0),
		ecmOnResidues(3072, 108, 8, 7, 0), ecmOnResidues(4096, 140, 8, 9, 9),
	}
)

var allECM = slices.Concat(ECMOnWords, ECMOnResidues)

// ECMSize returns the bits of the smallest module of ecm.cu that takes a length. Lengths with the same size run on the same modules.
func ECMSize(bits int) int {
	size := ECMOnWords[len(ECMOnWords)-1].Bits
	for _, k := range allECM {
		if k.Bits >= bits {
			size = min(size, k.Bits)
		}
	}
	return size
}

// ecmOnWords gives a curve n lanes, with registers for at least so many blocks on a multiprocessor.
func ecmOnWords(bits, n, blocks int) *Kernel {
	const threads = 128
	family := Warp
	if n == 1 {
		family = Coarse
	}
	return ecm(&Kernel{Family: family, Bits: bits, Items: threads / n, ItemStep: threads / n, Module: Module{
		Name: fmt.Sprintf("ecm-%d", bits), Capability: 70, Threads: threads,
		Flags: fmt.Sprintf("BITS=%d LANES=%d THREADS=%d BLOCKS=%d", bits, n, threads, blocks),
	}})
}

// ecmOnResidues takes a curve as two items.
func ecmOnResidues(bits, primes, warps, chunk, slice int) *Kernel {
	k := onPrimes(primes, bits, folded, warps, chunk, slice)
	k.Name = fmt.Sprintf("ecm-%d-tensor", bits)
	k.Shared += 8 * k.Residues
	return ecm(k)
}

func ecm(k *Kernel) *Kernel {
	k.Source = "operations/ecm.cu"
	k.Flags += fmt.Sprint(" STATE_SLOTS=", ECMStateSlots)
	listed(&k.Module)
	return k
}
