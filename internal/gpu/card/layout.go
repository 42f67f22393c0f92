package card

import (
	"github.com/montgpu/montgpu/cuda"

	"github.com/montgpu/montgpu/internal/round"
)

// alignment is that of every region and block.
const alignment = 256

// Layout is a chunk's items, and the places of its data. [Run] gives it memory before
// the chunk is packed, and makes its copies to and from the GPU.
type Layout struct {
	Items []int
	// InPlace says that the chunk overwrites its own operands on the card, so it cannot be launched twice.
	InPlace bool
	// Leads says that the run's later chunks launch nothing until this one has run.
	Leads bool
	// Mapped says that its kernels read and write the staging itself, which saves both copies.
	// Each access then crosses the bus, so it suits only a few items whose operands are read once.
	Mapped bool

	sizes   [zones]int
	memory  cuda.Ptr
	staging cuda.Pinned
}

// zone is a kind of region. The zones lie in this order, so that one copy goes each way.
// The staging mirrors all but the last.
type zone int

const (
	input zone = iota
	inputOutput
	output
	scratch
	zones
)

// Input places bytes that are uploaded.
func (l *Layout) Input(bytes int) Region { return l.place(input, bytes) }

// InputOutput places bytes that are uploaded, and downloaded again.
func (l *Layout) InputOutput(bytes int) Region { return l.place(inputOutput, bytes) }

// Output places bytes that are downloaded.
func (l *Layout) Output(bytes int) Region { return l.place(output, bytes) }

// Scratch places bytes that only kernels see.
func (l *Layout) Scratch(bytes int) Region { return l.place(scratch, bytes) }

func (l *Layout) place(z zone, bytes int) Region {
	r := Region{layout: l, zone: z, offset: l.sizes[z], size: bytes}
	l.sizes[z] += round.DivUp(bytes, alignment) * alignment
	return r
}

func (l *Layout) start(z zone) (offset int) {
	for _, size := range l.sizes[:z] {
		offset += size
	}
	return offset
}

// DeviceBytes returns how much device memory the chunk takes.
func (l *Layout) DeviceBytes() int { return l.start(zones) }

// StagingBytes returns how much pinned memory the chunk takes.
func (l *Layout) StagingBytes() int { return l.start(scratch) }

// Region is some bytes of a chunk, or of a block. Its zero value has the address 0.
type Region struct {
	layout       *Layout
	zone         zone
	offset, size int
	// block is the address that the offset counts from, if there is no layout.
	block cuda.Ptr
}

// RegionAt returns the region that begins at an address in a block. It has no staging.
func RegionAt(address cuda.Ptr) Region { return Region{block: address} }

// From returns what is left of a region after so many bytes.
func (r Region) From(offset int) Region {
	r.offset += offset
	r.size -= offset
	return r
}

// Ptr returns the region's address on the card.
func (r Region) Ptr() cuda.Ptr {
	if r.layout == nil {
		return r.block + cuda.Ptr(r.offset)
	}
	start := r.layout.memory
	if r.layout.Mapped && r.zone != scratch {
		start = r.layout.staging.Ptr()
	}
	return start + cuda.Ptr(r.layout.start(r.zone)+r.offset)
}

// Arg returns the region's address as a kernel's argument.
func (r Region) Arg() uint64 { return uint64(r.Ptr()) }

// Bytes returns the region's staging, which scratch does not have.
func (r Region) Bytes() cuda.Pinned {
	return r.layout.staging[r.layout.start(r.zone)+r.offset:][:r.size]
}
