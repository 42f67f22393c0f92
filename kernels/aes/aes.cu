// The AES kernels for CUDA: the dialect, then the sources that OpenCL shares.
// ROUNDS is 10, 12 or 14.
#include <stdint.h>

#include "../common/ptx.cuh"

typedef uint32_t u32;
typedef uint64_t u64;

// With longer keys, three groups would not keep them in registers.
#define KERNEL extern "C" __global__ __launch_bounds__(GROUP_SIZE, ROUNDS == 10 ? 3 : 2) void
#define FUNCTION static __device__ __forceinline__
#define GLOBAL
#define LOCAL
#define LOCAL_WORDS(name, count) u32 *name = (u32 *)ptx::sharedMemory()
#define UNROLL _Pragma("unroll")

FUNCTION u32 localIndex() { return threadIdx.x; }
FUNCTION u32 globalIndex() { return blockIdx.x * blockDim.x + threadIdx.x; }
FUNCTION u32 globalSize() { return gridDim.x * blockDim.x; }
FUNCTION void groupBarrier() { __syncthreads(); }
FUNCTION uint4 makeBlock(u32 x, u32 y, u32 z, u32 w) { return make_uint4(x, y, z, w); }

FUNCTION u32 rotateBytes(u32 x, int n) { return __byte_perm(x, x, 0x32103210 >> 4 * (4 - n) & 0xffff); }
FUNCTION u32 reverseBytes(u32 x) { return __byte_perm(x, x, 0x0123); }

// Returns base + 128 * (byte n of x). As a dot product that is one instruction,
// and on another pipe than the rotations and XORs.
FUNCTION u32 rowOffset(u32 x, int n, u32 base) { return __dp4a(x, 128u << 8 * n, base); }

#include "rounds.h"
#include "modes.h"
#include "plain.h"
#include "ghash.h"
