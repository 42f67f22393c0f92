// Package gpu is the CUDA back end.
package gpu

import (
	"context"
	"time"

	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/device"
)

// Backend runs groups on a set of GPUs.
type Backend struct{}

// Stats counts what the back end has done and holds.
type Stats struct {
	KernelTime               time.Duration
	DeviceBytes, PinnedBytes int64
}

// New returns a back end for the devices.
func New(device.Driver, []cuda.Device, int64) *Backend { return &Backend{} }

// Plan says how the back end would run a group.
func (b *Backend) Plan(batch.Shape, batch.Strategy) (batch.Plan, error) {
	return batch.Plan{}, batch.ErrUnsupported
}

// Run computes a group, and on failure returns the items that have no result.
func (b *Backend) Run(_ context.Context, g *batch.Group, _ batch.Strategy) ([]int, error) {
	return g.Items, batch.ErrUnsupported
}

// Stats returns the counters.
func (b *Backend) Stats() Stats { return Stats{} }

// Close releases the GPUs.
func (b *Backend) Close() error { return nil }
