package device

import (
	"errors"
	"fmt"

	"github.com/montgpu/montgpu/cuda"
)

// The kinds of fault. Each says what to do about it.
var (
	ErrNoDriver       = errors.New("no NVIDIA driver (install one, or use the CPU back end)")
	ErrDriverTooOld   = errors.New("the NVIDIA driver is too old (update it to version 525 or later)")
	ErrNoDevice       = errors.New("no such GPU (check nvidia-smi and CUDA_VISIBLE_DEVICES, or use the CPU back end)")
	ErrDeviceTooOld   = errors.New("the GPU is too old (use one of compute capability 7.0 or later, or the CPU back end)")
	ErrDriverUnusable = errors.New("the NVIDIA driver cannot run the kernels (mend the cause, or use the CPU back end)")
	ErrOutOfMemory    = errors.New("out of GPU memory (free some, or raise the memory limit)")
	ErrLaunch         = errors.New("the GPU refused a call (try again, or use the CPU back end)")
	ErrContextLost    = errors.New("the GPU's context is lost (restart the program; if it happens again, look for Xid errors in the system log)")
	ErrSelfTest       = errors.New("a kernel gave a wrong answer in its self-test (use the CPU back end, and report the card and the driver version)")
)

// Fault is a failure of the driver or of a GPU.
type Fault struct {
	// Device is the GPU's index, or -1 if the fault is not one GPU's.
	Device int
	// Kind is one of the errors above.
	Kind error
	// Cause has the particulars, such as the driver call that failed.
	Cause error
}

func (f *Fault) Error() string {
	text := fmt.Sprintf("%v: %v", f.Kind, f.Cause)
	if call, ok := errors.AsType[*cuda.Error](f.Cause); ok && diagnoses[call.Code].remedy != "" {
		text += "; " + diagnoses[call.Code].remedy
	}
	if f.Device < 0 {
		return text
	}
	return fmt.Sprintf("GPU %d: %s", f.Device, text)
}

// Unwrap returns the kind and the cause.
func (f *Fault) Unwrap() []error { return []error{f.Kind, f.Cause} }

// Classify returns a driver's error as a *Fault of the given GPU. It leaves
// other errors, and nil, as they are.
func Classify(ordinal int, err error) error {
	if _, ok := errors.AsType[*Fault](err); ok {
		return err
	}
	if errors.Is(err, cuda.ErrNoDriver) {
		return &Fault{ordinal, ErrNoDriver, err}
	}
	call, ok := errors.AsType[*cuda.Error](err)
	if !ok {
		return err
	}
	return &Fault{ordinal, kindOf(call), err}
}

// Lasting reports whether err is a fault that trying again cannot mend. That is
// every kind but [ErrOutOfMemory] and [ErrLaunch]. It takes a driver's error
// with or without [Classify], and is false for other errors and for nil.
func Lasting(err error) bool {
	fault, ok := errors.AsType[*Fault](Classify(-1, err))
	return ok && !errors.Is(fault.Kind, ErrOutOfMemory) && !errors.Is(fault.Kind, ErrLaunch)
}
