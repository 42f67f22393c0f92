// Package device is the seam between the GPU back ends and the CUDA driver.
// Tests put the kernel emulator, or a driver that fails on cue, behind it.
package device

import (
	"time"

	"github.com/montgpu/montgpu/cuda"
)

// Driver finds and opens GPUs.
type Driver interface {
	Version() (int, error)
	Devices() ([]cuda.Device, error)
	Open(cuda.Device) (Context, error)
}

// Context is what a back end needs of [cuda.Context].
type Context interface {
	Close() error

	FreeMemory() (int64, error)
	Alloc(n int) (cuda.Ptr, error)
	Free(cuda.Ptr) error
	AllocPinned(n int) (cuda.Pinned, error)
	FreePinned(cuda.Pinned) error
	Upload(s cuda.Stream, dst cuda.Ptr, src cuda.Pinned) error
	Download(s cuda.Stream, dst cuda.Pinned, src cuda.Ptr) error
	Zero(s cuda.Stream, dst cuda.Ptr, n int) error

	NewStream(urgent bool) (cuda.Stream, error)
	DestroyStream(cuda.Stream) error
	Synchronize(cuda.Stream) error
	NewEvent(sleeping bool) (cuda.Event, error)
	DestroyEvent(cuda.Event) error
	Record(cuda.Stream, cuda.Event) error
	Wait(cuda.Event) error
	Elapsed(from, to cuda.Event) (time.Duration, error)

	Load(ptx []byte) (cuda.Module, error)
	Unload(cuda.Module) error
	Function(m cuda.Module, name string, shared int) (cuda.Function, error)
	Occupancy(f cuda.Function, threads, shared int) (int, error)
	Launch(cuda.Stream, cuda.Launch) error
}

// CUDA is the real driver.
type CUDA struct{}

// Version returns the newest CUDA version that the driver supports.
func (CUDA) Version() (int, error) { return cuda.DriverVersion() }

// Devices lists the GPUs.
func (CUDA) Devices() ([]cuda.Device, error) { return cuda.Devices() }

// Open retains a GPU's primary context.
func (CUDA) Open(d cuda.Device) (Context, error) {
	c, err := d.Open()
	if err != nil {
		return nil, err
	}
	return c, nil
}
