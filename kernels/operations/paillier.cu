// The end of Paillier's decryption, around crt.cu's recombination, for every size.
// No branch or address depends on a number.
//
// Build flag: THREADS.
#include "wide.cuh"

// Applies a Quotient of package nat, which has the layout and the proof. p has n words.
// The low n words of each u become L(u) = (u - 1)/p, and the next n are zero if that is exact.
// The numbers lie `stride` words apart.
extern "C" __global__ void __launch_bounds__(THREADS)
    divide(Word* __restrict__ numbers, const Word* __restrict__ quotient, int count, int n, int stride) {
  if (item() >= count) return;
  const Word* p = quotient + 1;
  Word* u = numbers + size_t(item()) * stride;
  // 1 - u is ~u + 2.
  Wide sum = 2;
  for (int j = 0; j < 2 * n; j++, sum >>= 64) u[j] = sum += ~u[j];

  Wide overflow = 0;
  for (int i = 0; i < n; i++) {
    Word digit = u[i] * quotient[0];
    Wide carry = 0;
    for (int j = 0; j < n; j++, carry >>= 64) u[i + j] = carry += Wide(digit) * p[j] + u[i + j];
    u[i + n] = overflow += carry + u[i + n];
    overflow >>= 64;
    u[i] = digit;
  }
}

// Replaces a plaintext by all ones, which none can be, unless both of its divisions were exact.
// `divided` has the numbers of the first prime, and then those of the second.
extern "C" __global__ void __launch_bounds__(THREADS)
    withhold(Word* __restrict__ plaintexts, const Word* __restrict__ divided, int count, int n, int stride, int words) {
  if (item() >= count) return;
  Word rest = 0;
  for (int prime = 0; prime < 2; prime++) {
    const Word* u = divided + (size_t(prime) * count + item()) * stride;
    for (int j = n; j < 2 * n; j++) rest |= u[j];
  }
  Word inexact = maskOf((rest | -rest) >> 63);
  for (int j = 0; j < words; j++) plaintexts[size_t(item()) * words + j] |= inexact;
}
