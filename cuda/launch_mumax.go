//go:build mumax && linux && cgo

package cuda

import (
	"unsafe"

	"github.com/mumax/3/cuda/cu"
)

// catch turns the panic by which mumax reports a failed call into an error.
func catch(name string, err *error) {
	switch failure := recover().(type) {
	case nil:
	case cu.Result:
		*err = &Error{name, Code(failure)}
	default:
		panic(failure)
	}
}

func load(ptx []byte) (m Module, err error) {
	defer catch("cuModuleLoadData", &err)
	return Module(cu.ModuleLoadData(string(ptx))), nil
}

func function(m Module, name string) (f Function, err error) {
	defer catch("cuModuleGetFunction", &err)
	return Function(cu.Module(m).GetFunction(name)), nil
}

func launch(s Stream, l Launch) (err error) {
	defer catch("cuLaunchKernel", &err)
	args := make([]unsafe.Pointer, len(l.Args))
	for i := range args {
		args[i] = unsafe.Pointer(&l.Args[i])
	}
	cu.LaunchKernel(cu.Function(l.Function), l.Blocks, 1, 1, l.Threads, 1, 1, l.Shared, cu.Stream(s), args)
	return nil
}
