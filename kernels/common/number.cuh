// Positional numbers that are spread over some lanes of a warp, and their division by a modulus of W words.
// The whole warp calls each function. No branch or address depends on a number, nor on the modulus's length.
#pragma once

#include "masks.cuh"

// A number modulo 2^(32 * WORDS), which is at least a word longer than a modulus. Each of its lanes has RUN words in a row.
template <int W, int Lanes>
struct SpreadNumber {
  using Number = SpreadNumber;
  static_assert(32 % Lanes == 0);
  static constexpr int RUN = W / Lanes + 1, WORDS = Lanes * RUN;
  uint32_t words[RUN];

  // Returns the index of the lane's word i.
  static DEVICE int place(int i) { return threadIdx.x % Lanes * RUN + i; }

  // Makes a number from a function that gives its words.
  template <class Word>
  static DEVICE Number from(Word word) {
    Number x;
#pragma unroll
    for (int i = 0; i < RUN; i++) x.words[i] = word(place(i));
    return x;
  }

  static DEVICE Number load(const uint32_t* words) { return from([&](int i) { return i < W ? words[i] : 0; }); }
  static DEVICE Number powerOfTwo(uint32_t bit) { return from([&](int i) { return equal(i, bit / 32) << bit % 32; }); }

  DEVICE void store(uint32_t* to, int count) const {
#pragma unroll
    for (int i = 0; i < RUN; i++) {
      if (place(i) < count) to[place(i)] = words[i];
    }
  }

  DEVICE uint32_t word(int i) const { return __shfl_sync(ALL_LANES, words[i % RUN], i / RUN, Lanes); }

  // Returns this number times a, plus y times b, for a + b up to 2^32. A column with its carry is then below 2^64.
  DEVICE Number timesPlus(uint32_t a, const Number& y, uint32_t b) const {
    Number sum;
    uint32_t carry = 0, lane = threadIdx.x % 32;
#pragma unroll
    for (int i = 0; i < RUN; i++) {
      uint64_t column = uint64_t(words[i]) * a + uint64_t(y.words[i]) * b + carry;
      sum.words[i] = column;
      carry = column >> 32;
    }
    carry = __shfl_sync(ALL_LANES, carry, lane - 1);
    uint32_t generate = carrying(sum.add(lane % Lanes ? carry : 0)), ones = ~0u;
#pragma unroll
    for (uint32_t word : sum.words) ones &= word;
    sum.add(carries(generate, carrying(ones == ~0u)) >> lane & 1);
    return sum;
  }

  DEVICE Number times(uint32_t a) const { return timesPlus(a, *this, 0); }

  DEVICE Number negated() const {
    Number flipped;
#pragma unroll
    for (int i = 0; i < RUN; i++) flipped.words[i] = ~words[i];
    return flipped.timesPlus(1, powerOfTwo(0), 1);
  }

  DEVICE uint32_t bitLength() const {
    uint32_t length = 0;
#pragma unroll
    for (int i = 0; i < RUN; i++) length = max(length, uint32_t(32 * place(i) + 32 - __clz(words[i] | 1)) * min(words[i], 1u));
#pragma unroll
    for (int flip = 1; flip < Lanes; flip *= 2) length = max(length, __shfl_xor_sync(ALL_LANES, length, flip));
    return length;
  }

  // Returns the number rotated left by up to 32 * WORDS bits. `scratch` has room for a number.
  DEVICE Number rotated(uint32_t bits, uint32_t* scratch) const {
    Number x = *this;
    auto moved = [&](int distance) {
      __syncwarp();
      x.store(scratch, WORDS);
      __syncwarp();
      return from([&](int i) { return scratch[(i + WORDS - distance) % WORDS]; });
    };
#pragma unroll 1
    for (int bit = 0; 1 << bit <= WORDS; bit++) copyIf(bits / 32 >> bit & 1, x.words, moved(1 << bit).words);
    Number below = moved(1);
#pragma unroll
    for (int i = 0; i < RUN; i++) x.words[i] = __funnelshift_l(below.words[i], x.words[i], bits);
    return x;
  }

 private:
  // Returns the lanes that would carry, without those whose carry would go into another number.
  static DEVICE uint32_t carrying(bool would) {
    constexpr uint32_t LOWEST_LANES = ALL_LANES / ((1ull << Lanes) - 1);
    return __ballot_sync(ALL_LANES, would) & ~(LOWEST_LANES >> 1);
  }

  // Adds a word to the lane's run, and returns the carry out of it.
  DEVICE uint32_t add(uint32_t word) {
    ptx::Chain chain;
#pragma unroll
    for (int i = 0; i < RUN; i++) words[i] = chain.add(words[i], i ? 0 : word);
    return chain.end();
  }
};

// Divides by D = N * 2^shift, which has exactly 32W bits. What is congruent modulo D is so modulo N.
template <int W, int Lanes>
class SpreadDivisor {
  using Number = SpreadNumber<W, Lanes>;

 public:
  DEVICE SpreadDivisor(const Number& n, uint32_t* scratch) : shift(32 * W - n.bitLength()), scratch(scratch) {
    Number d = n.rotated(shift, scratch);
    negative = d.negated();
    // Newton's steps square the error, which starts at 1/2 or less, until only rounding is left.
    double fraction = estimate(d), inverse = 1;
#pragma unroll
    for (int i = 0; i < 6; i++) inverse *= 2 - fraction * inverse;
    reciprocal = inverse * (1 - 0x1p-44);
  }

  // Returns a number below 1.001 D that is congruent to x * factor. That product is below 2^31 D, and the factor below 2^30.
  // The quotient's estimate is too small by a part in 2^44, give or take a part in 2^48, before it is rounded down.
  DEVICE Number multiply(const Number& x, uint32_t factor) const {
    return x.timesPlus(factor, negative, uint32_t(estimate(x) * (reciprocal * factor)));
  }

  // Returns x * 2^shift, which must fit.
  DEVICE Number shifted(const Number& x) const { return x.rotated(shift, scratch); }
  DEVICE Number unit() const { return Number::powerOfTwo(shift); }

  // Returns x less a multiple of D.
  DEVICE Number lowered(const Number& x, uint32_t multiple) const { return x.timesPlus(1, negative, multiple); }

  // Returns x mod N, given x * 2^shift, for x below 2^31 N.
  DEVICE Number remainder(const Number& shifted) const {
    Number rest = multiply(shifted, 1), less = lowered(rest, 1);
    copyIf(~less.word(W) >> 31, rest.words, less.words);
    return rest.rotated(32 * Number::WORDS - shift, scratch);
  }

 private:
  const uint32_t shift;
  uint32_t* const scratch;
  Number negative;    // -D
  double reciprocal;  // just under 2^(32W) / D

  // Returns x / 2^(32W), less under 2^-64, as nearly as a double can. x has W + 1 words.
  static DEVICE double estimate(const Number& x) { return x.word(W) + 0x1p-32 * (x.word(W - 1) + 0x1p-32 * x.word(W - 2)); }
};
