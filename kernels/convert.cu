// Conversion between numbers and the residues of tensor.cu, for every size.
// Numbers have `w` words, a base has `k` primes, and MA has at most k words. Both are multiples of 4, and k > w.
// A task's table has `slots` values, of which the last is the parked one.
// Only `prepare` has a branch or an address that depends on a number or a prime.
//
// Build flags: THREADS, and MAX_K.
#include "remainder.cuh"
#include "rns.cuh"

// What package rns puts after the matrices and the residues of 1.
struct Radix {
  const uint32_t* words;
  int k;

  DEVICE const uint32_t* product() const { return words; }                     // MA
  DEVICE const uint32_t* square() const { return words + k; }                  // MA^2, in 2k words
  DEVICE const uint32_t* inverses() const { return words + 3 * k; }            // -2^64 MB p/MA mod p
  DEVICE const uint32_t* cofactors(int i) const { return words + (4 + i) * k; }  // word i of each MA/p
};

static DEVICE int thread() { return blockIdx.x * THREADS + threadIdx.x; }

// A thread for each modulus writes MA mod N and MA^2 mod N, one after the other.
// It takes variable time. For a batch's one modulus the host brings these.
extern "C" __global__ void __launch_bounds__(THREADS)
    prepare(uint32_t* powers, const uint32_t* m, const uint32_t* radixWords, int moduli, int w, int k) {
  size_t index = thread();
  if (thread() >= moduli) return;
  Radix radix{radixWords, k};
  Divisor<MAX_K> n(m + index * w, w);
  uint32_t u[2 * MAX_K + 2];
#pragma unroll 1
  for (int power = 1; power <= 2; power++) {
    const uint32_t* from = power == 1 ? radix.product() : radix.square();
    for (int i = 0; i < power * k; i++) u[i] = from[i];
    n.reduce(u, power * k);
    for (int i = 0; i < w; i++) powers[(2 * index + power - 1) * w + i] = u[i];
  }
}

// Returns x/2^(32w) mod p, below p + 2.
static DEVICE uint32_t fold(const Prime& prime, const uint32_t* x, int w) {
  uint32_t sum = 0;
  for (int i = 0; i < w; i += 4) {
    uint32_t words[4];
    loadWords(words, x + i);
#pragma unroll
    for (uint32_t word : words) sum = prime.reduce(uint64_t(sum) + word);
  }
  return sum;
}

// Returns the constant that a modulus has for a prime: -2^32/N in A, or 0 if there is
// none, and N in B.
static DEVICE uint32_t modulusConstant(const Prime& prime, int base, const uint32_t* n, int w) {
  uint32_t residue = prime.trim(prime.multiply(fold(prime, n, w), prime.unit));
  if (base == 1) return residue;
  // In Montgomery form `residue` stands for N/2^32, and its power p - 2 for 2^32/N.
  uint32_t power[1] = {residue};
  for (int bit = 28; bit >= 0; bit--) {
    power[0] = prime.multiply(power[0], power[0]);
    copyIf((prime.p - 2) >> bit & 1, power, {prime.multiply(power[0], residue)});
  }
  return prime.trim(prime.p - prime.trim(prime.reduce(power[0])));
}

// A thread for each prime and each run of `run` tasks fills their tables for step 0.
// y is null for ModExp, and `constants` for folded matrices.
extern "C" __global__ void __launch_bounds__(THREADS)
    encode(uint32_t* table, uint32_t* constants, const uint32_t* x, const uint32_t* y, const uint32_t* m, const uint32_t* powers,
           const Prime* primes, int count, int xStride, int yStride, int mStride, int slots, int run, int w, int k) {
  int which = thread() % (2 * k), base = which / k, i = which % k, pairs = pairsOf(k), first = thread() / (2 * k) * run;
  Prime prime = primes[which];
  auto residue = [&](const uint32_t* number) { return prime.multiply(fold(prime, number, w), prime.scale); };
  uint32_t r = 0, rr = 0, constant = 0;
  for (int task = first; task < min(first + run, count); task++) {
    if (task == first || mStride) {
      const uint32_t* own = powers + 2 * size_t(task) * mStride;
      r = residue(own), rr = residue(own + w);
      if (constants) constant = modulusConstant(prime, base, m + size_t(task) * mStride, w);
    }
    uint32_t* entry = table + size_t(task) * slots * 16 * pairs + residueWord(base, i, pairs);
    entry[0] = y ? residue(y + size_t(task) * yStride) : r;
    entry[16 * pairs] = residue(x + size_t(task) * xStride);
    entry[16 * pairs * (slots - 1)] = rr;
    if (constants) constants[constantWord(task, base, i, pairs)] = constant;
  }
}

