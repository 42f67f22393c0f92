package cuda

import (
	"errors"
	"fmt"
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
	const eccUncorrectable, illegalAddress, timeout, contextDestroyed, assertion, unknown = 214, 700, 702, 709, 710, 999
	const firstHardwareTrap, lastHardwareTrap = 714, 718
	switch e.Code {
	case CodeDeinitialized, CodeInvalidContext, CodeLaunchFailed,
		eccUncorrectable, illegalAddress, timeout, contextDestroyed, assertion, unknown:
		return true
	}
	return e.Code >= firstHardwareTrap && e.Code <= lastHardwareTrap
}
