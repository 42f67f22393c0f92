// The elliptic curve method on the Montgomery curves with (A + 2)/4 = d = sigma/2^32, all modulo one number.
// Package ecm says what is computed, and internal/cpu/ecm.go does the same on the CPU.
//
// A point is a Pair X, Z, of which only the ratio matters. So it does no harm that every product
// divides by R, and nothing needs to enter Montgomery form. A Field has these members:
//
//   Value                        a thread's share of a number, in an array `words`
//   WORDS, curve()               the length of a whole number, and which curve the thread works on
//   idle(curves)                 whether the thread may leave at once
//   zero(), one(), load, store
//   add, subtract                of two Values
//   multiply(x, y), square(x)    of Pairs, first by first and second by second
//   weigh(x, b, sigma)           multiplies the Pair a, e by b, b + d*e, or by a multiple of that
//   leave()                      ends the kernel
//
// Build flags: RESULTS, and those of a field: field_words.cuh with LANES, or else field_residues.cuh.
#ifdef LANES
#include "field_words.cuh"
#else
#include "field_residues.cuh"
#endif

using Pair = Field::Pair;

// A slot has a number for each curve. The first RESULTS slots lie apart from the others.
struct Slots {
  uint32_t *results, *others;
  int stride;  // the curves, padded to whole blocks

  DEVICE uint32_t* at(int slot) const {
    uint32_t* first = slot < RESULTS ? results : others;
    return first + (size_t(slot < RESULTS ? slot : slot - RESULTS) * stride + Field::curve()) * Field::WORDS;
  }

  DEVICE Pair load(int first, int second) const { return {Field::load(at(first)), Field::load(at(second))}; }

  DEVICE void store(int first, int second, const Pair& x) const {
    Field::store(at(first), x.first);
    Field::store(at(second), x.second);
  }
};

// Returns X + Z, X - Z.
static DEVICE Pair butterfly(Field& field, const Pair& p) { return {field.add(p.first, p.second), field.subtract(p.first, p.second)}; }

static DEVICE Pair crossed(const Pair& p) { return {p.second, p.first}; }

// Turns the squares of a point's butterfly into twice that point.
static DEVICE void endDouble(Field& field, Pair& x, uint32_t sigma) {
  Field::Value square = x.second;
  x.second = field.subtract(x.first, square);
  field.weigh(x, square, sigma);
}

static DEVICE void swapIf(uint32_t condition, Field::Value& x, Field::Value& y) {
  Field::Value old = x;
  copyIf(condition, x.words, y.words);
  copyIf(condition, y.words, old.words);
}

// Every kernel begins with these. `constants` are the field's.
#define CURVES const uint32_t *constants, uint32_t *results, uint32_t *others, int curves, int stride, uint32_t firstSigma
#define CURVE_KERNEL extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS)

// Stage 1: the steps from `first` up to `end` of Montgomery's ladder, for the point with x = 2.
// The four slots from `state` on have the last double and the last sum. Step 0 fills them, and the slot `one`.
CURVE_KERNEL ladder(CURVES, const uint32_t* flips, int first, int end, int state, int one) {
  if (Field::idle(curves)) return;
  Field field(constants);
  Slots slots{results, others, stride};
  if (first == 0) {
    Field::store(slots.at(one), field.one());
    slots.store(state, state + 1, {field.one(), Field::zero()});
    slots.store(state + 2, state + 3, {field.add(field.one(), field.one()), field.one()});
  }
  Pair doubled = slots.load(state, state + 1), sum = slots.load(state + 2, state + 3);
#pragma unroll 1
  for (int step = first; step < end; step++) {
    uint32_t flip = flips[step / 32] >> step % 32 & 1;
    swapIf(flip, doubled.first, sum.first);
    swapIf(flip, doubled.second, sum.second);
    doubled = butterfly(field, doubled);

    sum = crossed(butterfly(field, sum));
    field.multiply(sum, doubled);
    sum = butterfly(field, sum);
    field.square(sum);
    sum.second = field.add(sum.second, sum.second);

    field.square(doubled);
    endDouble(field, doubled, firstSigma + Field::curve());
  }
  slots.store(state, state + 1, doubled);
  slots.store(state + 2, state + 3, sum);
  field.leave();
}

// Package ecm's type of this name, which explains the forms.
struct Round {
  enum Form : uint16_t { PLAIN, CROSS, SQUARE_OF_BUTTERFLY, DOUBLE } form;
  uint16_t z[2], x[2], y[2];
};

// Does some rounds, in order.
CURVE_KERNEL follow(CURVES, const Round* rounds, int count) {
  if (Field::idle(curves)) return;
  Field field(constants);
  Slots slots{results, others, stride};
#pragma unroll 1
  for (const Round* round = rounds; round < rounds + count; round++) {
    Pair x = slots.load(round->x[0], round->x[1]);
    if (round->form == Round::DOUBLE) {
      endDouble(field, x, firstSigma + Field::curve());
    } else {
      if (round->form != Round::PLAIN) x = butterfly(field, x);
      Pair y = x;
      if (round->form != Round::SQUARE_OF_BUTTERFLY) y = slots.load(round->y[0], round->y[1]);
      if (round->form == Round::CROSS) y = crossed(butterfly(field, y));
      field.multiply(x, y);
    }
    slots.store(round->z[0], round->z[1], x);
  }
  field.leave();
}

// Stage 2: multiplies the two slots from `product` on by the differences between some giants and the babies
// that each one's mask names. A mask has `maskWords` words, and an even number of bits.
CURVE_KERNEL gather(CURVES, const uint32_t* masks, int maskWords, int firstGiant, int giants, int firstBaby, int product) {
  if (Field::idle(curves)) return;
  Field field(constants);
  Slots slots{results, others, stride};
  Pair products = slots.load(product, product + 1);
#pragma unroll 1
  for (int g = 0; g < giants; g++) {
    Field::Value giant = Field::load(slots.at(firstGiant + g));
    int waiting = -1;
#pragma unroll 1
    for (int word = 0; word < maskWords; word++) {
#pragma unroll 1
      for (uint32_t mask = masks[g * maskWords + word]; mask; mask &= mask - 1) {
        int baby = firstBaby + 32 * word + 31 - __clz(mask & -mask);
        if (waiting < 0) {
          waiting = baby;
          continue;
        }
        Pair babies = slots.load(waiting, baby);
        field.multiply(products, {field.subtract(giant, babies.first), field.subtract(giant, babies.second)});
        waiting = -1;
      }
    }
  }
  slots.store(product, product + 1, products);
  field.leave();
}
