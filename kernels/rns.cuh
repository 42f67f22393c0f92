// The residue number system of the Tensor strategy. package rns derives it and
// builds its tables; this is how the kernels see them.
//
// Bases A and B have K primes each, just below 2^30, with products MA and MB.
// A value x is kept as -x/MB mod p in A and as x*2^32/MA mod p in B. A residue may be
// anything below 2p, so it is below 2^31 and its four bytes add up to at most 892.
#pragma once

#include "words.cuh"

constexpr int BYTE_SUM = 892;

// A sum of weights, one for each byte of a base's residues, is below BYTE_SUM*K times their bound.
// The kernels' proofs take that factor to be below 2^18.
constexpr int MAX_PRIMES = 292;
static_assert(BYTE_SUM * MAX_PRIMES + 2 < 1 << 18);

struct alignas(16) Prime {
  uint32_t p, negInv;  // negInv is -1/p mod 2^32
  union {
    uint32_t unit;      // 2^(32W + 32) mod p, for numbers of W words
    uint32_t overRoot;  // for a modulus N^2 instead: -2^32/N mod p in A, and 2^32/N in B
  };
  uint32_t scale;      // turns x/2^(32W), times this over 2^32, into x's residue

  // Returns v/2^32 mod p, below v/2^32 + p. No branch or address depends on v.
  DEVICE uint32_t reduce(uint64_t v) const { return (v + uint64_t(uint32_t(v) * negInv) * p) >> 32; }
  DEVICE uint32_t multiply(uint32_t x, uint32_t y) const { return reduce(uint64_t(x) * y); }

  // Returns x - p, or x if that is below p.
  DEVICE uint32_t trim(uint32_t x) const { return min(x, x - p); }
};

// Four lanes share a task, and lane t has residues t, t+4, ... of each base. It
// reads them in pairs, so a base takes up a whole number of pairs of groups of four.
__host__ __device__ constexpr int pairsOf(int k) { return (k + 7) / 8; }

// Returns where a value's residue i of base 0 (A) or 1 (B) lies, among its 16*pairs words.
// A lane's pair in A and its pair in B make one load.
DEVICE int residueWord(int base, int i) { return 16 * (i / 8) + 4 * (i % 4) + 2 * base + i / 4 % 2; }

// A modulus per task brings a constant per residue: -2^32/N in A, and N in B. Every
// multiplication reads them, so those of a warp's 16 tasks lie in the order of its loads.
DEVICE size_t constantWord(int task, int base, int i, int pairs) {
  int lane = 4 * (task % 8) + i % 4;
  return ((size_t(task / 16) * 2 * pairs + base * pairs + i / 8) * 32 + lane) * 4 + task / 8 % 2 * 2 + i / 4 % 2;
}
