// Tensor's arithmetic modulo one prime, for the test that takes it to its bounds. It runs on the emulator only.
#include "../tensor/product.cuh"

// Writes what each step makes of a group's four columns, and of residues that are all x. The modulus's constants are all n.
extern "C" void steps(uint64_t* out, uint32_t p, uint32_t negInv, uint32_t n, uint32_t x, uint32_t wraps,
                      uint32_t column0, uint32_t column1, uint32_t column2, uint32_t column3) {
  Prime prime{p, negInv, {n}};
  uint32_t group[8] = {column0, column1, column0, column1, column2, column3, column2, column3};
  Residue own = {x, x}, constant = {n, n};
  Wide whole = product(own, own), squared = rowByRow(own, squarer(own)), restored = rowByRow(reduced(prime, whole), restorer(prime));
  Residue results[] = {
      quotientDigits(prime, whole, constant),
      quotientDigits(prime, squared, constant),
      remainder(prime, restored, join(group), constant),
      remainder(prime, squared, join(group), constant),
      extended(prime, group, {wraps, wraps}),
  };
  for (Residue result : results) *out++ = result.first, *out++ = result.second;
}
