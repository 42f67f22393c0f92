package opencl

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sync"
)

// Device describes something that runs OpenCL kernels.
type Device struct {
	Name, Platform string
	// Vendor is the maker's number: for a GPU, its PCI vendor ID.
	Vendor uint32
	// GPU is false for a processor or an accelerator.
	GPU          bool
	ComputeUnits int
	// Memory and LocalMemory are in bytes: the device's, and a work-group's.
	Memory      int64
	LocalMemory int

	id uintptr
}

// Devices lists the devices of every platform, GPUs first. It returns at least
// one, or an error that matches [ErrNoDevice].
func Devices() ([]Device, error) {
	devices, err := discover()
	return slices.Clone(devices), err
}

// Some drivers fail if two threads make the first call, so it is made once.
var discover = sync.OnceValues(func() ([]Device, error) {
	platforms, err := query[uintptr]("clGetPlatformIDs")
	if errors.Is(err, ErrNoDevice) {
		return nil, err
	}
	var gpus, others []Device
	for _, platform := range platforms {
		// One broken driver does not hide the rest.
		devices, listErr := devicesOf(platform)
		err = errors.Join(err, listErr)
		for _, d := range devices {
			if d.GPU {
				gpus = append(gpus, d)
			} else {
				others = append(others, d)
			}
		}
	}
	if all := slices.Concat(gpus, others); len(all) > 0 {
		return all, nil
	}
	if err == nil {
		return nil, ErrNoDevice
	}
	return nil, fmt.Errorf("%w: the loader found no working driver: %w", ErrNoDevice, err)
})

func devicesOf(platform uintptr) ([]Device, error) {
	const platformName, everyType = 0x0902, 0xffffffff
	name, err := queryText("clGetPlatformInfo", platform, platformName)
	if err != nil {
		return nil, err
	}
	ids, err := query[uintptr]("clGetDeviceIDs", platform, everyType)
	if err != nil {
		return nil, err
	}
	devices := make([]Device, len(ids))
	for i, id := range ids {
		if devices[i], err = describe(id, name); err != nil {
			return nil, err
		}
	}
	return devices, nil
}

func describe(id uintptr, platform string) (Device, error) {
	const deviceType, vendorID, computeUnits = 0x1000, 0x1001, 0x1002
	const globalMemory, localMemory, deviceName = 0x101f, 0x1023, 0x102b
	const typeGPU = 1 << 2
	name, err := queryText("clGetDeviceInfo", id, deviceName)
	number := func(key uintptr) int64 {
		value, queryErr := query[byte]("clGetDeviceInfo", id, key)
		err = errors.Join(err, queryErr)
		var wide [8]byte
		copy(wide[:], value)
		return int64(binary.LittleEndian.Uint64(wide[:]))
	}
	d := Device{
		Name: name, Platform: platform, id: id,
		Vendor:       uint32(number(vendorID)),
		GPU:          number(deviceType)&typeGPU != 0,
		ComputeUnits: int(number(computeUnits)),
		Memory:       number(globalMemory),
		LocalMemory:  int(number(localMemory)),
	}
	return d, err
}
