package gpuaes

import (
	"fmt"
	"log/slog"
)

// Backend says where work runs.
type Backend int

// The back ends.
const (
	// Auto takes whichever of the CPU and a GPU is faster for each call. It prefers
	// CUDA to OpenCL, and takes only NVIDIA's GPUs: on other devices the time of
	// the kernels' look-ups may depend on the key.
	//
	// If the GPU fails, that call and all later ones run on the CPU. Only a call
	// that was overwriting its input in a [Buffer] returns the failure.
	Auto Backend = iota
	CUDA
	OpenCL
	// CPU is [crypto/aes], on every core where the mode allows it.
	CPU
)

// String returns "auto", "cuda", "opencl" or "cpu".
func (b Backend) String() string {
	if b < Auto || b > CPU {
		return fmt.Sprintf("Backend(%d)", int(b))
	}
	return [...]string{"auto", "cuda", "opencl", "cpu"}[b]
}

// Config sets up an [Engine]. Its zero value suits most programs.
type Config struct {
	Backend Backend
	// Device is an index among the back end's devices. OpenCL counts GPUs first.
	Device int
	// Logger hears when Auto gives up on the GPU, and never sees a key or data.
	// Nil means no logging.
	Logger *slog.Logger
}

// Stats says where an engine's work has run.
type Stats struct {
	// Device names the device, once the engine has started one.
	Device string
	// GPUBytes and CPUBytes count the input of the calls that ran to their end.
	GPUBytes, CPUBytes int64
}
