package montgomery

import (
	"math/bits"
	"time"
)

// Stats counts what an engine has done since it was opened, and what it holds.
type Stats struct {
	// GPUItems and CPUItems count the results computed on each.
	GPUItems, CPUItems int64
	// HostItems counts the items with an even modulus, and the inverses for negative exponents,
	// that the CPU has computed.
	HostItems int64
	// Fallbacks counts the times that work went to the CPU because a GPU failed.
	Fallbacks int64
	// KernelTime adds up, over calls, size classes and GPUs, the time during which
	// one of their kernels was running, by the GPU's own clock.
	KernelTime time.Duration
	// DeviceBytes and PinnedBytes are the GPU memory and the page-locked host
	// memory that the engine holds now.
	DeviceBytes, PinnedBytes int64
	// InUse has the GPUs that the engine has started, and Lost those that it has given up with [ErrContextLost].
	InUse, Lost DeviceSet
}

// Stats returns the engine's counters.
func (e *Engine) Stats() Stats {
	s := e.core().Stats()
	return Stats{
		GPUItems: s.GPUItems, CPUItems: s.CPUItems, HostItems: s.HostItems, Fallbacks: s.Fallbacks,
		KernelTime: s.Cards.KernelTime, DeviceBytes: s.Cards.DeviceBytes, PinnedBytes: s.Cards.PinnedBytes,
		InUse: DeviceSet(s.Cards.InUse), Lost: DeviceSet(s.Cards.Lost),
	}
}

// DeviceSet has bit i for the GPU whose [Device.Index] is i.
type DeviceSet uint64

// Indices lists the GPUs, in order.
func (s DeviceSet) Indices() []int {
	var indices []int
	for rest := uint64(s); rest != 0; rest &= rest - 1 {
		indices = append(indices, bits.TrailingZeros64(rest))
	}
	return indices
}
