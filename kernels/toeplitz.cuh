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

  // b points to the chunk's offset.
  DEVICE void load(const uint32_t* b) {
    int column = threadIdx.x % 32 / 4;
    const uint32_t* word = b + (column / 2 - int(threadIdx.x % 4));
    uint32_t descending = 0x1234 + 0x1111 * (column % 2);
#pragma unroll
    for (int half = 0; half < 2; half++) {
      uint32_t low = word[-4 * half - 1], high = word[-4 * half];
      part[0][half] = __byte_perm(low, high, descending), part[1][half] = __byte_perm(low, high, descending + 0x2222);
    }
  }
};

// A warp's sums for a tile, of at most `Terms` terms for each byte. Lane i has words i and 32 + i.
// With 8192 terms a byte's sum is below 2^29, and a word's below 2^54.
template <int Terms>
class TileSums {
 public:
  DEVICE void add(const uint32_t (&rows)[4], const Toeplitz& b) {
    ptx::mma(bytes[0], rows, b.part[0][0], b.part[0][1]);
    ptx::mma(bytes[1], rows, b.part[1][0], b.part[1][1]);
  }

  // Stores the halves of the tile's words.
  DEVICE void store(uint32_t* low, uint32_t* high) const {
#pragma unroll
    for (int half = 0; half < 2; half++) {
      uint64_t word = pair(bytes[0] + 2 * half) + (pair(bytes[1] + 2 * half) << 16);
      low[32 * half + threadIdx.x % 32] = word, high[32 * half + threadIdx.x % 32] = word >> 32;
    }
  }

 private:
  uint32_t bytes[2][4] = {};

  // 256 * 255^2 * 257 is just below 2^32.
  static DEVICE uint64_t pair(const uint32_t* sum) { return Terms <= 256 ? sum[0] + (sum[1] << 8) : sum[0] + (uint64_t(sum[1]) << 8); }
};

// One of `Splits` warps' shares of a tile of the product of two `Bytes`-byte numbers.
template <int Bytes, int Splits>
class Share {
 public:
  // The most rounds in a tile, and the warp's chunks in a round: fewer where a number is shorter than a tile.
  static constexpr int ROUNDS = (Bytes + ROUND_BYTES - 1) / ROUND_BYTES;
  static constexpr int CHUNKS = ((endOffset(0, Bytes) - firstOffset(0, Bytes) + 31) / 32 + Splits - 1) / Splits;

  // There is room for two products.
  using Sums = TileSums<2 * 32 * CHUNKS * ROUNDS>;
  // The matrices of an operand that never changes, ready in registers.
  using Held = Toeplitz[ROUNDS][CHUNKS];

  DEVICE Share(int tile, int split)
      : tile(tile), offset(firstOffset(tile, Bytes) + 32 * split),
        rounds((endOffset(tile, Bytes) - firstOffset(tile, Bytes) + ROUND_BYTES - 1) / ROUND_BYTES) {}

  DEVICE void hold(Held& held, const uint32_t* b) const {
    forRounds<ROUNDS>([&](int round) { load(held[round], b, round); });
  }

  DEVICE void add(Sums& sums, const uint32_t* a, const Held& b) const {
    forRounds<ROUNDS>([&](int round) { addRound(sums, a, b[round], round); });
  }

  DEVICE void add(Sums& sums, const uint32_t* a, const uint32_t* b) const {
    forRounds<(ROUNDS <= 4 ? ROUNDS : 1)>([&](int round) {
      Toeplitz matrices[CHUNKS];
      load(matrices, b, round), addRound(sums, a, matrices, round);
    });
  }

  const int tile;

 private:
  const int offset, rounds;

  static DEVICE int step(int round, int chunk) { return ROUND_BYTES * round + 32 * Splits * chunk; }

  template <int Unroll, class F>
  DEVICE void forRounds(F f) const {
#pragma unroll Unroll
    for (int round = 0; round < ROUNDS; round++) {
      if (round > 0 && round >= rounds) break;
      f(round);
    }
  }

  DEVICE void load(Toeplitz (&matrices)[CHUNKS], const uint32_t* b, int round) const {
#pragma unroll
    for (int i = 0; i < CHUNKS; i++) matrices[i].load(b + offset / 4 + step(round, i) / 4);
  }

  DEVICE void addRound(Sums& sums, const uint32_t* a, const Toeplitz (&matrices)[CHUNKS], int round) const {
    int lane = threadIdx.x % 32;
    uint32_t rows[CHUNKS][4];
#pragma unroll
    for (int i = 0; i < CHUNKS; i++) ptx::loadMatrices(rows[i], a + (64 * tile - offset / 4 + 4 * (lane % 16 + lane / 16)) - step(round, i) / 4);
#pragma unroll
    for (int i = 0; i < CHUNKS; i++) sums.add(rows[i], matrices[i]);
  }
};
