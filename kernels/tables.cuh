// Where a kernel that multiplies residues finds what package rns and convert.cu have made for it.
//
// A group is the 16 columns of a matrix that make four residues: a column for each byte of a
// weight. The first matrix has G groups, and the second G + 1.
//
// Build flags: PRIMES.
#pragma once

#include "rns.cuh"
#include "schedule.cuh"

constexpr int K = PRIMES, G = K / 4, PAIRS = pairsOf(K);
constexpr int SLOT = 16 * PAIRS;  // words in a value
constexpr int TILE_BYTES = 256 * PAIRS, GROUP_BYTES = 2 * TILE_BYTES;
constexpr int PRIME_BYTES = 2 * K * sizeof(Prime), MATRIX_BYTES = (2 * G + 1) * GROUP_BYTES;
static_assert(K % 4 == 0);

// convert.cu leaves R in entry 0, and R^2 parked.
struct ConvertedSeed {
  static constexpr int SQUARINGS = 0;

  template <class Multiplier>
  static DEVICE void sow(Multiplier& multiplier, const Batch& batch) { multiplier.set({Factor::ENTRY, batch.parked()}); }
};

// convert.cu leaves x in entry 1 and a second factor in entry 0. The residues of 1 follow the matrices.
DEVICE const uint32_t* findConverted(const Task<SLOT>& task, Factor factor) {
  if (factor.kind == Factor::X || factor.kind == Factor::Y) factor = {Factor::ENTRY, factor.kind == Factor::X};
  return factor.kind == Factor::ONE ? task.batch.constants + (PRIME_BYTES + MATRIX_BYTES) / 4 : task.find(factor);
}
