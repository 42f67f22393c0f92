//go:build !purego

package nat

import "golang.org/x/sys/cpu"

//go:generate go run -C ../../cpu/gen . -out ../../num/nat/assembly_amd64.s -pkg nat

// HasAssembly reports whether the products run in assembly.
func HasAssembly() bool { return cpu.X86.HasADX && cpu.X86.HasBMI2 }
