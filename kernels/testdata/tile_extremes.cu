// A tile's arithmetic modulo one prime, for the test that takes it to its bounds. It runs on the emulator only.
#include "../fine/tile/product.cuh"

// Writes what each step makes of a sum, and of residues that are all x. The modulus's constants are all n, and q is q.
extern "C" void steps(uint64_t* out, uint32_t p, uint32_t n, uint32_t x, uint32_t q, uint32_t low, uint32_t high, uint32_t wraps) {
  Prime prime{Field(p)};
  Residue own = {x, x}, constants = {n, n};
  Residue results[] = {
      quotientDigits(prime, product(own, own), constants),
      quotientDigits(prime, square(own), constants),
      remainder(prime, product(own, own), {q, q}, constants),
      remainder(prime, square(own), {q, q}, constants),
      {shortened(prime, {low, high}, wraps)},
  };
  for (Residue result : results) *out++ = result.first, *out++ = result.second;
}
