//go:build !(linux && cgo && (amd64 || arm64))

package opencl

import "fmt"

func invoke(string, ...uintptr) (uintptr, error) {
	return 0, fmt.Errorf("%w: this program was not built for 64-bit Linux with cgo", ErrNoDevice)
}

func view(uintptr, int) []byte { return nil }
