package cuda

import (
	"bytes"
	"unsafe"
)

// Device describes a GPU.
type Device struct {
	// Ordinal is the driver's number for it, after CUDA_VISIBLE_DEVICES.
	Ordinal int
	Name    string
	// Major and Minor are its compute capability.
	Major, Minor    int
	Multiprocessors int
	ClockKHz        int
	// Memory is its size in bytes.
	Memory int64
	// SharedPerBlock is the most shared memory that a block can be allowed, in bytes.
	SharedPerBlock int
}

// Capability returns the compute capability as one number: 86 for 8.6.
func (d Device) Capability() int { return 10*d.Major + d.Minor }

// DriverVersion returns the newest CUDA version that the driver supports, as
// 1000·major + 10·minor.
func DriverVersion() (int, error) {
	version, err := get("cuDriverGetVersion")
	return int(version), err
}

// Devices starts the driver and lists its GPUs.
func Devices() ([]Device, error) {
	if _, err := call("cuInit", 0, 0); err != nil {
		return nil, err
	}
	count, err := get("cuDeviceGetCount")
	if err != nil {
		return nil, err
	}
	devices := make([]Device, count)
	for i := range devices {
		if devices[i], err = describe(i); err != nil {
			return nil, err
		}
	}
	return devices, nil
}

func describe(ordinal int) (Device, error) {
	d := Device{Ordinal: ordinal}
	handle, err := get("cuDeviceGet", uintptr(ordinal))
	if err != nil {
		return d, err
	}
	// The keys are values of CUdevice_attribute.
	for attribute, field := range map[uintptr]*int{
		13: &d.ClockKHz, 16: &d.Multiprocessors, 75: &d.Major, 76: &d.Minor, 97: &d.SharedPerBlock,
	} {
		value, err := get("cuDeviceGetAttribute", attribute, handle)
		if err != nil {
			return d, err
		}
		*field = int(value)
	}
	memory, err := get("cuDeviceTotalMem_v2", handle)
	if err != nil {
		return d, err
	}
	d.Memory = int64(memory)
	err = withBuffer(256, func(name []byte) error {
		_, err := call("cuDeviceGetName", 0, address(name), uintptr(len(name)), handle)
		d.Name = string(bytes.TrimRight(name, "\x00"))
		return err
	})
	return d, err
}

// get calls a driver function that has one result.
func get(name string, args ...uintptr) (uintptr, error) {
	results, err := call(name, 1, args...)
	return results[0], err
}

// address returns where b lies, which must be outside Go's heap and stacks.
func address(b []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(b))) }
