// Which residue of an item a thread works on.
//
// A warp has 16 entries of an extension, for two values: lane 4g+t has entry 2g + t%2 of value t/2.
// Entry 0 adds the digits up, and the other 15 belong to primes.
//
// Build flags: those of field.cuh; CLUSTER: the blocks that share an item; and SPLIT: whether each base has warps of its own.
#pragma once

#include "../field.cuh"

// WARPS is how many a block has for a base.
constexpr int PER_WARP = 15, WARPS = (K + PER_WARP * CLUSTER - 1) / (PER_WARP * CLUSTER), THREADS = 32 * WARPS * (1 + SPLIT);
static_assert(SPLIT || CLUSTER == 1);

// A chunk has places for 16 digits. In a cluster it is one warp's entries, so it starts with a place that no prime has.
constexpr int CHUNK_PRIMES = CLUSTER > 1 ? PER_WARP : 16, FIRST_PLACE = 16 - CHUNK_PRIMES;
constexpr int CHUNKS = CLUSTER > 1 ? CLUSTER * WARPS : (K + 15) / 16;

// The digits of both values, as mma's columns: one for each byte. The places that no prime has must be zero.
struct alignas(16) Digits {
  static constexpr int LENGTH = 16 * (CHUNKS | 1);  // which keeps the columns in different banks
  uint8_t columns[8][LENGTH];
  uint8_t overrun[48];  // ldmatrix takes four chunks, wanted or not
};

// An instance keeps what every extension needs in registers.
struct Seat {
  static DEVICE int lane() { return threadIdx.x % 32; }
  static DEVICE int half() { return lane() % 2; }
  static DEVICE int value() { return lane() / 2 % 2; }
  static DEVICE int entry() { return lane() / 4 * 2 + half(); }

  // Returns the warp's place among all those of its base.
  static DEVICE int warp() { return blockIdx.x % CLUSTER * WARPS + threadIdx.x / 32 % WARPS; }

  // A lane that owns no prime works with the last, to no purpose.
  static DEVICE bool owner() { return entry() > 0 && warp() * PER_WARP + entry() <= K; }
  static DEVICE int index() { return owner() ? warp() * PER_WARP + entry() - 1 : K - 1; }

  // Where among a block's Digits the lane's own is, and its row for ldmatrix.
  const uint32_t place = ptx::inRegister(4 * value() * Digits::LENGTH + index());
  const uint32_t row = ptx::inRegister(lane() % 8 * Digits::LENGTH + lane() / 8 * 16);
  // What the half of a sum that the lane keeps is worth, and the half that it takes from its neighbour.
  const uint32_t kept = ptx::inRegister(1 << 16 * half());
  const uint32_t taken = ptx::inRegister(1 << 16 * (1 - half()));
  // The lane with the upper half of this value's entry 0, and that with this entry of value 0.
  const uint32_t topsLane = ptx::inRegister(2 * value() + 1);
  const uint32_t twinLane = ptx::inRegister(lane() & ~2);
};
