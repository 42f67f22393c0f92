// The order of multiplications for ModExp and ModMul, whatever does them.
//
// With R the multiplier's Montgomery radix, an item keeps one accumulator and a
// table in global memory, and goes through steps. A step squares the accumulator
// some number of times and then multiplies it by a factor:
//
//   step 0                 the seed is squared up to R^2, and times x gives xR
//   ModMul, step 1         times y, which gives xy
//   ModExp, 2^w - 2 steps  times entry 1, to fill entry i of the table with x^i R
//   a step a digit         w squarings and the digit's entry; the top digit is only loaded
//   the last step          times 1, which leaves Montgomery form
//
// Where a public exponent serves every item, a multiplier that SLIDES gets a list in its place. For each digit
// that has the squarings before it and its entry. The table then has R, x, x^2, and the odd powers from x^3 on.
//
// A launch does a range of steps, and parks the accumulator after the table for
// the next. No branch here depends on an item's numbers. package mult counts
// the steps in the same way.
#pragma once

#include "words.cuh"

// The parameters of every kernel that follows the schedule. Strides are in
// words, and zero where one number serves every item.
struct Batch {
  const uint32_t *x, *y, *m;
  uint32_t *out, *table;
  const uint32_t* constants;  // Tensor's alone
  int count, xStride, yStride, mStride;
  int window;      // bits in a digit of the exponent; 0 for ModMul
  int digits;      // at least 1; y has a word to spare after the last
  int minModBits;  // no modulus is shorter
  int secret;      // whether digits must be hidden
  int first, last;

  DEVICE int entries() const { return max(2, 1 << window); }
  DEVICE int parked() const { return entries(); }
  DEVICE int steps() const { return window ? entries() - 1 + digits : 2; }

  struct Listed {
    uint8_t squarings, entry;
  };

  // These are for a multiplier that SLIDES.
  DEVICE bool isListed() const { return window && !secret && yStride == 0; }
  DEVICE Listed listed(int digit) const { return reinterpret_cast<const Listed*>(y)[digit]; }
};

// Defines the kernel `run`, in which a Multiplier follows the schedule. The
// parameters are separate because some bindings can pass only 8 bytes for each.
#define SCHEDULE_KERNEL(Multiplier, threads, blocks)                                                               \
  extern "C" __global__ void __launch_bounds__(threads, blocks)                                                    \
      run(const uint32_t* x, const uint32_t* y, const uint32_t* m, uint32_t* out, uint32_t* table,                 \
          const uint32_t* constants, int count, int xStride, int yStride, int mStride, int window, int digits,     \
          int minModBits, int secret, int first, int last) {                                                       \
    followSchedule<Multiplier>({x, y, m, out, table, constants, count, xStride, yStride, mStride, window, digits,  \
                                minModBits, secret, first, last});                                                 \
  }

// A number that a step multiplies by, or that the accumulator is set to.
struct Factor {
  enum Kind { X, Y, ONE, ENTRY, DIGIT } kind;
  int index;  // of the entry, or of the exponent's digit that names one
};

// Where one item's numbers lie, each of `Words` words. Items past the count fill
// out the last block: they read the last item's input and have tables of their own.
template <int Words>
struct Item {
  const Batch& batch;
  int index;

  DEVICE bool real() const { return index < batch.count; }
  DEVICE const uint32_t* input(const uint32_t* column, int stride) const { return column + size_t(min(index, batch.count - 1)) * stride; }
  DEVICE const uint32_t* modulus() const { return input(batch.m, batch.mStride); }
  DEVICE uint32_t* result() const { return batch.out + size_t(index) * Words; }
  DEVICE uint32_t* entry(int i) const { return batch.table + (size_t(index) * (batch.parked() + 1) + i) * Words; }

  DEVICE int digit(int i) const {
    uint32_t bit = i * batch.window;
    const uint32_t* word = input(batch.y, batch.yStride) + bit / 32;
    return __funnelshift_r(word[0], word[1], bit) & ((1 << batch.window) - 1);
  }

  // Returns the entry that a public digit names, for a multiplier that SLIDES.
  DEVICE int publicEntry(int i) const { return batch.isListed() ? batch.listed(i).entry : digit(i); }

  // Not for ONE. For a DIGIT the address gives the digit away.
  DEVICE const uint32_t* find(Factor f) const {
    if (f.kind == Factor::X) return input(batch.x, batch.xStride);
    if (f.kind == Factor::Y) return input(batch.y, batch.yStride);
    return entry(f.kind == Factor::DIGIT ? digit(f.index) : f.index);
  }

