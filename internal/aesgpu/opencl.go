package aesgpu

import (
	"cmp"
	"fmt"

	kernels "github.com/montgpu/montgpu/kernels/aes"
	"github.com/montgpu/montgpu/opencl"
)

// FindOpenCL returns the device with the given index, counting GPUs first.
func FindOpenCL(index int) (Device, error) {
	all, err := opencl.Devices()
	if err != nil {
		return Device{}, err
	}
	if index >= len(all) {
		return Device{}, fmt.Errorf("%w: device %d was asked for, and the loader lists %d", opencl.ErrNoDevice, index, len(all))
	}
	return fromOpenCL(all[index]), nil
}

// vendorNVIDIA is NVIDIA's PCI vendor ID.
const vendorNVIDIA = 0x10de

func fromOpenCL(found opencl.Device) Device {
	return Device{
		Name: found.Name, API: "opencl", GPU: found.GPU, computeUnits: found.ComputeUnits,
		ConflictFree: found.GPU && found.Vendor == vendorNVIDIA,
		open:         func() (driver, error) { return openOpenCL(found) },
	}
}

type openclDriver struct {
	context  *opencl.Context
	options  string
	queues   []opencl.Queue
	programs map[kernels.Module]opencl.Program
	kernels  map[entry]*opencl.Kernel
}

func openOpenCL(found opencl.Device) (driver, error) {
	context, err := found.Open()
	if err != nil {
		return nil, err
	}
	d := &openclDriver{context: context, programs: map[kernels.Module]opencl.Program{}, kernels: map[entry]*opencl.Kernel{}}
	if found.GPU {
		d.options = " -DON_GPU"
	}
	for range queueCount {
		queue, err := context.NewQueue()
		if err != nil {
			return nil, cmp.Or(err, d.close())
		}
		d.queues = append(d.queues, queue)
	}
	return d, nil
}

func (d *openclDriver) alloc(n int) (Memory, error) {
	buffer, err := d.context.Alloc(n)
	return Memory(buffer), err
}

func (d *openclDriver) free(m Memory) error { return opencl.Buffer(m).Release() }

func (d *openclDriver) allocPinned(n int) ([]byte, func() error, error) {
	return d.context.AllocPinned(n)
}

func (d *openclDriver) upload(queue int, dst Memory, src []byte) error {
	return d.queues[queue].Upload(opencl.Buffer(dst), src)
}

// download is the last step of a chunk, so it also flushes the queue, which starts its work.
func (d *openclDriver) download(queue int, dst []byte, src Memory) error {
	return cmp.Or(d.queues[queue].Download(dst, opencl.Buffer(src)), d.queues[queue].Flush())
}

func (d *openclDriver) zero(queue int, dst Memory, n int) error {
	return d.queues[queue].Zero(opencl.Buffer(dst), n)
}

func (d *openclDriver) launch(queue int, m kernels.Module, k kernels.Kernel, groups int, args ...uint64) error {
	kernel, err := cached(d.kernels, entry{m, k.Name}, func() (*opencl.Kernel, error) {
		program, err := cached(d.programs, m, func() (opencl.Program, error) {
			source, err := kernels.OpenCL()
			if err != nil {
				return 0, err
			}
			return d.context.Build(source, m.Flags()+d.options)
		})
		if err != nil {
			return nil, err
		}
		return program.Kernel(k.Name)
	})
	if err != nil {
		return err
	}
	return d.queues[queue].Launch(kernel, groups, kernels.GroupSize, args...)
}

func (d *openclDriver) wait(queue int) error { return d.queues[queue].Finish() }

func (d *openclDriver) close() (err error) {
	for _, queue := range d.queues {
		err = cmp.Or(err, queue.Release())
	}
	for _, kernel := range d.kernels {
		err = cmp.Or(err, kernel.Release())
	}
	for _, program := range d.programs {
		err = cmp.Or(err, program.Release())
	}
	return cmp.Or(err, d.context.Close())
}
