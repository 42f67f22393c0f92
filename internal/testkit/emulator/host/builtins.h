// The parts of the CUDA language that the kernels use, for a host compiler.
#pragma once

#include <stddef.h>
#include <string.h>

#include "block.h"

#define __global__
#define __device__
#define __host__
#define __constant__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __cluster_dims__(...)
#define __align__(n) alignas(n)

#define threadIdx (emulator::self().thread)
#define blockIdx (emulator::self().block)
#define blockDim (emulator::self().threads)
#define gridDim (emulator::self().blocks)

struct alignas(8) uint2 { uint32_t x, y; };
struct alignas(16) uint4 { uint32_t x, y, z, w; };
inline uint2 make_uint2(uint32_t x, uint32_t y) { return {x, y}; }
inline uint4 make_uint4(uint32_t x, uint32_t y, uint32_t z, uint32_t w) { return {x, y, z, w}; }

// One instruction on the GPU, so not a branch in a trace.
template <class T> T min(T a, T b) { return b ^ ((a ^ b) & -T(a < b)); }
template <class T> T max(T a, T b) { return a ^ b ^ min(a, b); }

inline int __clz(uint32_t x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(uint64_t x) { return x ? __builtin_clzll(x) : 64; }
inline int __popc(uint32_t x) { return __builtin_popcount(x); }
inline uint32_t __umulhi(uint32_t a, uint32_t b) { return uint64_t(a) * b >> 32; }
inline uint32_t __funnelshift_r(uint32_t low, uint32_t high, uint32_t n) { return (uint64_t(high) << 32 | low) >> n % 32; }
inline uint32_t __funnelshift_l(uint32_t low, uint32_t high, uint32_t n) { return (uint64_t(high) << 32 | low) << n % 32 >> 32; }

inline uint32_t __dp4a(uint32_t a, uint32_t b, uint32_t sum) {
  for (int i = 0; i < 32; i += 8) sum += (a >> i & 0xff) * (b >> i & 0xff);
  return sum;
}

inline uint32_t __byte_perm(uint32_t low, uint32_t high, uint32_t selectors) {
  uint64_t bytes = uint64_t(high) << 32 | low;
  uint32_t picked = 0;
  for (int i = 0; i < 4; i++) picked |= uint32_t(bytes >> 8 * (selectors >> 4 * i & 7) & 0xff) << 8 * i;
  return picked;
}

// Fibers take turns only where they wait, so plain accesses are atomic.
template <class T> T atomicAdd(T* p, T v) { T old = *p; return *p += v, old; }
template <class T> T atomicInc(T* p, T last) { T old = *p; return *p = old < last ? old + 1 : 0, old; }
template <class T> T atomicMax(T* p, T v) { T old = *p; return *p = max(old, v), old; }
template <class T> T atomicXor(T* p, T v) { T old = *p; return *p ^= v, old; }
template <class T> T atomicOr(T* p, T v) { T old = *p; return *p |= v, old; }

inline void __syncthreads() { emulator::barrier(false); }
inline int __syncthreads_or(int vote) { return emulator::barrier(vote) != 0; }

namespace emulator {
inline const Parcel* exchangeWord(uint32_t mask, uint32_t word) {
  if (mask != ~0u) fail("only whole warps are emulated");
  return exchange({{word}});
}
}  // namespace emulator

inline void __syncwarp(uint32_t mask = ~0u) { emulator::exchangeWord(mask, 0); }

inline uint32_t __shfl_sync(uint32_t mask, uint32_t value, int lane, int width = 32) {
  return emulator::pick(emulator::exchangeWord(mask, value), threadIdx.x % 32 / width * width + (lane & (width - 1)));
}

inline uint32_t __shfl_xor_sync(uint32_t mask, uint32_t value, int flip) { return __shfl_sync(mask, value, threadIdx.x ^ flip); }

inline uint32_t __ballot_sync(uint32_t mask, int vote) {
  const emulator::Parcel* votes = emulator::exchangeWord(mask, vote != 0);
  uint32_t bits = 0;
  for (int lane = 0; lane < 32; lane++) bits |= votes[lane].word[0] << lane;
  return bits;
}

inline int __any_sync(uint32_t mask, int vote) { return __ballot_sync(mask, vote) != 0; }
