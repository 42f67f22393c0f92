package cuda

import (
	"errors"
	"fmt"
	"slices"
)

// ErrNoDriver says that the NVIDIA driver's library could not be opened.
var ErrNoDriver = errors.New("cannot open the driver's library")

// Code is a CUresult.
type Code int

// The codes that callers commonly act on.
const (
	CodeOutOfMemory    Code = 2
	CodeDeinitialized  Code = 4
	CodeStubLibrary    Code = 34
	CodeNoDevice       Code = 100
	CodeInvalidContext Code = 201
	CodeUnsupportedPTX Code = 222
	CodeNotFound       Code = 500
	CodeLaunchFailed   Code = 719
)

// Error is a driver call that failed.
type Error struct {
	// Call is the driver function's name.
	Call string
	Code Code
}

func (e *Error) Error() string {
	if name := errorName(e.Code); name != "" {
		return fmt.Sprintf("%s: %s (%d)", e.Call, name, e.Code)
	}
	return fmt.Sprintf("%s: CUDA error %d", e.Call, e.Code)
}

// Sticky reports whether the error leaves the context unusable for the rest of
// the process.
func (e *Error) Sticky() bool {
	return slices.Contains(stickyCodes, e.Code)
}

// stickyCodes are the errors after which cuda.h (up to CUDA 13.2) says to
// restart the process, that the context is gone, or that hardware has failed beyond correction.
var stickyCodes = []Code{
	CodeDeinitialized,
	214, // ECC_UNCORRECTABLE
	220, // NVLINK_UNCORRECTABLE
	226, // CONTAINED
	700, // ILLEGAL_ADDRESS
	702, // LAUNCH_TIMEOUT
	709, // CONTEXT_IS_DESTROYED
	710, // ASSERT
	714, // HARDWARE_STACK_ERROR
	715, // ILLEGAL_INSTRUCTION
	716, // MISALIGNED_ADDRESS
	717, // INVALID_ADDRESS_SPACE
	718, // INVALID_PC
	CodeLaunchFailed,
	721, // TENSOR_MEMORY_LEAK
	810, // MPS_CLIENT_TERMINATED
	911, // EXTERNAL_DEVICE
}
