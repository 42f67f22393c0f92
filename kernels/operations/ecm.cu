// The elliptic curve method on the Montgomery curves with (A + 2)/4 = d = sigma/2^32.
// Package ecm says what is computed, and internal/cpu/ecm_curves.go does the same on the CPU.
//
// A point is a Pair X, Z, of which only the ratio matters. So it does no harm that every product
// divides by R, and nothing needs to enter Montgomery form.
//
// A Field holds one Pair, and multiplies it by others. The registers may have no room for a second, so a thread's
// share of a number comes in PARTS, and an operand is a function from the index of a part to that part of a Pair.
// It is called once for each part, before the Field's own changes. A Field has these members:
//
//   Part, Pair                   a part of a number, in an array `words`, and a part of two
//   WORDS, curve()               the length of a whole number, and which curve the thread works on
//   ROOMY                        whether a second Pair fits the registers
//   idle(count)                  whether the thread may leave at once
//   load, store, add, subtract   of Parts
//   get(part), set(operand)      of the Pair that it holds
//   multiply(operand), square()  first by first, and second by second
//   endDouble(sigma)             turns the squares of a point's butterfly into twice that point
//   leave()                      ends the kernel
//
// Build flags: STATE_SLOTS, and those of a field: field_words.cuh with LANES, or else field_residues.cuh.
#ifdef LANES
#include "field_words.cuh"
#else
#include "field_residues.cuh"
#endif

using Pair = Field::Pair;

// Package ecm's types of these names, which explain them.
enum Slot { X, Z, ODD_X, ODD_Z };
struct Round {
  enum Form : uint16_t { PLAIN, CROSS, SQUARE_OF_BUTTERFLY, DOUBLE } form;
  uint16_t z[2], x[2], y[2];
};

struct Curve {
  uint32_t constants;  // the word at which the field's constants for its modulus begin
  uint32_t sigma;
};

// Two slots of the thread's curve. It is an operand.
struct StoredPair {
  uint32_t *first, *second;

  DEVICE Pair operator()(int part) const { return {Field::load(first, part), Field::load(second, part)}; }

  DEVICE void put(int part, const Pair& x) const {
    Field::store(first, part, x.first);
    Field::store(second, part, x.second);
  }

  DEVICE void keep(const Field& field) const {
#pragma unroll
    for (int part = 0; part < Field::PARTS; part++) put(part, field.get(part));
  }
};

// The slots that the host sees lie curve after curve in `states`, and the others slot after slot in `scratch`.
struct Slots {
  uint32_t *states, *scratch;
  int stride;  // the curves, padded to whole blocks

  DEVICE uint32_t* at(int slot) const {
    if (slot < STATE_SLOTS) return states + (size_t(Field::curve()) * STATE_SLOTS + slot) * Field::WORDS;
    return scratch + (size_t(slot - STATE_SLOTS) * stride + Field::curve()) * Field::WORDS;
  }

  DEVICE StoredPair pair(int first, int second) const { return {at(first), at(second)}; }
};

// A StoredPair that stays in registers until `flush`, if there is room.
class CachedPair {
 public:
  DEVICE explicit CachedPair(StoredPair home) : home(home) {
#pragma unroll
    for (int part = 0; part < Field::PARTS; part++)
      if (Field::ROOMY) parts[part] = home(part);
  }

  DEVICE Pair operator()(int part) const { return Field::ROOMY ? parts[part] : home(part); }

  DEVICE void put(int part, const Pair& x) {
    if (Field::ROOMY) parts[part] = x;
    else home.put(part, x);
  }

  DEVICE void flush() const {
#pragma unroll
    for (int part = 0; part < Field::PARTS; part++)
      if (Field::ROOMY) home.put(part, parts[part]);
  }

 private:
  StoredPair home;
  Pair parts[Field::PARTS];
};

// Returns X + Z, X - Z.
static DEVICE Pair butterfly(Field& field, int part, const Pair& p) {
  return {field.add(part, p.first, p.second), field.subtract(part, p.first, p.second)};
}

static DEVICE void applyButterfly(Field& field) {
  field.set([&](int part) { return butterfly(field, part, field.get(part)); });
}

