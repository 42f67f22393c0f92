// Pollard's rho in Brent's form, a thread for each number. Package small defines the
// walk; a step here is BLOCK of its iterations. A task is done when its blocks are used
// up, or at the start of the block in which a difference shares a factor with n. The
// host goes through that block again, and takes the factor.
//
// Numbers have LIMBS limbs of 30 bits, so that a column of products needs no carry.
// With R = 2^(30 LIMBS) above 16n, no product needs a final subtraction.
//
// Build flags: LIMBS, at most 5; BLOCK; THREADS; and BLOCKS, the least that a multiprocessor is to hold.
#include "tasks.cuh"

constexpr int LIMB_BITS = 30;
constexpr uint32_t LIMB_MASK = (1u << LIMB_BITS) - 1;

struct Number { uint32_t limb[LIMBS]; };

// The numbers are in Montgomery form. c is below n, and x and y below 3n.
struct alignas(16) Walk {
  uint64_t block, end;  // the walk's position and its limit, in blocks; the position is at least 2
  Number n, c, x, y;
};

class Rho {
 public:
  static constexpr int WIDTH = 1;

  DEVICE explicit Rho(uint4*) {}

  DEVICE void start(bool now, uint4* record) {
    if (now) w = *reinterpret_cast<Walk*>(record), negInv = negatedInverse(w.n.limb[0]), found = false;
  }

  DEVICE void step() {
    // Between two powers of two the walk is compared with where it was at the first, in the second half.
    if ((w.block & (w.block - 1)) == 0) w.x = w.y;
    bool compares = !done() && (w.block << __clzll(w.block | 1)) >> 62 == 3;
    Number y = w.y;
    if (__any_sync(ALL_LANES, compares)) {
      Number opposite = negated(w.x), product = {{1}};
#pragma unroll 2
      for (int i = 0; i < BLOCK; i++) y = next(y), product = multiply(product, sum(y, opposite));
      if (compares) found = !coprime(multiply(product, {{1}}));
    } else {
#pragma unroll 2
      for (int i = 0; i < BLOCK; i++) y = next(y);
    }
    if (!done()) w.y = y, w.block++;
  }

  DEVICE bool done() const { return found || w.block >= w.end; }
  DEVICE void finish(uint4* record) { *reinterpret_cast<Walk*>(record) = w; }

 private:
  Walk w = {};
  uint32_t negInv = 0;
  bool found = false;

  // Returns (columns + mn)/R, for the m below R that makes it whole. A column of LIMBS
  // products below 2^61 gains LIMBS below 2^60 and a carry, so it stays below 2^64.
  DEVICE Number reduce(uint64_t (&columns)[2 * LIMBS]) const {
    Number result;
#pragma unroll
    for (int i = 0; i < LIMBS; i++) {
      uint32_t m = ptx::opaque(uint32_t(columns[i]) * negInv & LIMB_MASK);
#pragma unroll
      for (int j = 0; j < LIMBS; j++) columns[i + j] += uint64_t(m) * w.n.limb[j];
      columns[i + 1] += columns[i] >> LIMB_BITS;
    }
#pragma unroll
    for (int i = LIMBS; i < 2 * LIMBS - 1; i++) {
      result.limb[i - LIMBS] = ptx::opaque(uint32_t(columns[i]) & LIMB_MASK);
      columns[i + 1] += columns[i] >> LIMB_BITS;
    }
    result.limb[LIMBS - 1] = ptx::opaque(columns[2 * LIMBS - 1]);
    return result;
  }

  // Returns ab/R, below ab/R + n. The limbs of b may have 31 bits.
  DEVICE Number multiply(const Number& a, const Number& b) const {
    uint64_t columns[2 * LIMBS] = {};
#pragma unroll
    for (int i = 0; i < LIMBS; i++) {
#pragma unroll
      for (int j = 0; j < LIMBS; j++) columns[i + j] += uint64_t(a.limb[i]) * b.limb[j];
    }
    return reduce(columns);
  }

  // Returns y^2/R + c. For y below 3n that is below 9n/16 + n + n.
  DEVICE Number next(const Number& y) const {
    uint64_t columns[2 * LIMBS] = {};
#pragma unroll
    for (int i = 0; i < LIMBS; i++) columns[LIMBS + i] = w.c.limb[i];
#pragma unroll
    for (int i = 0; i < LIMBS; i++) {
#pragma unroll
      for (int j = i; j < LIMBS; j++) columns[i + j] += uint64_t(y.limb[i]) * (i == j ? y.limb[j] : ptx::opaque(2 * y.limb[j]));
    }
    return reduce(columns);
  }

  // Returns 3n - x.
  DEVICE Number negated(const Number& x) const {
    Number result;
    int64_t carry = 0;
#pragma unroll
    for (int i = 0; i < LIMBS; i++) {
      carry += 3 * int64_t(w.n.limb[i]) - x.limb[i];
      result.limb[i] = ptx::opaque(carry & LIMB_MASK), carry >>= LIMB_BITS;
    }
    return result;
  }

  // Carries nothing. The sums here are at most 6n, so a product below 2n stays so.
  static DEVICE Number sum(Number a, const Number& b) {
#pragma unroll
    for (int i = 0; i < LIMBS; i++) a.limb[i] = ptx::opaque(a.limb[i] + b.limb[i]);
    return a;
  }

  static DEVICE unsigned __int128 whole(const Number& x) {
    unsigned __int128 value = 0;
#pragma unroll
    for (int i = LIMBS - 1; i >= 0; i--) value = value << LIMB_BITS | x.limb[i];
    return value;
  }

  // The binary algorithm, for x of at most n. b is always odd.
  DEVICE bool coprime(const Number& x) const {
    unsigned __int128 a = whole(x), b = whole(w.n);
#pragma unroll 1
    for (; a; a >>= 1) {
      unsigned __int128 smaller = a < b ? a : b, difference = a < b ? b - a : a - b;
      if (a & 1) a = difference, b = smaller;
    }
    return b == 1;
  }
};

TASKS_KERNEL(Rho, THREADS, BLOCKS)
