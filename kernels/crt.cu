// The Chinese remainder theorem around RSA's exponentiations, for every size. A thread
// has an item, and words have 64 bits. No branch or address depends on a number.
//
// Build flag: THREADS.
#include "wide.cuh"

// Applies a LinearMap of package nat, which has the layout and the bounds. Its modulus has n
// words, and a result is padded to outWords. The input is `terms` numbers of termWords words,
// which lie termSpacing words apart; the next item's begins inWords further on.
extern "C" __global__ void __launch_bounds__(THREADS)
    combine(Word* __restrict__ out, const Word* __restrict__ in, const Word* __restrict__ map, int count, int n, int outWords, int inWords,
            int terms, int termWords, size_t termSpacing) {
  if (item() >= count) return;
  const Word *m = map + 1, *weights = m + n;
  Word* sum = out + size_t(item()) * outWords;
  Wide top = 0;
  for (int j = 0; j < n; j++) {
    Wide lows = top, highs = 0;
    for (int term = 0; term < terms; term++, weights += termWords) {
      const Word* x = in + term * termSpacing + size_t(item()) * inWords;
#pragma unroll 8
      for (int i = 0; i < termWords; i++) {
        Wide product = Wide(x[i]) * weights[i];
        lows += Word(product), highs += product >> 64;
      }
    }
    sum[j] = lows, top = (lows >> 64) + highs;
  }

  // Two words of Montgomery reduction leave less than 2m.
#pragma unroll 1
  for (int step = 0; step < 2; step++) {
    Word q = sum[0] * map[0];
    Wide carry = (Wide(q) * m[0] + sum[0]) >> 64;
    for (int j = 1; j < n; j++, carry >>= 64) sum[j - 1] = carry += Wide(q) * m[j] + sum[j];
    sum[n - 1] = top += carry, top >>= 64;
  }

  Wide borrow = 0;
  for (int j = 0; j < n; j++) borrow = (Wide(sum[j]) - m[j] - borrow) >> 127;
  Word excess = maskOf(uint32_t((top - borrow) >> 127) ^ 1);
  borrow = 0;
  for (int j = 0; j < n; j++, borrow >>= 127) sum[j] = borrow = Wide(sum[j]) - (m[j] & excess) - borrow;
  for (int j = n; j < outWords; j++) sum[j] = 0;
}

// Replaces each power by the root that it was made from, if it is the wanted one,
// and otherwise by all ones, which no root can be.
extern "C" __global__ void __launch_bounds__(THREADS)
    confirm(Word* __restrict__ powers, const Word* __restrict__ wanted, const Word* __restrict__ roots, int count, int words) {
  if (item() >= count) return;
  size_t first = size_t(item()) * words;
  Word difference = 0;
  for (int i = 0; i < words; i++) difference |= powers[first + i] ^ wanted[first + i];
  Word wrong = maskOf((difference | -difference) >> 63);
  for (int i = 0; i < words; i++) powers[first + i] = roots[first + i] | wrong;
}