static DEVICE Pair crossed(const Pair& p) { return {p.second, p.first}; }

// Returns x if the condition is 1, and y if it is 0.
static DEVICE Pair either(uint32_t condition, const Pair& x, Pair y) {
  copyIf(condition, y.first.words, x.first.words);
  copyIf(condition, y.second.words, x.second.words);
  return y;
}

// Every kernel begins with these. On residues, the curves of a block have one modulus.
#define CURVES const uint32_t *constants, const Curve *curves, uint32_t *states, uint32_t *scratch, int count, int stride
#define CURVE_KERNEL extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS)

// Stage 1: the steps from `first` up to `end` of Montgomery's ladder, for the point with x = 2.
// Between steps, the field holds the even multiple.
CURVE_KERNEL ladder(CURVES, const uint32_t* flips, int first, int end) {
  if (Field::idle(count)) return;
  Curve curve = curves[Field::curve()];
  Field field(constants + curve.constants);
  Slots slots{states, scratch, stride};
  CachedPair other(slots.pair(ODD_X, ODD_Z));
  field.set(slots.pair(X, Z));
#pragma unroll 1
  for (int step = first; step < end; step++) {
    uint32_t flip = flips[step / 32] >> step % 32 & 1;

    // The two points are added, while the butterfly of the one to be doubled waits.
    applyButterfly(field);
    field.multiply([&](int part) {
      Pair odd = butterfly(field, part, other(part));
      other.put(part, either(flip, odd, field.get(part)));
      return crossed(odd);
    });
    applyButterfly(field);
    field.square();

    // That one is doubled, while the sum waits.
    field.set([&](int part) {
      Pair sum = field.get(part), waiting = other(part);
      other.put(part, {sum.first, field.add(part, sum.second, sum.second)});
      return waiting;
    });
    field.square();
    field.endDouble(curve.sigma);
  }
  slots.pair(X, Z).keep(field);
  other.flush();
  field.leave();
}

// Does some rounds, in order.
CURVE_KERNEL follow(CURVES, const Round* rounds, int length) {
  if (Field::idle(count)) return;
  Curve curve = curves[Field::curve()];
  Field field(constants + curve.constants);
  Slots slots{states, scratch, stride};
#pragma unroll 1
  for (const Round* round = rounds; round < rounds + length; round++) {
    Round::Form form = round->form;
    field.set(slots.pair(round->x[0], round->x[1]));
    if (form == Round::DOUBLE) {
      field.endDouble(curve.sigma);
    } else {
      if (form != Round::PLAIN) applyButterfly(field);
      const uint16_t* y = form == Round::SQUARE_OF_BUTTERFLY ? round->x : round->y;
      StoredPair stored = slots.pair(y[0], y[1]);
      field.multiply([&](int part) {
        Pair plain = stored(part), mixed = butterfly(field, part, plain);
        return either(form == Round::PLAIN, plain, either(form == Round::CROSS, crossed(mixed), mixed));
      });
    }
    slots.pair(round->z[0], round->z[1]).keep(field);
  }
  field.leave();
}

// Stage 2: multiplies the two slots from `product` on by the differences between some giants and the babies
// that each one's mask names. A mask has `maskWords` words, and an even number of bits.
CURVE_KERNEL gather(CURVES, const uint32_t* masks, int maskWords, int firstGiant, int giants, int firstBaby, int product) {
  if (Field::idle(count)) return;
  Field field(constants + curves[Field::curve()].constants);
  Slots slots{states, scratch, stride};
  field.set(slots.pair(product, product + 1));
#pragma unroll 1
  for (int g = 0; g < giants; g++) {
    const CachedPair giant(slots.pair(firstGiant + g, firstGiant + g));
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
        StoredPair stored = slots.pair(waiting, baby);
        field.multiply([&](int part) {
          Field::Part x = giant(part).first;
          Pair babies = stored(part);
          return Pair{field.subtract(part, x, babies.first), field.subtract(part, x, babies.second)};
        });
        waiting = -1;
      }
    }
  }
  slots.pair(product, product + 1).keep(field);
  field.leave();
}
