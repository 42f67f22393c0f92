package kernels

import "fmt"

// ECMResults is how many of ecm.cu's slots hold results.
const ECMResults = 3

// The modules of ecm.cu, each list in order of size.
// They are not in [All], since they do not follow the schedule.
var (
	ECMOnWords = []*Kernel{
		ecmOnWords(256, 1, 4), ecmOnWords(512, 1, 2), ecmOnWords(1024, 4, 4), ecmOnWords(2048, 8, 4), ecmOnWords(4096, 16, 4),
	}
	ECMOnResidues = []*Kernel{ecmOnResidues(1024, 12, 10), ecmOnResidues(1536, 8, 8), ecmOnResidues(2048, 8, 9)}
)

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
func ecmOnResidues(bits, warps, chunk int) *Kernel {
	k := tensor(bits, folded, warps, chunk)
	k.Name = fmt.Sprintf("ecm-%d-tensor", bits)
	k.Shared += 8 * k.Residues
	return ecm(k)
}

func ecm(k *Kernel) *Kernel {
	k.Source = "operations/ecm.cu"
	k.Flags += fmt.Sprint(" RESULTS=", ECMResults)
	listed(&k.Module)
	return k
}
