package kernels

import "fmt"

// TaskKernel is a module whose function "run" is the template in tasks.cuh, for
// odd moduli of up to Bits bits.
type TaskKernel struct {
	Module
	Bits int
	// Lanes is the number of threads for a task, and Blocks the least that a multiprocessor holds.
	Lanes, Blocks int
}

// The limbs of rho.cu, and the iterations in one of its steps.
const (
	RhoLimbBits = 30
	RhoBlock    = 1024
)

// The task kernels, each family in order of size.
var (
	Squarings = []*TaskKernel{onLanes("squarings", 256, 1, 8), onLanes("squarings", 2048, 4, 4)}
	Rho       = []*TaskKernel{rho(2, 8), rho(3, 8), rho(4, 6), rho(5, 6)}
)

// Fitting returns the first kernel of a family that serves moduli of a length, or nil.
func Fitting(family []*TaskKernel, bits int) *TaskKernel {
	for _, k := range family {
		if k.Bits >= bits {
			return k
		}
	}
	return nil
}

func onLanes(name string, bits, lanes, blocks int) *TaskKernel {
	return taskKernel(name, bits, lanes, blocks, fmt.Sprintf("BITS=%d LANES=%d", bits, lanes))
}

func rho(limbs, blocks int) *TaskKernel {
	return taskKernel("rho", min(128, RhoLimbBits*limbs-4), 1, blocks, fmt.Sprintf("LIMBS=%d BLOCK=%d", limbs, RhoBlock))
}

func taskKernel(name string, bits, lanes, blocks int, flags string) *TaskKernel {
	const threads = 128
	k := &TaskKernel{Bits: bits, Lanes: lanes, Blocks: blocks, Module: Module{
		Name: fmt.Sprintf("%s-%d", name, bits), Source: "operations/" + name + ".cu", Capability: 70, Threads: threads,
		Flags: fmt.Sprintf("%s THREADS=%d BLOCKS=%d", flags, threads, blocks),
	}}
	listed(&k.Module)
	return k
}
