package device

import (
	"errors"
	"fmt"
	"slices"

	"github.com/montgpu/montgpu/cuda"
)

// Nearly all the committed PTX is version 8.0, of CUDA 12.0, for capability 7.0 and later.
const (
	minDriver     = 12000
	minCapability = 70
)

// List returns every GPU, usable or not. With none it returns a *Fault.
func List(driver Driver) ([]cuda.Device, error) {
	version, err := driver.Version()
	if err != nil {
		return nil, Classify(-1, err)
	}
	if version < minDriver {
		return nil, &Fault{-1, ErrDriverTooOld, fmt.Errorf("it supports CUDA %d.%d, and the kernels need 12.0", version/1000, version%1000/10)}
	}
	all, err := driver.Devices()
	if err == nil && len(all) == 0 {
		err = &Fault{-1, ErrNoDevice, errors.New("the driver lists none")}
	}
	return all, Classify(-1, err)
}

// Usable returns a *Fault if the kernels cannot run on d.
func Usable(d cuda.Device) error {
	if d.Capability() < minCapability {
		return &Fault{d.Ordinal, ErrDeviceTooOld, fmt.Errorf("%s has capability %d.%d", d.Name, d.Major, d.Minor)}
	}
	return nil
}

// Find returns the GPUs with the given indices, all of which must be usable, or
// with no indices every usable GPU. It returns at least one, or a *Fault.
func Find(driver Driver, indices []int) ([]cuda.Device, error) {
	all, err := List(driver)
	if err != nil {
		return nil, err
	}
	for _, i := range indices {
		if i < 0 || i >= len(all) {
			return nil, &Fault{-1, ErrNoDevice, fmt.Errorf("GPU %d was asked for, and the driver lists %d", i, len(all))}
		}
		if err := Usable(all[i]); err != nil {
			return nil, err
		}
	}
	found := slices.DeleteFunc(slices.Clone(all), func(d cuda.Device) bool {
		return Usable(d) != nil || len(indices) > 0 && !slices.Contains(indices, d.Ordinal)
	})
	if len(found) == 0 {
		return nil, Usable(all[0])
	}
	return found, nil
}
