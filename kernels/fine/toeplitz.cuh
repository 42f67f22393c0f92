// Long multiplication on the tensor cores.
//
// The product of two numbers is the convolution of their bytes. A tile is 64
// words of it: byte 16m + n of tile j is the sum, over chunks at offsets o and
// over k < 32, of a[256j + 16m - o + k] * b[o + n - k]. That is a 16 by 32 matrix
// of overlapping rows of a, times a Toeplitz matrix of b with 16 columns.
#pragma once

#include "../common/words.cuh"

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

// A warp's sums for a tile. Lane i has words i and 32 + i.
class TileSums {
 public:
  DEVICE void add(const uint32_t (&rows)[4], const Toeplitz& b) {
    ptx::mma(bytes[0], rows, b.part[0][0], b.part[0][1]);
    ptx::mma(bytes[1], rows, b.part[1][0], b.part[1][1]);
  }

  // Stores the halves of the tile's words, given at most `Terms` terms for each byte.
  // With 8192 terms a byte's sum is below 2^29, and a word's below 2^54.
  template <int Terms>
  DEVICE void store(uint32_t* low, uint32_t* high) const {
#pragma unroll
    for (int half = 0; half < 2; half++) {
      uint64_t word = pair<Terms>(bytes[0] + 2 * half) + (pair<Terms>(bytes[1] + 2 * half) << 16);
      low[32 * half + threadIdx.x % 32] = word, high[32 * half + threadIdx.x % 32] = word >> 32;
    }
  }

 private:
  uint32_t bytes[2][4] = {};

  // 256 * 255^2 * 257 is just below 2^32.
  template <int Terms>
  static DEVICE uint64_t pair(const uint32_t* sum) { return Terms <= 256 ? sum[0] + (sum[1] << 8) : sum[0] + (uint64_t(sum[1]) << 8); }
};

// One of `Splits` warps' shares of `Group` neighbouring tiles of the product of two `Bytes`-byte numbers.
//
// The tiles are numbered from the middle of the product outwards, and so are the rounds. Then tile i has terms from
// round i on, and in each it takes that round's Toeplitz matrices and the rows that tile 0 took i rounds before.
// So a warp loads no more for a group than for one tile.
template <int Bytes, int Splits, int Group>
class Share {
 public:
  // The most rounds in a tile, and the warp's chunks in a round.
  static constexpr int ROUNDS = (Bytes + ROUND_BYTES - 1) / ROUND_BYTES, CHUNKS = 8 / Splits;
  static_assert(8 % Splits == 0 && (Group == 1 || Bytes % (Group * ROUND_BYTES) == 0));

  // The most terms that a product adds to a byte's sum.
  static constexpr int TERMS = 32 * CHUNKS * ROUNDS;
  using Sums = TileSums[Group];
  // The matrices of an operand that never changes, ready in registers.
  using Held = Toeplitz[ROUNDS][CHUNKS];

  DEVICE Share(int group, int split)
      : outwards(Group * group < ROUNDS ? -1 : 1), inner(Group * group + (outwards < 0 ? Group - 1 : 0)),
        rounds(Group == ROUNDS ? ROUNDS : (endOffset(inner, Bytes) - firstOffset(inner, Bytes) + ROUND_BYTES - 1) / ROUND_BYTES),
        offset(firstOffset(inner, Bytes) + 32 * split + (outwards < 0 ? ROUND_BYTES * (rounds - 1) : 0)) {}

  // Returns the place in the product of the group's tile i.
  DEVICE int tile(int i) const { return inner + outwards * i; }

  DEVICE void hold(Held& held, const uint32_t* b) const {
#pragma unroll
    for (int round = 0; round < ROUNDS; round++) load(held[round], b, min(round, rounds - 1));
  }

  // These add a*b to the first `Tiles` tiles.

  template <int Tiles = Group>
  DEVICE void add(Sums& sums, const uint32_t* a, const Held& b) const {
    Rows rows[Tiles];
#pragma unroll
    for (int round = 0; round < ROUNDS; round++) {
      if (round >= Group && round >= rounds) break;
      addRound(sums, rows, a, b[round], round, round);
    }
  }

  template <int Tiles = Group>
  DEVICE void add(Sums& sums, const uint32_t* a, const uint32_t* b) const {
    Rows rows[Tiles];
    auto addGroupOfRounds = [&](int first, int before) {
#pragma unroll
      for (int i = 0; i < Group; i++) {
        Toeplitz matrices[CHUNKS];
        load(matrices, b, first + i);
        addRound(sums, rows, a, matrices, first + i, before + i);
      }
    };
    addGroupOfRounds(0, 0);
#pragma unroll(ROUNDS <= 4 ? ROUNDS : 1)
    for (int first = Group; first < ROUNDS; first += Group) {
      if (first >= rounds) break;
      addGroupOfRounds(first, Group);
    }
  }

 private:
  using Rows = uint32_t[CHUNKS][4];

  const int outwards, inner, rounds, offset;

  // Returns a chunk's offset, in words.
  DEVICE int at(int round, int chunk) const { return offset / 4 + outwards * (ROUND_BYTES / 4) * round + 8 * Splits * chunk; }

  DEVICE void load(Toeplitz (&matrices)[CHUNKS], const uint32_t* b, int round) const {
#pragma unroll
    for (int i = 0; i < CHUNKS; i++) matrices[i].load(b + at(round, i));
  }

  // `rows` is a ring with those of the last rounds. `turn` is known when compiling, and
  // stands for the round: it is the same in the first group of rounds, and later modulo Group.
  template <int Tiles>
  DEVICE void addRound(Sums& sums, Rows (&rows)[Tiles], const uint32_t* a, const Toeplitz (&matrices)[CHUNKS], int round, int turn) const {
    int lane = threadIdx.x % 32;
#pragma unroll
    for (int i = 0; i < CHUNKS; i++) ptx::loadMatrices(rows[turn % Tiles][i], a + (64 * inner + 4 * (lane % 16 + lane / 16)) - at(round, i));
#pragma unroll
    for (int i = 0; i < CHUNKS; i++) {
#pragma unroll
      for (int tile = Tiles - 1; tile >= 0; tile--) {
        if (tile <= turn) sums[tile].add(rows[(turn - tile) % Tiles][i], matrices[i]);
      }
    }
  }
};
