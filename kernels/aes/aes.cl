// The OpenCL dialect. The sources that CUDA shares are appended to it, in the
// order in which aes.cu includes them. ROUNDS is 10, 12 or 14.
#ifndef __ENDIAN_LITTLE__
#error "the AES kernels need a little-endian device"
#endif

typedef uint u32;
typedef ulong u64;

#define KERNEL __kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void
#define FUNCTION static inline
#define GLOBAL __global
#define LOCAL __local
#define LOCAL_WORDS(name, count) __local u32 name[count]

// Unrolling keeps the round keys in a GPU's registers. On a processor it only
// slows the build.
#ifdef ON_GPU
#define UNROLL _Pragma("unroll")
#else
#define UNROLL _Pragma("nounroll")
#endif

FUNCTION u32 localIndex(void) { return get_local_id(0); }
FUNCTION u32 globalIndex(void) { return get_global_id(0); }
FUNCTION u32 globalSize(void) { return get_global_size(0); }
FUNCTION void groupBarrier(void) { barrier(CLK_LOCAL_MEM_FENCE); }
FUNCTION uint4 makeBlock(u32 x, u32 y, u32 z, u32 w) { return (uint4)(x, y, z, w); }

FUNCTION u32 rotateBytes(u32 x, int n) { return rotate(x, 8u * n); }
FUNCTION u32 reverseBytes(u32 x) { return as_uint(as_uchar4(x).wzyx); }

// Returns base + 128 * (byte n of x). OpenCL 1.2 has no dot product of bytes.
// Shifts and masks would share a pipe with the rotations and XORs, so left shifts
// are multiplications, by numbers that the compiler cannot see to be powers of two.
FUNCTION u32 rowOffset(u32 x, int n, u32 base) {
  u32 one = get_work_dim();
  u32 byte = n == 0 ? x & 0xff : n == 3 ? x >> 24 : x * (one << (24 - 8 * n)) >> 24;
  return byte * (one << 7) + base;
}
