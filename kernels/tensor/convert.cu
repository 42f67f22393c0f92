// Conversion between numbers and the residues of accumulator.cuh, for every size.
// Numbers have `w` words, a base has `k` primes, and MA has at most k words. Both are multiples of 4.
// An item's table has `slots` entries, of which the last is the parked one. An entry has `rows` values: two for a square modulus.
// No branch or address depends on a number or a prime.
//
// Build flags: THREADS, SHARED, and RESIDUE_BYTES: 4, or 3 for narrow/accumulator.cuh.
#include "columns.cuh"
#include "rns.cuh"

// What package rns puts after the matrices and the residues of 1.
struct Radix {
  const uint32_t* words;
  int k;

  DEVICE const uint32_t* inverses() const { return words; }                      // -2^32 MB p/MA mod p
  DEVICE const uint32_t* reciprocals() const { return words + k; }               // 2^46/p
  DEVICE const uint32_t* cofactors(int i) const { return words + (2 + i) * k; }  // MA/p for prime i, and -MA for i = k
};

static DEVICE int thread() { return blockIdx.x * THREADS + threadIdx.x; }

static DEVICE int valueWords(int k) { return 16 * pairsOf(k * RESIDUE_BYTES / 4); }

// Returns where a byte of a narrow residue lies in a value. A lane's residues run on from word to word.
static DEVICE int narrowByte(int base, int i, int byte) {
  int at = i / 4 * RESIDUE_BYTES + byte;
  return 4 * residueWord(base, at / 4 * 4 + i % 4) + at % 4;
}

static DEVICE void putResidue(uint32_t* value, int base, int i, uint32_t residue) {
  if (RESIDUE_BYTES == 4) value[residueWord(base, i)] = residue;
  else for (int byte = 0; byte < RESIDUE_BYTES; byte++) reinterpret_cast<uint8_t*>(value)[narrowByte(base, i, byte)] = residue >> 8 * byte;
}

