// The inline PTX for residues of three bytes. The emulator has a twin of it, as of ptx.cuh.
#ifndef MONTGPU_PTX_NARROW_CUH
#define MONTGPU_PTX_NARROW_CUH

#include "ptx.cuh"

namespace ptx {

// Returns the bits of the product of two floats, given by theirs. It rounds towards zero, and keeps subnormals.
DEVICE uint32_t multiplyFloats(uint32_t x, uint32_t y) {
  float product;
  asm("mul.rz.f32 %0,%1,%2;" : "=f"(product) : "f"(__uint_as_float(x)), "f"(__uint_as_float(y)));
  return __float_as_uint(product);
}

// Returns three bytes in a row of two words, from byte `First` on. The last of them must be below 128, since its sign fills the fourth.
template <int First>
DEVICE uint32_t threeBytes(uint32_t low, uint32_t high) {
  asm("prmt.b32 %0,%0,%1,%2;" : "+r"(low) : "r"(high), "n"(0xa210 + 0x1111 * First));
  return low;
}

}  // namespace ptx

#endif