// Brings u, which is below 2^17 n, below n. Both have `length` words, a multiple of 4, and a sign bit to spare.
// The pass for a bit leaves u within 2^bit n of zero, and the last adds n if u is negative.
static DEVICE void shorten(uint32_t* u, const uint32_t* n, int length) {
  uint32_t words[4] = {}, of[4];
#pragma unroll 1
  for (int bit = 16; bit >= -1; bit--) {
    uint32_t negative = ptx::opaque(-(words[3] >> 31)), flip = ~negative, keep = bit < 0 ? negative : ~0u, below = 0;
    uint64_t sum = flip & keep & 1;
#pragma unroll 2
    for (int at = 0; at < length; at += 4) {
      loadWords(words, u + at), loadWords(of, n + at);
#pragma unroll
      for (int i = 0; i < 4; i++, sum >>= 32) {
        sum += uint64_t(words[i]) + ((__funnelshift_l(below, of[i], max(bit, 0)) ^ flip) & keep);
        below = of[i], words[i] = sum;
      }
      storeWords(u + at, words);
    }
  }
}

// Sets u to the low `length` words, a multiple of 4, of the sum of digit*MA/p less `wraps` times MA.
// A column of products is below 2^71.
static DEVICE void combine(uint32_t* u, int length, const uint32_t* digits, const Radix& radix, uint32_t wraps) {
  uint64_t carry = 0, borrow = 0;
#pragma unroll 1
  for (int at = 0; at < length; at += 4) {
    uint32_t low[4] = {}, high[4] = {}, top[4] = {}, some[4], words[4];
#pragma unroll 2
    for (int first = 0; first < radix.k; first += 4) {
      loadWords(some, digits + first);
#pragma unroll
      for (int column = 0; column < 4; column++) {
        loadWords(words, radix.cofactors(at + column) + first);
#pragma unroll
        for (int i = 0; i < 4; i++) {
          ptx::Chain chain;
          chain.multiplyAdd(low[column], high[column], some[i], words[i]);
          top[column] = chain.end(top[column]);
        }
      }
    }
    loadWords(words, radix.product() + at);
#pragma unroll
    for (int column = 0; column < 4; column++) {
      carry += low[column], borrow += uint64_t(wraps) * words[column];
      uint64_t difference = uint64_t(uint32_t(carry)) - uint32_t(borrow);
      words[column] = difference;
      carry = (carry >> 32) + (uint64_t(top[column]) << 32 | high[column]), borrow = (borrow >> 32) + (difference >> 63);
    }
    storeWords(u + at, words);
  }
}

// A thread for each task turns its parked value into a number below N, by the CRT in A.
// If a prime of A divides N there is no result, and it writes all ones, which no result can be.
extern "C" __global__ void __launch_bounds__(THREADS)
    decode(uint32_t* out, const uint32_t* table, const uint32_t* constants, const uint32_t* m, const Prime* primes,
           const uint32_t* radixWords, int count, int mStride, int slots, int w, int k) {
  int task = thread(), pairs = pairsOf(k);
  if (task >= count) return;
  Radix radix{radixWords, k};
  const uint32_t* value = table + (size_t(task) * slots + slots - 1) * 16 * pairs;
  alignas(16) uint32_t digits[MAX_K], u[MAX_K];
  uint32_t least = 1, words[4];
  uint64_t total = 1 << 29;
#pragma unroll 2
  for (int first = 0; first < k; first += 4) {
#pragma unroll
    for (int i = first; i < first + 4; i++) {
      total += words[i - first] = primes[i].multiply(value[residueWord(0, i, pairs)], radix.inverses()[i]);
      if (constants) least = min(least, constants[constantWord(task, 0, i, pairs)]);
    }
    storeWords(digits + first, words);
  }
  // The sum of digit*MA/p is the value, which w + 1 words hold, and a multiple of MA. A digit is below
  // 1.5p and 2^30 - p below 2^20, so the sum of digit/2^30 is within a quarter of that multiple.
  combine(u, w + 4, digits, radix, total >> 30);

  uint32_t* n = digits;
#pragma unroll 4
  for (int at = 0; at < w; at += 4) loadWords(words, m + size_t(task) * mStride + at), storeWords(n + at, words);
  storeWords<4>(n + w, {});
  shorten(u, n, w + 4);
#pragma unroll 4
  for (int at = 0; at < w; at += 4) {
    loadWords(words, u + at);
#pragma unroll
    for (uint32_t& word : words) word |= least - 1;
    storeWords(out + size_t(task) * w + at, words);
  }
  // The arrays lie in memory that the host cannot wipe.
  for (int i = 0; i < k; i++) static_cast<volatile uint32_t*>(digits)[i] = 0, static_cast<volatile uint32_t*>(u)[i] = 0;
}
