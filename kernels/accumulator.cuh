// Montgomery multiplication in a residue number system, for any kernel.
// convert.cu brings numbers into the system and back. R is MA, and a product is
//
//   1. in A, u = x*y/2^32. Each byte of u has its own CRT weight, such that
//      q = sum(byte*weight) is -x*y/N mod MA, and at most 892*K*MA;
//   2. in B, r = (x*y + q*N)/MA, with q from the first matrix;
//   3. in A, r again, from the second matrix. Its extra group adds up the weights as
//      30-bit fractions of MB, which tells how often their sum wraps past MB. A's residues
//      are so scaled that adding this count takes the wraps off.
//
// Values stay below (892*K + 1)*N, provided that MA is (892*K + 1)^2 times N.
// No branch or address depends on a value.
//
// A warp has 16 rows, each a value: lane 4r+t has residues t, t+4, ... of rows r and r+8.
// All the warps of a block must do the same number of multiplications.
//
// Build flags: those of extension.cuh, and FOLDED. Folded matrices hold -1/N
// and N, so they serve one modulus. Otherwise these are applied residue by residue.
#pragma once

#include "extension.cuh"

DEVICE int gridWarp() { return (blockIdx.x * blockThreads() + threadIdx.x) / 32; }

// Returns the place in the grid of this lane's row 0 or 1.
DEVICE int gridRow(int row) { return 16 * gridWarp() + 8 * row + int(threadIdx.x % 32 / 4); }

// An Operand gives a lane a value for each of its rows. Its member
//
//   read(to, base, pair)
//
// sets to[i][row] to the lane's residue 2*pair + i in base 0 (A) or 1 (B).
// Stored is the Operand of two values in global memory, each of SLOT words.
class Stored {
 public:
  Stored() = default;
  DEVICE Stored(const uint32_t* row0, const uint32_t* row1) : rows{ownPairs(row0), ownPairs(row1)} {}

  DEVICE void read(uint32_t (*to)[2], int base, int pair) const {
#pragma unroll
    for (int row = 0; row < 2; row++) {
      uint2 v = rows[row][4 * (base * PAIRS + pair)];
      to[0][row] = v.x, to[1][row] = v.y;
    }
  }

  // Starts both values on their way to the L2 cache.
  DEVICE void prefetch() const {
#pragma unroll
    for (int row = 0; row < 2; row++) {
#pragma unroll
      for (int line = 0; line < SLOT; line += 128) ptx::prefetch(rows[row] + min(line + 30 * int(threadIdx.x % 4), SLOT - 8) / 2);
    }
  }

 private:
  const uint2* rows[2];

  static DEVICE const uint2* ownPairs(const uint32_t* value) { return reinterpret_cast<const uint2*>(value) + threadIdx.x % 4; }
};

// A lane's share of two values, which it multiplies side by side. It owns the first SHARED bytes of shared memory.
class Accumulator {
 public:
  Residues a = {}, b = {};

  // `tables` are package rns's. `constants` are the rows' moduli from convert.cu, unless the matrices are folded.
  DEVICE Accumulator(const uint32_t* tables, const uint32_t* constants) : extension(tables), constants(constants) {}

  // Must end the kernel.
  DEVICE void leave() { extension.leave(); }

  template <class Operand>
  DEVICE void set(const Operand& y) {
#pragma unroll
    for (int pair = 0; pair < PAIRS; pair++) y.read(a + 2 * pair, 0, pair), y.read(b + 2 * pair, 1, pair);
  }

  // Writes a row's value, in SLOT words.
  DEVICE void store(int row, uint32_t* value) const {
    uint2* to = reinterpret_cast<uint2*>(value) + threadIdx.x % 4;
#pragma unroll
    for (int pair = 0; pair < PAIRS; pair++) {
      to[4 * pair] = make_uint2(a[2 * pair][row], a[2 * pair + 1][row]);
      to[4 * (PAIRS + pair)] = make_uint2(b[2 * pair][row], b[2 * pair + 1][row]);
    }
  }

  // Multiplies by y/R, or with `square` by itself over R. Each call site has its own copy of the code, which is long.
  template <class Operand>
  DEVICE void multiply(const Operand& y, bool square = false) {
    multiplyInA<0>(y, square);
    extendToB<0>(y, square);
    uint32_t wraps[2];
    extendToA<PARTS>(wraps);
  }

