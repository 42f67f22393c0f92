package device

import "github.com/montgpu/montgpu/cuda"

// kindOf returns the kind of fault that a failed driver call is.
func kindOf(call *cuda.Error) error {
	if call.Sticky() {
		return ErrContextLost
	}
	if known, ok := diagnoses[call.Code]; ok {
		return known.kind
	}
	return ErrLaunch
}

// A diagnosis is what a driver's error code means to a user.
type diagnosis struct {
	kind error
	// remedy is advice beyond that in the kind's own text. It may be empty.
	remedy string
}

var (
	badInstallation = diagnosis{ErrDriverUnusable, "reinstall the driver, whose libraries do not load"}
	rejectedKernel  = diagnosis{ErrDriverUnusable, "update the driver, and if that does not help, report the card and the driver version"}
	mpsUnreachable  = diagnosis{ErrLaunch, "check that the multi-process service (nvidia-cuda-mps-control) is running"}
	mpsFull         = diagnosis{ErrLaunch, "end some clients of the multi-process service"}
)

// diagnoses covers the codes of cuda.h up to CUDA 13.2, with their names less
// CUDA_ERROR_. A code that is neither here nor sticky is an [ErrLaunch]: it concerns
// the arguments of one call, a passing state, or a part of CUDA that is not used.
var diagnoses = map[cuda.Code]diagnosis{
	cuda.CodeOutOfMemory:    {kind: ErrOutOfMemory},
	cuda.CodeStubLibrary:    {ErrNoDriver, "take the toolkit's stubs folder out of LD_LIBRARY_PATH"},
	cuda.CodeNoDevice:       {kind: ErrNoDevice},
	cuda.CodeUnsupportedPTX: {kind: ErrDriverTooOld},

	36:  {kind: ErrDriverTooOld}, // CALL_REQUIRES_NEWER_DRIVER
	101: {kind: ErrNoDevice},     // INVALID_DEVICE

	// NOT_INITIALIZED
	3: {ErrDriverUnusable, "check that nvidia-smi works, and restart the program; a forked child cannot use its parent's driver"},
	// DEVICE_NOT_LICENSED
	102: {ErrDriverUnusable, "apply the virtual GPU's licence"},
	// JIT_COMPILER_NOT_FOUND
	221: {ErrDriverUnusable, "install the driver's libnvidia-ptxjitcompiler, or mount it in the container"},
	// JIT_COMPILATION_DISABLED
	223: {ErrDriverUnusable, "unset CUDA_DISABLE_PTX_JIT and CUDA_DISABLE_JIT"},
	// NOT_PERMITTED
	800: {ErrDriverUnusable, "give this user or container full access to the GPU"},
	// SYSTEM_DRIVER_MISMATCH
	803: {ErrDriverUnusable, "libcuda and the kernel module differ in version: reboot if the driver was updated, or take the other libcuda out of the library path"},
	// COMPAT_NOT_SUPPORTED_ON_DEVICE
	804: {ErrDriverUnusable, "this GPU cannot use a libcuda newer than the kernel module: remove the cuda-compat package, or update the driver and reboot"},

	302: badInstallation, // SHARED_OBJECT_SYMBOL_NOT_FOUND
	303: badInstallation, // SHARED_OBJECT_INIT_FAILED

	200: rejectedKernel, // INVALID_IMAGE
	209: rejectedKernel, // NO_BINARY_FOR_GPU
	215: rejectedKernel, // UNSUPPORTED_LIMIT
	218: rejectedKernel, // INVALID_PTX
	225: rejectedKernel, // UNSUPPORTED_DEVSIDE_SYNC
	300: rejectedKernel, // INVALID_SOURCE
	500: rejectedKernel, // NOT_FOUND: a function of the driver or of a module
	701: rejectedKernel, // LAUNCH_OUT_OF_RESOURCES: too many registers or arguments
	801: rejectedKernel, // NOT_SUPPORTED
	811: rejectedKernel, // CDP_NOT_SUPPORTED
	812: rejectedKernel, // CDP_VERSION_MISMATCH

	// DEVICE_UNAVAILABLE
	46: {ErrLaunch, "another process may hold the GPU: see the compute mode in nvidia-smi"},
	// SYSTEM_NOT_READY
	802: {ErrLaunch, "check that the driver's daemons, such as nvidia-fabricmanager, are running"},

	805: mpsUnreachable, // MPS_CONNECTION_FAILED
	806: mpsUnreachable, // MPS_RPC_FAILURE
	807: mpsUnreachable, // MPS_SERVER_NOT_READY
	808: mpsFull,        // MPS_MAX_CLIENTS_REACHED
	809: mpsFull,        // MPS_MAX_CONNECTIONS_REACHED
}
