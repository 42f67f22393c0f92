package opencl_test

import (
	"fmt"

	"github.com/montgpu/montgpu/opencl"
)

func ExampleDevices() {
	devices, err := opencl.Devices()
	if err != nil {
		fmt.Println(err)
		return
	}
	for _, d := range devices {
		fmt.Printf("%s (%s): %d compute units\n", d.Name, d.Platform, d.ComputeUnits)
	}
}
