// Which residues of a tile a thread works on, and where they lie in memory.
//
// Each base has WARPS warps, and a warp has SLOTS slots: a share of the base's primes, and last the count of wraps.
// Lane 4g+t has slot g of each set of eight, in values 2t and 2t + 1. The last set may have only four slots.
//
// Build flags: those of product.cuh, WARPS and SLOTS.
#pragma once

#include "product.cuh"

constexpr int THREADS = 2 * 32 * WARPS, PER_WARP = (K + WARPS - 1) / WARPS, SETS = (SLOTS + 7) / 8;
static_assert(SLOTS % 4 == 0 && PER_WARP < SLOTS && 2 * K <= THREADS);

struct Residues {
  Residue sets[SETS];
};

struct Seat {
  static DEVICE int lane() { return threadIdx.x % 32; }
  static DEVICE Base base() { return Base(threadIdx.x / 32 / WARPS); }
  static DEVICE int firstValue() { return 2 * (lane() % 4); }

  // A short set's slots come twice, and the lower lanes own them.
  static DEVICE bool isShort(int set) { return 8 * set + 4 == SLOTS; }
  static DEVICE int slot(int set) { return 8 * set + lane() / 4 % (isShort(set) ? 4 : 8); }

  // Returns the index of the lane's prime in its base, if it owns one.
  static DEVICE int place(int set) { return threadIdx.x / 32 % WARPS * PER_WARP + 8 * set + lane() / 4; }
  static DEVICE bool owns(int set) { return 8 * set + lane() / 4 < PER_WARP && place(set) < K; }

  // Returns the index of its slot's prime. A slot that has none works with another, to no purpose.
  static DEVICE int index(int set) { return min(int(threadIdx.x / 32 % WARPS) * PER_WARP + slot(set), K - 1); }
};

// Residues in shared memory that only their own thread sees.
struct OwnResidues {
  Residue sets[SETS][THREADS];

  DEVICE Residue& operator[](int set) { return sets[set][threadIdx.x]; }

  DEVICE Residues load() {
    Residues x;
#pragma unroll
    for (int set = 0; set < SETS; set++) x.sets[set] = (*this)[set];
    return x;
  }
};

// A chunk is four primes, which is half a step of mma.
constexpr int CHUNKS = (K + 3) / 4;

// A tile's words for each prime of a base, as the other base reads them. Those past K may be anything.
struct alignas(16) Digits {
  static constexpr int LENGTH = 4 * (CHUNKS | 1);  // which keeps the values in different banks
  uint32_t values[TILE_VALUES][LENGTH];
  uint32_t overrun[12];  // ldmatrix takes four chunks, wanted or not
};

// A lane's way to any Digits. It keeps its offsets in registers, where ptxas would work them out in every round.
class DigitsView {
 public:
  DEVICE Residues load(const Digits& digits) const {
    const uint32_t* words = digits.values[0] + own;
    Residues x = {};
#pragma unroll
    for (int set = 0; set < SETS; set++) {
      if (owns(set)) x.sets[set] = {words[8 * set], words[Digits::LENGTH + 8 * set]};
    }
    return x;
  }

  DEVICE void store(Digits& digits, int set, Residue x) const {
    uint32_t* words = digits.values[0] + own;
    x = {ptx::opaque(x.first), ptx::opaque(x.second)};  // or the compiler branches around their computation
    if (owns(set)) words[8 * set] = x.first;
    if (owns(set)) words[Digits::LENGTH + 8 * set] = x.second;
  }

  // Loads mma's operands for four chunks.
  DEVICE void loadChunks(uint32_t (&to)[4], const Digits& digits, int first) const { ptx::loadMatrices(to, digits.values[0] + row + 4 * first); }

 private:
  const uint32_t own = ptx::inRegister(Seat::firstValue() * Digits::LENGTH + Seat::place(0));
  const uint32_t row = ptx::inRegister(Seat::lane() % 8 * Digits::LENGTH + Seat::lane() / 8 * 4);

  // Where every lane of a set has a word to itself, even one past K, there is no need to ask.
  static DEVICE bool owns(int set) {
    return (8 * set + 8 <= PER_WARP && (WARPS - 1) * PER_WARP + 8 * set + 8 <= Digits::LENGTH) || Seat::owns(set);
  }
};