  // Loads K words of a factor, from word `offset` on. A secret digit's entry is
  // picked out of a scan of the whole table.
  template <int K>
  DEVICE void load(uint32_t (&to)[K], Factor f, int offset) const {
    if (f.kind != Factor::ONE && !(f.kind == Factor::DIGIT && batch.secret)) return loadWords(to, find(f) + offset);
#pragma unroll
    for (int i = 0; i < K; i++) to[i] = offset + i == 0;
    if (f.kind == Factor::ONE) return;
    int wanted = digit(f.index);
#pragma unroll 1
    for (int i = 0; i < batch.entries(); i++) {
      uint32_t candidate[K];
      loadWords(candidate, entry(i) + offset);
      copyIf(i == wanted, to, candidate);
    }
  }
};

// The seed of the multipliers whose R is 2^Bits, made with no division.
// 2^(minModBits-1) is at most N, and doubling it mod N reaches R and then 2^ODD R.
// Squaring 2^k R gives 2^2k R, so SQUARINGS of them give 2^Bits R.
template <int Bits>
struct DoublingSeed {
  static constexpr int twos(int n) { return n % 2 ? 0 : 1 + twos(n / 2); }
  static constexpr int SQUARINGS = twos(Bits), ODD = Bits >> SQUARINGS;

  template <class Multiplier>
  static DEVICE void load(Multiplier& multiplier, const Batch& batch) {
    multiplier.setPowerOfTwo(batch.minModBits - 1);
#pragma unroll 1
    for (int bit = batch.minModBits - 1; bit < Bits + ODD; bit++) {
      if (bit == Bits) multiplier.save(0);
      multiplier.twice();
    }
  }
};

template <class Multiplier>
constexpr bool SLIDES = false;

// Returns how many squarings come before a digit.
template <class Multiplier>
DEVICE int squaringsBefore(const Batch& batch, int digit) {
  if constexpr (SLIDES<Multiplier>) return batch.isListed() ? batch.listed(digit).squarings : batch.window;
  else return batch.window;
}

// A Multiplier has these members:
//   idle(batch)           whether this thread has nothing to do, even for others
//   Seed::load(m, batch)  sets entry 0 to R, and the accumulator to what Seed::SQUARINGS squarings make R^2
//   set(factor)           sets the accumulator
//   step(n, factor)       squares it n times, and multiplies it by the factor
//   save(entry), finish() store it in the table, or as the result
//   leave()               ends the launch
//   SHORT                 whether step's code is short enough for the ladder to have its own copy
// Otherwise step has one call site, since its code is most of the kernel.
template <class Multiplier>
DEVICE void followSchedule(const Batch& batch) {
  if (Multiplier::idle(batch)) return;
  Multiplier multiplier(batch);
  using Seed = typename Multiplier::Seed;
  int topDigitStep = batch.entries() - 1, lastStep = batch.steps() - 1;
  if (batch.first == 0) Seed::load(multiplier, batch);

#pragma unroll 1
  for (int step = batch.first; step < batch.last; step++) {
    if constexpr (Multiplier::SHORT) {
      int end = ptx::opaque(step > max(topDigitStep, batch.first) ? min(batch.last - 1, lastStep) : 0);
#pragma unroll 1
      for (; step < end; step++) {
        multiplier.step(squaringsBefore<Multiplier>(batch, lastStep - 1 - step), {Factor::DIGIT, lastStep - 1 - step});
      }
    }
    bool top = batch.window && step == topDigitStep;
    if (top || (step == batch.first && step > 0)) {
      multiplier.set(top ? Factor{Factor::DIGIT, batch.digits - 1} : Factor{Factor::ENTRY, batch.parked()});
    }
    int squarings = batch.window;
    Factor factor = {Factor::DIGIT, lastStep - 1 - step};
    if (step == 0) squarings = Seed::SQUARINGS, factor.kind = Factor::X;
    else if (step == lastStep) squarings = 0, factor.kind = batch.window ? Factor::ONE : Factor::Y;
    else if (step < topDigitStep) squarings = 0, factor = {Factor::ENTRY, SLIDES<Multiplier> && batch.isListed() && step > 2 ? 2 : 1};
    else if constexpr (SLIDES<Multiplier>) squarings = squaringsBefore<Multiplier>(batch, factor.index);
    multiplier.step(squarings, factor);
    if (batch.window && step < topDigitStep) multiplier.save(step + 1);
  }

  if (batch.last > lastStep) multiplier.finish();
  else multiplier.save(batch.parked());
  multiplier.leave();
}
