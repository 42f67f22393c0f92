//go:build !(mumax && linux && cgo)

package cuda

import "encoding/binary"

func load(ptx []byte) (Module, error) {
	var m uintptr
	err := withBuffer(len(ptx)+1, func(text []byte) (err error) {
		copy(text, ptx)
		m, err = get("cuModuleLoadData", address(text))
		return err
	})
	return Module(m), err
}

func function(m Module, name string) (Function, error) {
	var f uintptr
	err := withBuffer(len(name)+1, func(text []byte) (err error) {
		copy(text, name)
		f, err = get("cuModuleGetFunction", uintptr(m), address(text))
		return err
	})
	return Function(f), err
}

func launch(s Stream, l Launch) error {
	n := len(l.Args)
	return withBuffer(16*n+1, func(buffer []byte) error {
		pointers, values := buffer[:8*n], buffer[8*n:]
		for i, arg := range l.Args {
			binary.NativeEndian.PutUint64(values[8*i:], arg)
			binary.NativeEndian.PutUint64(pointers[8*i:], uint64(address(values[8*i:])))
		}
		_, err := call("cuLaunchKernel", 0, uintptr(l.Function),
			uintptr(l.Blocks), 1, 1, uintptr(l.Threads), 1, 1, uintptr(l.Shared), uintptr(s), address(buffer), 0)
		return err
	})
}
