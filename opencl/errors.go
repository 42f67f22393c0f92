package opencl

import (
	"errors"
	"fmt"
)

// ErrNoDevice says that the OpenCL loader is missing, or found no device.
var ErrNoDevice = errors.New("no OpenCL device")

// Code is an OpenCL status.
type Code int32

// The codes that callers commonly act on.
const (
	CodeAllocationFailure Code = -4
	CodeOutOfResources    Code = -5
	CodeOutOfHostMemory   Code = -6
	CodeBuildFailure      Code = -11
	CodeInvalidValue      Code = -30
	CodeInvalidKernelName Code = -46
	CodeInvalidGroupSize  Code = -54
	CodeInvalidBufferSize Code = -61
)

var codeNames = map[Code]string{
	CodeAllocationFailure: "CL_MEM_OBJECT_ALLOCATION_FAILURE",
	CodeOutOfResources:    "CL_OUT_OF_RESOURCES",
	CodeOutOfHostMemory:   "CL_OUT_OF_HOST_MEMORY",
	CodeBuildFailure:      "CL_BUILD_PROGRAM_FAILURE",
	CodeInvalidValue:      "CL_INVALID_VALUE",
	CodeInvalidKernelName: "CL_INVALID_KERNEL_NAME",
	CodeInvalidGroupSize:  "CL_INVALID_WORK_GROUP_SIZE",
	CodeInvalidBufferSize: "CL_INVALID_BUFFER_SIZE",
}

// Error is an OpenCL call that failed.
type Error struct {
	// Call is the function's name.
	Call string
	Code Code
}

func (e *Error) Error() string {
	if name, ok := codeNames[e.Code]; ok {
		return fmt.Sprintf("%s: %s (%d)", e.Call, name, e.Code)
	}
	return fmt.Sprintf("%s: OpenCL error %d", e.Call, e.Code)
}

func check(name string, status uintptr) error {
	if code := Code(status); code != 0 {
		return &Error{name, code}
	}
	return nil
}