static DEVICE uint32_t residueInA(const uint32_t* value, int i) {
  if (RESIDUE_BYTES == 4) return value[residueWord(0, i)];
  uint32_t residue = 0;
  for (int byte = 0; byte < RESIDUE_BYTES; byte++) residue |= reinterpret_cast<const uint8_t*>(value)[narrowByte(0, i, byte)] << 8 * byte;
  return residue;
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

// A thread for each prime and each run of `run` items fills their tables for step 0.
// y is null for ModExp, and `constants` for folded matrices.
extern "C" __global__ void __launch_bounds__(THREADS)
    encode(uint32_t* table, uint32_t* constants, const uint32_t* x, const uint32_t* y, const uint32_t* m, const uint32_t* powers,
           const Prime* primes, int count, int xStride, int yStride, int mStride, int slots, int rows, int run, int w, int k) {
  int which = thread() % (2 * k), base = which / k, i = which % k, pairs = pairsOf(k), first = thread() / (2 * k) * run;
  int stride = rows * valueWords(k);
  Prime prime = primes[which];
  auto residue = [&](const uint32_t* number) { return prime.multiply(fold(prime, number, w), prime.scale); };
  uint32_t r = 0, rr = 0, constant = 0;
  for (int item = first; item < min(first + run, count); item++) {
    if (item == first || mStride) {
      const uint32_t* own = powers + 2 * size_t(item) * mStride;
      r = residue(own), rr = residue(own + w);
      if (constants) constant = modulusConstant(prime, base, m + size_t(item) * mStride, w);
    }
    uint32_t* entry = table + size_t(item) * slots * stride;
    putResidue(entry, base, i, y ? residue(y + size_t(item) * yStride) : r);
    putResidue(entry + stride, base, i, residue(x + size_t(item) * xStride));
    putResidue(entry + stride * (slots - 1), base, i, rr);
    if (constants) constants[constantWord(item, base, i, pairs)] = constant;
  }
}

// A thread for each number and prime writes the numbers' values, `slots` values apart.
extern "C" __global__ void __launch_bounds__(THREADS)
    encodeValues(uint32_t* values, const uint32_t* x, const Prime* primes, int count, int slots, int w, int k) {
  int which = thread() % (2 * k), number = thread() / (2 * k);
  if (number >= count) return;
  Prime prime = primes[which];
  uint32_t residue = prime.multiply(fold(prime, x + size_t(number) * w, w), prime.scale);
  putResidue(values + size_t(number) * slots * valueWords(k), which / k, which % k, residue);
}

// A warp's room in shared memory. A number has fewer words than the largest base has primes.
struct Workspace {
  uint32_t digits[MAX_PRIMES + 4], number[MAX_PRIMES], second[MAX_PRIMES];
};
static_assert(SHARED == THREADS / 32 * sizeof(Workspace));

// Adds a value to the first `length` words of u, by the CRT in A. The sum of digit*MA/p is the value plus a multiple of MA.
// The sum of digit/p is that multiple plus value/MA, and each term below loses less than 2^-13 of it.
static DEVICE void addValue(uint32_t* u, int length, const uint32_t* value, const Prime* primes, const Radix& radix, uint32_t* digits) {
  static_assert(MAX_PRIMES < 1 << 12);
  uint32_t total = 0;  // in units of 2^-14
  for (int i = lane(); i < radix.k; i += 32) {
    digits[i] = primes[i].multiply(residueInA(value, i), radix.inverses()[i]);
    total += __umulhi(digits[i], radix.reciprocals()[i]);
  }
#pragma unroll
  for (int flip = 16; flip > 0; flip /= 2) total += __shfl_xor_sync(ALL_LANES, total, flip);
  if (lane() == 0) digits[radix.k] = (total + (1 << 13)) >> 14;
  addMultiples(u, length, digits, radix.k + 1, [&](int i, int word) { return radix.cofactors(i)[word]; });
}

// A warp for each item turns its parked value into a number below the modulus M. `root` is null, or N for M = N^2.
// If a prime of A divides M there is no result, and it writes all ones, which no result can be.
//
// The last multiplication has left a value of at most (C + 1)*M. For a square it has left z0 of
// at most C*N and z1 of at most C + C*N, so z0 - z1*N is within 2C*M of zero.
extern "C" __global__ void __launch_bounds__(THREADS, 8)
    decode(uint32_t* out, const uint32_t* table, const uint32_t* constants, const uint32_t* m, const uint32_t* root, const Prime* primes,
           const uint32_t* radixWords, int count, int mStride, int slots, int rows, int w, int k) {
  int item = thread() / 32, pairs = pairsOf(k), rowWords = w / rows;
  if (item >= count) return;
  Workspace& own = reinterpret_cast<Workspace*>(ptx::sharedMemory())[threadIdx.x / 32];
  Radix radix{radixWords, k};
  const uint32_t* value = table + (size_t(item) * slots + slots - 1) * rows * valueWords(k);
  for (int i = lane(); i <= w; i += 32) own.number[i] = own.second[i] = 0;
  addValue(own.number, rowWords + 1, value, primes, radix, own.digits);
  if (root) {
    addValue(own.second, rowWords + 1, value + valueWords(k), primes, radix, own.digits);
    // N is odd, so -N is its complement with the lowest bit set.
    addMultiples(own.number, w + 1, own.second, rowWords + 1, [&](int i, int word) {
      return word < i ? 0 : ~wordOf(root, rowWords, word - i) | (word == i);
    });
  }
  shorten<MAX_PRIMES>(own.number, m + size_t(item) * mStride, w, 32 - __clz(rows * BYTE_SUM * k + 1));

  uint32_t least = 1;
  for (int i = lane(); constants && i < k; i += 32) least = min(least, constants[constantWord(item, 0, i, pairs)]);
  uint32_t declined = -__any_sync(ALL_LANES, least == 0);
  for (int i = lane(); i < w; i += 32) out[size_t(item) * w + i] = own.number[i] | declined;
}
