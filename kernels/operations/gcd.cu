// GCDs, inverses and Jacobi symbols at every size, in variable time, by the division steps of
// Bernstein and Yang ("Fast constant-time gcd computation and modular inversion", 2019).
//
// A step takes an odd f and any g. If g is odd and a counter is positive, (f, g) becomes (g, -f).
// Then f is added to an odd g, and g is halved. Neither number grows, their odd common factors
// stay, and g reaches 0 within three steps a bit. Thirty steps depend only on the low words, so
// a round finds their matrix from those, and then multiplies the whole numbers by it.
//
// Build flags: THREADS, and SHARED, the bytes that Number::store takes.
#include "limbs.cuh"

static_assert(SHARED == 4 * LIMBS * THREADS);

// A round takes (f, g) to (u f + v g, q f + r g) / 2^30. |u| + |v| and |q| + |r| are at most 2^30.
struct Matrix {
  int32_t u = 1, v = 0, q = 0, r = 1;
};

class Steps {
 public:
  // For the Jacobi symbol: bit 1 of `flips` is the parity of the sign changes that the low
  // bits decide, and `halfTurns` counts the steps in which v has changed its sign.
  uint32_t flips = 0, halfTurns = 0;

  // Takes a round, and returns its matrix.
  DEVICE Matrix round(Number& f, Number& g) {
    Matrix t = matrix(f.low(), g.low());
    Quotient newF(f), newG(g);
#pragma unroll
    for (int i = 0; i < LIMBS; i++) {
      newF.add(t.u, f.limb[i]), newF.add(t.v, g.limb[i]);
      newG.add(t.q, f.limb[i]), newG.add(t.r, g.limb[i]);
      newF.next(i), newG.next(i);
    }
    newF.end(), newG.end();
    return t;
  }

  // Reports whether the warp needs another round, which changes nothing for an item that is done.
  // A loose zero may have limbs that are not, but each round clears another lane of those.
  static DEVICE bool unfinished(const Number& g) { return __any_sync(ALL_LANES, g.anyBits()); }

 private:
  int32_t counter = 1;

  // Each step spoils a high bit of f and g. The last still has the three that it needs.
  DEVICE Matrix matrix(uint32_t f, uint32_t g) {
    Matrix t;
#pragma unroll 6
    for (int step = 0; step < LIMB_BITS; step++) {
      bool odd = g & 1, swap = odd && counter > 0;
      flips ^= swap ? g & ~f : 0;
      halfTurns += swap && (t.v ^ t.r) < 0;
      exchange(swap, f, g), exchange(swap, t.u, t.q), exchange(swap, t.v, t.r);
      counter = 1 + (swap ? -counter : counter);

      g = (g + odd * f) >> 1;
      t.q += odd * t.u, t.r += odd * t.v;
      t.u *= 2, t.v *= 2;
      flips ^= f ^ f >> 1;
    }
    return t;
  }

  // With `swap`, (a, b) becomes (b, -a).
  template <class T>
  static DEVICE void exchange(bool swap, T& a, T& b) {
    T negated = -a;
    a = swap ? b : a;
    b = swap ? negated : b;
  }
};

// A team's item. Every kernel has these parameters: an operand has `words` words, and `oneM` says that one
// m serves every item. Teams past the count fill out the last warp, and repeat the last item.
struct Item {
  Team team;
  int index;
  const uint32_t *x, *m;
  // The words to store: none for a team past the count.
  int stored;

  DEVICE Item(const uint32_t* xs, const uint32_t* ms, int count, int words, int oneM, int lanes)
      : team(lanes), index((blockIdx.x * THREADS + threadIdx.x) / lanes), stored(index < count ? words : 0) {
    x = xs + size_t(min(index, count - 1)) * words;
    m = oneM ? ms : ms + (x - xs);
  }
};

#define KERNEL(name, Result)                                                                                        \
  extern "C" __global__ void __launch_bounds__(THREADS)                                                             \
      name(Result* __restrict__ out, const uint32_t* __restrict__ xs, const uint32_t* __restrict__ ms, int count,   \
           int words, int oneM, int lanes)

// The power of two that divides both operands is taken out first, and put back last.
KERNEL(gcd, uint32_t) {
  Item item(xs, ms, count, words, oneM, lanes);
  int word = 0;
#pragma unroll 1
  while (word < words - 1 && (item.x[word] | item.m[word]) == 0) word++;
  uint32_t either = item.x[word] | item.m[word], lowest = either & -either;
  int twos = 32 * word + __popc(lowest - 1);
  bool xFirst = item.x[word] & lowest;

  Number f(item.team, xFirst ? item.x : item.m, words, twos), g(item.team, xFirst ? item.m : item.x, words, twos);
  Steps steps;
#pragma unroll 1
  while (Steps::unfinished(g)) steps.round(f, g);
  f.takeSign();
  f.store(out + size_t(item.index) * words, item.stored, twos);
}

