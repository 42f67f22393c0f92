// The arithmetic of narrow residues modulo one prime, for the test that takes it to its bounds. It runs on the emulator only.
#include "../tensor/narrow/product.cuh"

// Writes what each step makes of a prime's three columns, and of residues that are all x. The root's constant is n.
extern "C" void steps(uint64_t* out, uint32_t p, uint32_t inverse, uint32_t n, uint32_t x, uint32_t wraps, uint32_t low, uint32_t middle, uint32_t high) {
  NarrowPrime prime{-p, inverse, SQUARE ? n : inverse - (133 << 23)};
  Columns sum = {low, middle, high};
  Residue own = {x, x}, kept = waiting(prime, product(prime, own, own));
  Residue results[] = {
      quotientDigits(prime, product(prime, own, own)),
      quotientDigits(prime, square(prime, own)),
      kept,
      remainder(prime, {kept.first + low, kept.second + low}, sum, sum),
      remainder(prime, square(prime, own, {low, low}), sum, sum),
      {extended(prime, sum, wraps)},
  };
  for (Residue result : results) *out++ = result.first, *out++ = result.second;
}
