// Comparing and choosing words with no branch.
#pragma once

#include "words.cuh"

// Returns 1 if x and y are equal, and otherwise 0. Both are below 2^31.
DEVICE uint32_t equal(uint32_t x, uint32_t y) { return ((x ^ y) - 1) >> 31; }

// Returns x if the condition is 1, and y if it is 0.
DEVICE uint32_t choose(uint32_t condition, uint32_t x, uint32_t y) {
  uint32_t chosen[1] = {y};
  copyIf(condition, chosen, {x});
  return chosen[0];
}