// Follows (g / |f|), after Hamburg ("Computing the Jacobi symbol using Bernstein-Yang", 2021).
// Halving g flips it if f is 3 or 5 modulo 8. A swap flips it if f is 1 and g is 3 modulo 4, and
// again if f turns from positive to negative, which the low words do not show.
//
// But f is a linear function of the row (u, v), and each swap turns that row the same way, by less
// than a half turn. So in a round f changes sign as often as v does, or once more: its new sign says which.
KERNEL(jacobi, int64_t) {
  Item item(xs, ms, count, words, oneM, lanes);
  Number f(item.team, item.m, words), g(item.team, item.x, words);
  Steps steps;
#pragma unroll 1
  while (Steps::unfinished(g)) {
    steps.round(f, g);
    f.settle();
    steps.halfTurns += (steps.halfTurns ^ f.negative()) & 1;
  }
  // Every other change of sign, from the first on, is to negative.
  bool flipped = (steps.flips ^ (steps.halfTurns + 1)) & 2;
  f.takeSign();
  bool coprime = f.isOne();
  if (item.stored && item.team.lane == 0) out[item.index] = !coprime ? 0 : flipped ? -1 : 1;
}

// Takes (d, e) where a matrix takes (f, g), but modulo the odd n: a multiple of n makes each sum divisible.
// That is at most 2^29 n, so the larger of |d| and |e| grows by at most n/2.
static DEVICE void follow(Matrix t, Number& d, Number& e, const Number& n, uint32_t negInv) {
  uint32_t dLow = d.low(), eLow = e.low();
  int32_t dTimes = balanced((t.u * dLow + t.v * eLow) * negInv), eTimes = balanced((t.q * dLow + t.r * eLow) * negInv);
  Quotient newD(d), newE(e);
#pragma unroll
  for (int i = 0; i < LIMBS; i++) {
    newD.add(t.u, d.limb[i]), newD.add(t.v, e.limb[i]), newD.add(dTimes, n.limb[i]);
    newE.add(t.q, d.limb[i]), newE.add(t.r, e.limb[i]), newE.add(eTimes, n.limb[i]);
    newD.next(i), newE.next(i);
  }
  newD.end(), newE.end();
}

// If `wanted`, replaces d = 1/m mod x by (1 - d m)/x, which is 1/x mod m. The division is exact,
// so it goes from the low end, and a limb of the quotient comes in as each of d's goes out.
static DEVICE void exchangeRoles(bool wanted, Number& d, const Number& m, const Number& x, uint32_t negInv) {
  Number rest(d.team, 0);
  uint32_t mLow = m.low();
#pragma unroll 1
  for (int left = LIMBS * d.team.lanes; left > 0; left--) {
    int32_t dLimb = d.team.from(0, d.limb[0]), limb = (dLimb * mLow - rest.low()) * negInv & LIMB_MASK;
    Quotient newRest(rest);
#pragma unroll
    for (int i = 0; i < LIMBS; i++) {
      newRest.add(1, rest.limb[i]), newRest.add(-dLimb, m.limb[i]), newRest.add(-limb, x.limb[i]);
      newRest.next(i);
    }
    newRest.end();
    d.shiftIn(!wanted ? dLimb : left == 1 ? balanced(limb) : limb);
  }
}

// With n the odd operand and y the other, d y = 2^30 f and e y = 2^30 g modulo n throughout.
// An item with no inverse gets all ones.
KERNEL(inverse, uint32_t) {
  Item item(xs, ms, count, words, oneM, lanes);
  bool even = item.m[0] % 2 == 0;
  Number n(item.team, even ? item.x : item.m, words), g(item.team, even ? item.m : item.x, words);
  n.limb[0] |= item.team.lane == 0;  // two even operands have no inverse, but their steps must end
  uint32_t negInv = negatedInverse(n.low());

  Number f = n, d = Number::zero(item.team), e(item.team, 1);
  Steps steps;
#pragma unroll 1
  while (Steps::unfinished(g)) follow(steps.round(f, g), d, e, n, negInv);

  // There were fewer than 2^12 rounds, so the division by 2^30 leaves |d| at most 1 + n/2 + n/2^19.
  follow({f.takeSign(), 0, 0, 0}, d, e, n, negInv);
  bool invertible = f.isOne() && (item.x[0] | item.m[0]) % 2;
  d.settle();
  Number m(item.team, item.m, words);
  if (__any_sync(ALL_LANES, even)) exchangeRoles(even, d, m, n, negInv);

  // Either way d is in [-m, 2m).
#pragma unroll 1
  for (int pass = 0; pass < 3; pass++) d.add(m, pass == 0 ? -1 : d.negative());
  uint32_t* result = out + size_t(item.index) * words;
  d.store(result, invertible ? item.stored : 0);
#pragma unroll 1
  for (int w = item.team.lane; w < item.stored && !invertible; w += lanes) result[w] = ~0u;
}
