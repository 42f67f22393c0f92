// Package gpu is the CUDA back end. In its files op_*.go an operation makes its offers to the engine, and
// says how a chunk of its items is laid out, packed, launched and unpacked. The files vector_*.go
// have the steps on resident numbers. The rest is what operations share.
//
// Package card runs the chunks, and package mult multiplies.
package gpu

import (
	"errors"
	"slices"
	"sync/atomic"

	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/internal/gpu/card"
	"github.com/montgpu/montgpu/internal/gpu/mult"
	"github.com/montgpu/montgpu/internal/num/rns"
)

// Backend is a set of GPUs. It is safe for concurrent use.
type Backend struct {
	catalogs []*mult.Catalog
	// running counts the groups of batches in progress.
	running atomic.Int32
}

// New returns a back end that keeps at most memoryLimit bytes of buffers on each
// device, or a default for 0. It starts a device when work first needs it.
func New(driver device.Driver, devices []cuda.Device, memoryLimit int64) *Backend {
	b, systems := &Backend{}, &rns.Cache{}
	version, _ := driver.Version() // a driver that does not say gets the kernels that all can load
	for _, d := range devices {
		b.catalogs = append(b.catalogs, mult.NewCatalog(card.New(driver, d, memoryLimit), version, systems))
	}
	return b
}

// Ordinals returns the indices of the back end's GPUs.
func (b *Backend) Ordinals() (ordinals []int) {
	for _, c := range b.catalogs {
		ordinals = append(ordinals, c.Card.Ordinal)
	}
	return ordinals
}

// Wave returns how many items of a long batch the cards run at once on Tensor, or 0 if none has a kernel for the shape.
func (b *Backend) Wave(s batch.Shape) (items int) {
	for _, c := range b.catalogs {
		if k, err := c.Choose(s, batch.Tensor); err == nil {
			items += k.Items * c.Card.Multiprocessors
		}
	}
	return items
}

// holding returns the part of the back end that has a resident column.
func (b *Backend) holding(r *batch.Resident) *Backend {
	at := slices.Index(b.Ordinals(), r.Device)
	return &Backend{catalogs: b.catalogs[at : at+1]}
}

// Stats adds up the cards' counters. It has a bit, by its index, for each card that has been started and for each that is lost.
type Stats struct {
	card.Stats
	InUse, Lost uint64
}

// Stats returns the counters.
func (b *Backend) Stats() (total Stats) {
	for _, c := range b.catalogs {
		own := c.Card.Stats()
		total.KernelTime += own.KernelTime
		total.DeviceBytes += own.DeviceBytes
		total.PinnedBytes += own.PinnedBytes
		switch c.Card.State() {
		case card.InUse:
			total.InUse |= 1 << c.Card.Ordinal
		case card.Lost:
			total.Lost |= 1 << c.Card.Ordinal
		case card.Unused:
		}
	}
	return total
}

// Close releases the GPUs. No work may be in progress, or follow.
func (b *Backend) Close() error {
	var errs []error
	for _, c := range b.catalogs {
		errs = append(errs, c.Card.Close())
	}
	return errors.Join(errs...)
}
