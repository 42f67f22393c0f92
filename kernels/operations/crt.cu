// The Chinese remainder theorem around RSA's exponentiations, for every size. A thread or a
// block has an item, and words have 64 bits. No branch or address depends on a number.
//
// Build flags: THREADS, BLOCK_WORDS and SHARED.
#include "wide.cuh"

// A LinearMap of package nat, which has the layout and the bounds. Its modulus has n words. An item's input
// is `terms` numbers of termWords words, which lie termSpacing words apart.
struct LinearMap {
  const Word* __restrict__ words;
  int n, terms, termWords;
  size_t termSpacing;

  // The sums of the low and the high words of a column's products.
  struct Column { Wide lows, highs; };

  DEVICE Column column(int j, const Word* __restrict__ input) const {
    const Word* weights = words + 1 + n + size_t(j) * terms * termWords;
    Column sum = {};
    for (int term = 0; term < terms; term++, weights += termWords, input += termSpacing) {
#pragma unroll 8
      for (int i = 0; i < termWords; i++) {
        Wide product = Wide(input[i]) * weights[i];
        sum.lows += Word(product), sum.highs += product >> 64;
      }
    }
    return sum;
  }

  // Sets the n words of `sum` to the image whose columns a function gives. m is the map's modulus, or a copy.
  template <class Columns>
  DEVICE void finish(Word* __restrict__ sum, const Word* __restrict__ m, Columns columns) const {
    Wide top = 0;
    for (int j = 0; j < n; j++) {
      Column column = columns(j);
      sum[j] = top += column.lows;
      top = (top >> 64) + column.highs;
    }

    // Two words of Montgomery reduction leave less than 2m.
#pragma unroll 1
    for (int step = 0; step < 2; step++) {
      Word q = sum[0] * words[0];
      Wide carry = (Wide(q) * m[0] + sum[0]) >> 64;
      for (int j = 1; j < n; j++, carry >>= 64) sum[j - 1] = carry += Wide(q) * m[j] + sum[j];
      sum[n - 1] = top += carry, top >>= 64;
    }

    Wide borrow = 0;
    for (int j = 0; j < n; j++) borrow = (Wide(sum[j]) - m[j] - borrow) >> 127;
    Word excess = maskOf(uint32_t((top - borrow) >> 127) ^ 1);
    borrow = 0;
    for (int j = 0; j < n; j++, borrow >>= 127) sum[j] = borrow = Wide(sum[j]) - (m[j] & excess) - borrow;
  }
};

// Applies a map. An item's input begins inWords after the last one's, and its result is padded to outWords.
extern "C" __global__ void __launch_bounds__(THREADS)
    combine(Word* __restrict__ out, const Word* __restrict__ in, const Word* __restrict__ words, int count, int n, int outWords, int inWords,
            int terms, int termWords, size_t termSpacing) {
  if (item() >= count) return;
  LinearMap map = {words, n, terms, termWords, termSpacing};
  Word* sum = out + size_t(item()) * outWords;
  map.finish(sum, words + 1, [&](int j) { return map.column(j, in + size_t(item()) * inWords); });
  for (int j = n; j < outWords; j++) sum[j] = 0;
}

// The same with a block for each item and a thread for each column, which is quicker for a few. n is at most BLOCK_WORDS.
extern "C" __global__ void __launch_bounds__(THREADS)
    combineInBlock(Word* __restrict__ out, const Word* __restrict__ in, const Word* __restrict__ words, int, int n, int outWords, int inWords,
                   int terms, int termWords, size_t termSpacing) {
  struct Workspace {
    LinearMap::Column columns[BLOCK_WORDS];
    Word sum[BLOCK_WORDS], m[BLOCK_WORDS];
  };
  static_assert(sizeof(Workspace) == SHARED);
  Workspace& shared = *reinterpret_cast<Workspace*>(ptx::sharedMemory());
  LinearMap map = {words, n, terms, termWords, termSpacing};
  int own = threadIdx.x;
  for (int j = own; j < n; j += THREADS) {
    shared.m[j] = words[1 + j];
    shared.columns[j] = map.column(j, in + size_t(blockIdx.x) * inWords);
  }
  __syncthreads();
  if (own == 0) map.finish(shared.sum, shared.m, [&](int j) { return shared.columns[j]; });
  __syncthreads();
  for (int j = own; j < outWords; j += THREADS) out[size_t(blockIdx.x) * outWords + j] = j < n ? shared.sum[j] : 0;
}

// Gives each of a factor's `count` items a copy of its exponent and its modulus, with a block for each copy.
extern "C" __global__ void __launch_bounds__(THREADS)
    repeat(Word* __restrict__ exponents, Word* __restrict__ moduli, const Word* __restrict__ keyExponents, const Word* __restrict__ keyModuli,
           int exponentWords, int modulusWords, int count) {
  size_t copy = blockIdx.x, factor = blockIdx.x / count;
  for (int i = threadIdx.x; i < exponentWords; i += THREADS) exponents[copy * exponentWords + i] = keyExponents[factor * exponentWords + i];
  for (int i = threadIdx.x; i < modulusWords; i += THREADS) moduli[copy * modulusWords + i] = keyModuli[factor * modulusWords + i];
}

// Replaces each power by the root that it was made from, if it is the wanted one,
// and otherwise by all ones, which no root can be.
extern "C" __global__ void __launch_bounds__(THREADS)
    confirm(Word* __restrict__ powers, const Word* __restrict__ wanted, const Word* __restrict__ roots, int count, int words) {
  if (item() >= count) return;
  size_t first = size_t(item()) * words;
  Word difference = 0;
#pragma unroll 16
  for (int i = 0; i < words; i++) difference |= powers[first + i] ^ wanted[first + i];
  Word wrong = maskOf((difference | -difference) >> 63);
#pragma unroll 16
  for (int i = 0; i < words; i++) powers[first + i] = roots[first + i] | wrong;
}
