// Long multiplication on the tensor cores.
//
// The product of two numbers is the convolution of their bytes. A tile is 64
// words of it: byte 16m + n of tile j is the sum, over chunks at offsets o and
// over k < 32, of a[256j + 16m - o + k] * b[o + n - k]. That is a 16 by 32 matrix
// of overlapping rows of a, times a Toeplitz matrix of b with 16 columns.
#pragma once

#include "words.cuh"

// An operand lies 16-byte aligned in shared memory, with this many zero words on
// either side, so that chunks may run off its ends.
constexpr int PADDING = 80;

// Offsets are 32 bytes apart, and a round is the 8 that span a tile.
constexpr int ROUND_BYTES = 256;

// The chunks that hold terms of a tile of the product of two `bytes`-byte
// numbers are at firstOffset, firstOffset + 32, ..., before endOffset.
__host__ __device__ constexpr int firstOffset(int tile, int bytes) { return 256 * tile - bytes + 32 > 16 ? 256 * tile - bytes + 32 : 16; }
__host__ __device__ constexpr int endOffset(int tile, int bytes) { return (256 * tile + 240 < bytes ? 256 * tile + 240 : bytes) + 32; }

// One lane's part of a chunk's Toeplitz matrix. The columns are shared out between
// two mma so that lane t of a row gets the four bytes of word t.
struct Toeplitz {
  uint32_t part[2][2];

  DEVICE void load(const uint32_t* b, int offset) {
    int column = threadIdx.x % 32 / 4;
    const uint32_t* word = b + offset / 4 + column / 2 - threadIdx.x % 4;
    uint32_t descending = 0x1234 + 0x1111 * (column % 2);
#pragma unroll
    for (int half = 0; half < 2; half++) {
      uint32_t low = word[-4 * half - 1], high = word[-4 * half];
      part[0][half] = __byte_perm(low, high, descending), part[1][half] = __byte_perm(low, high, descending + 0x2222);
    }
  }
};

// A warp's sums for a tile. Lane i has words i and 32 + i.
// A byte's sum has at most 4096 terms, so it is below 2^28, and a word's below 2^53.
class TileSums {
 public:
  DEVICE void add(const uint32_t* a, int tile, int offset, const Toeplitz& b) {
    int lane = threadIdx.x % 32;
    uint32_t rows[4];
    ptx::loadMatrices(rows, a + 64 * tile - offset / 4 + 4 * (lane % 16 + lane / 16));
    ptx::mma(bytes[0], rows, b.part[0][0], b.part[0][1]);
    ptx::mma(bytes[1], rows, b.part[1][0], b.part[1][1]);
  }

  DEVICE void store(uint64_t* sums, int tile) const {
#pragma unroll
    for (int half = 0; half < 2; half++) {
      const uint32_t *low = bytes[0] + 2 * half, *high = bytes[1] + 2 * half;
      sums[64 * tile + 32 * half + threadIdx.x % 32] = low[0] + (uint64_t(low[1]) << 8) + (uint64_t(high[0]) << 16) + (uint64_t(high[1]) << 24);
    }
  }

 private:
  uint32_t bytes[2][4] = {};
};