  DEVICE void square() { multiply(Stored(), true); }

 private:
  Extension extension;
  const uint32_t* constants;

  // Gives `Count` of the other operand's residues, from residue `First` on, and the modulus's constants for them.
  template <int First, int Count>
  struct Operands {
    static constexpr int EVEN = Count + Count % 2;
    uint32_t y[EVEN][2], n[EVEN][2];

    template <class Operand>
    DEVICE Operands(const Accumulator& owner, const Residues& x, const Operand& operand, int base, bool square) {
#pragma unroll
      for (int i = 0; i < EVEN; i += 2) {
        int pair = (First + i) / 2;
        if (square) y[i][0] = x[First + i][0], y[i][1] = x[First + i][1], y[i + 1][0] = x[First + i + 1][0], y[i + 1][1] = x[First + i + 1][1];
        else operand.read(y + i, base, pair);
        if constexpr (!FOLDED) {
          uint4 v = reinterpret_cast<const uint4*>(owner.constants)[(size_t(gridWarp()) * 2 * PAIRS + base * PAIRS + pair) * 32 + threadIdx.x % 32];
          n[i][0] = v.x, n[i + 1][0] = v.y, n[i][1] = v.z, n[i + 1][1] = v.w;
        }
      }
    }
  };

  // Step 1. A product is below 4p^2 < 2^32 p, so it reduces to below 2p.
  template <int Index, class Operand>
  DEVICE void multiplyInA(const Operand& y, bool square) {
    using P = Part<Index>;
    Operands<P::FIRST, P::COUNT> with(*this, a, y, 0, square);
#pragma unroll
    for (int i = 0; i < P::COUNT; i++) {
      Prime prime = Extension::prime(0, P::FIRST + i);
#pragma unroll
      for (int row = 0; row < 2; row++) {
        uint32_t& x = a[P::FIRST + i][row];
        x = prime.multiply(x, with.y[i][row]);
        if constexpr (!FOLDED) x = prime.multiply(x, with.n[i][row]);
      }
    }
    if constexpr (Index + 1 < PARTS) multiplyInA<Index + 1>(y, square);
  }

  // Step 2. A joined sum is below 892*K*p < 2^18 p. With p below 2^30 - 2^16, the folded total
  // is below 2^32 p. Otherwise it is below 5p^2 + 2^16 p, which reduces to below 3p.
  template <int Index, class Operand>
  DEVICE void extendToB(const Operand& y, bool square) {
    using P = Part<Index>;
    typename P::Sums sums = {};
    extension.start<P>(sums, a);
    Operands<P::FIRST, P::COUNT> with(*this, b, y, 1, square);
    Extension::await(sums);
#pragma unroll
    for (int i = 0; i < P::COUNT; i++) {
      Prime prime = Extension::prime(1, P::FIRST + i);
#pragma unroll
      for (int row = 0; row < 2; row++) {
        uint32_t& x = b[P::FIRST + i][row];
        uint64_t multiple = join(sums + 8 * i, row);
        if constexpr (!FOLDED) multiple = uint64_t(prime.reduce(multiple)) * with.n[i][row];
        x = prime.reduce(uint64_t(x) * with.y[i][row] + multiple);
        if constexpr (!FOLDED) x = prime.trim(x);
      }
    }
    if constexpr (Index + 1 < PARTS) extendToB<Index + 1>(y, square);
  }

  // Step 3. The fractions add up to wraps + r/MB, less under 892*K/2^30 lost to
  // rounding. Both of those are far below a half, so the nearest integer is right.
  template <int Index>
  DEVICE void extendToA(uint32_t (&wraps)[2]) {
    using P = Part<Index>;
    typename P::Sums sums = {};
    extension.start<P>(sums, b);
    Extension::await(sums);
    if constexpr (Index == PARTS) {
#pragma unroll
      for (int row = 0; row < 2; row++) wraps[row] = (join(sums + 8 * P::COUNT, row) + (1 << 29)) >> 30;
    }
#pragma unroll
    for (int i = 0; i < P::COUNT; i++) {
      Prime prime = Extension::prime(0, P::FIRST + i);
#pragma unroll
      for (int row = 0; row < 2; row++) {
        a[P::FIRST + i][row] = prime.reduce(join(sums + 8 * i, row, wraps[row]));
      }
    }
    if constexpr (Index + 1 < 2 * PARTS) extendToA<Index + 1>(wraps);
  }
};
