// Command list prints a recipe for each PTX file, for scripts/build-kernels.
package main

import (
	"fmt"

	"github.com/montgpu/montgpu/kernels"
	"github.com/montgpu/montgpu/kernels/aes"
)

func main() {
	for _, m := range kernels.Modules() {
		fmt.Println(m.Recipe())
	}
	for _, m := range aes.Modules {
		fmt.Println(m.Recipe())
	}
	fmt.Println("testdata/probe.ptx compute_90a testdata/probe.cu")
}
