//go:build !(linux && cgo)

package emulator

import (
	"errors"
	"unsafe"

	"github.com/montgpu/montgpu/cuda"
)

var errNotBuilt = errors.New("the emulator needs Linux and cgo")

func openLibrary(string, bool) (library, error) { return library{}, errNotBuilt }
func (library) find(string) unsafe.Pointer      { return nil }
func allocate(int) []byte                       { return nil }
func deallocate([]byte) bool                    { return true }

func launch(function, *[maxArgs]uint64, cuda.Launch) (uint64, error) { return 0, errNotBuilt }
