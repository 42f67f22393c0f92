//go:build !(mumax && linux && cgo)

package cuda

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
