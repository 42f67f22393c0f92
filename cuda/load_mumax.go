//go:build mumax && linux && cgo

package cuda

import "github.com/mumax/3/cuda/cu"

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
