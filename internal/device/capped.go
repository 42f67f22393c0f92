package device

import "github.com/montgpu/montgpu/cuda"

// leastShared is the shared memory that a block can have on every card from capability 8.0.
const leastShared = 99 << 10

// Capped returns a driver whose newer cards claim an older capability, and the least shared memory that
// any card from 8.0 has. They are then held to the kernels of such a card, which can so be tested and timed.
func Capped(driver Driver, major, minor int) Driver { return capped{driver, major, minor} }

type capped struct {
	Driver
	major, minor int
}

func (c capped) Devices() ([]cuda.Device, error) {
	devices, err := c.Driver.Devices()
	for i := range devices {
		if d := &devices[i]; d.Capability() >= 10*c.major+c.minor {
			d.Major, d.Minor, d.SharedPerBlock = c.major, c.minor, min(d.SharedPerBlock, leastShared)
		}
	}
	return devices, err
}
