package aesgpu

import (
	"cmp"

	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/device"
	kernels "github.com/montgpu/montgpu/kernels/aes"
)

// FindCUDA returns the GPU with the given index.
func FindCUDA(api device.Driver, index int) (Device, error) {
	found, err := device.Find(api, []int{index})
	if err != nil {
		return Device{}, err
	}
	gpu := found[0]
	return Device{
		Name: gpu.Name, API: "cuda", GPU: true, ConflictFree: true, computeUnits: gpu.Multiprocessors,
		open: func() (driver, error) { return openCUDA(api, gpu) },
	}, nil
}

type cudaDriver struct {
	context   device.Context
	ordinal   int
	streams   []cuda.Stream
	modules   map[kernels.Module]cuda.Module
	functions map[entry]cuda.Function
}

func openCUDA(api device.Driver, gpu cuda.Device) (driver, error) {
	context, err := api.Open(gpu)
	if err != nil {
		return nil, device.Classify(gpu.Ordinal, err)
	}
	d := &cudaDriver{context, gpu.Ordinal, nil, map[kernels.Module]cuda.Module{}, map[entry]cuda.Function{}}
	for range queueCount {
		stream, err := context.NewStream(false)
		if err != nil {
			return nil, cmp.Or(d.fault(err), d.close())
		}
		d.streams = append(d.streams, stream)
	}
	return d, nil
}

func (d *cudaDriver) fault(err error) error { return device.Classify(d.ordinal, err) }

func (d *cudaDriver) alloc(n int) (Memory, error) {
	p, err := d.context.Alloc(n)
	return Memory(p), d.fault(err)
}

func (d *cudaDriver) free(m Memory) error { return d.fault(d.context.Free(cuda.Ptr(m))) }

func (d *cudaDriver) allocPinned(n int) ([]byte, func() error, error) {
	p, err := d.context.AllocPinned(n)
	return p, func() error { return d.fault(d.context.FreePinned(p)) }, d.fault(err)
}

func (d *cudaDriver) upload(queue int, dst Memory, src []byte) error {
	return d.fault(d.context.Upload(d.streams[queue], cuda.Ptr(dst), src))
}

func (d *cudaDriver) download(queue int, dst []byte, src Memory) error {
	return d.fault(d.context.Download(d.streams[queue], dst, cuda.Ptr(src)))
}

func (d *cudaDriver) zero(queue int, dst Memory, n int) error {
	return d.fault(d.context.Zero(d.streams[queue], cuda.Ptr(dst), n))
}

func (d *cudaDriver) launch(queue int, m kernels.Module, k kernels.Kernel, groups int, args ...uint64) error {
	function, err := cached(d.functions, entry{m, k.Name}, func() (cuda.Function, error) {
		module, err := cached(d.modules, m, func() (cuda.Module, error) {
			ptx, err := m.PTX()
			if err != nil {
				return 0, err
			}
			return d.context.Load(ptx)
		})
		if err != nil {
			return 0, err
		}
		return d.context.Function(module, k.Name, k.Shared)
	})
	if err != nil {
		return d.fault(err)
	}
	return d.fault(d.context.Launch(d.streams[queue], cuda.Launch{
		Function: function, Blocks: groups, Threads: kernels.GroupSize, Shared: k.Shared, Args: args,
	}))
}

func (d *cudaDriver) wait(queue int) error { return d.fault(d.context.Synchronize(d.streams[queue])) }

func (d *cudaDriver) close() (err error) {
	for _, stream := range d.streams {
		err = cmp.Or(err, d.context.DestroyStream(stream))
	}
	for _, module := range d.modules {
		err = cmp.Or(err, d.context.Unload(module))
	}
	return d.fault(cmp.Or(err, d.context.Close()))
}
