// Tensor's scalar arithmetic by itself, for the test that takes it to its bounds. It runs on the emulator only.
#include "../extension.cuh"

// Writes the join of a group's four column sums with the largest addend, and the reduction of that plus x*y.
extern "C" void joinAndReduce(uint64_t* out, uint32_t column, uint32_t topColumn, uint32_t p, uint32_t negInv, uint32_t x, uint32_t y) {
  uint32_t group[8] = {column, column, 0, 0, column, topColumn, 0, 0};
  out[0] = join(group, 0, 892 * K);
  out[1] = Prime{p, negInv}.reduce(out[0] + uint64_t(x) * y);
}
