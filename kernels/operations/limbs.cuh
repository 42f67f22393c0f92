// Signed numbers in limbs of 30 bits, in the registers of 1 to 32 lanes of a warp.
// The whole warp must make every call together, with the same number of lanes to a number.
#pragma once

#include "../common/words.cuh"

// A lane holds 1024 bits of an operand, and has 26 to spare.
constexpr int LIMB_BITS = 30, LIMBS = 35;
constexpr int32_t LIMB_MASK = (1 << LIMB_BITS) - 1;

// Returns the number in [-2^29, 2^29) that is congruent to x modulo 2^30.
DEVICE int32_t balanced(uint32_t x) { return int32_t(x << (32 - LIMB_BITS)) >> (32 - LIMB_BITS); }

// The lanes that share a number. There are a power of two of them.
struct Team {
  int lanes, lane;

  DEVICE explicit Team(int lanes) : lanes(lanes), lane(threadIdx.x % lanes) {}

  DEVICE bool last() const { return lane == lanes - 1; }
  // Lane numbers wrap around.
  DEVICE int32_t from(int other, int32_t value) const { return __shfl_sync(ALL_LANES, value, other, lanes); }
  DEVICE bool any(bool vote) const { return __ballot_sync(ALL_LANES, vote) >> (threadIdx.x % 32 - lane) << (32 - lanes); }
};

// Lane i holds limbs LIMBS*i and up. The very last limb has the sign. In a settled number every
// other is in [0, 2^30). In a loose one a lane's first limb may be out of that by 2, except in lane 0.
struct Number {
  Team team;
  int32_t limb[LIMBS];

  // Sets 2^(30 place).
  DEVICE Number(Team team, int place) : team(team) {
#pragma unroll
    for (int i = 0; i < LIMBS; i++) limb[i] = LIMBS * team.lane + i == place;
  }

  // Sets a number of so many words, divided by 2^shift.
  DEVICE Number(Team team, const uint32_t* words, int count, int shift = 0) : team(team) {
    auto word = [&](int i) { return i < count ? words[i] : 0; };
#pragma unroll
    for (int i = 0; i < LIMBS; i++) {
      uint32_t bit = LIMB_BITS * (LIMBS * team.lane + i) + shift;
      limb[i] = __funnelshift_r(word(bit / 32), word(bit / 32 + 1), bit) & LIMB_MASK;
    }
  }

  static DEVICE Number zero(Team team) { return Number(team, -1); }

  // Returns the number modulo 2^32.
  DEVICE uint32_t low() const { return team.from(0, limb[0] | uint32_t(limb[1]) << LIMB_BITS); }

  // Returns the OR of this lane's limbs from `first` on.
  DEVICE int32_t anyBits(int first = 0) const {
    int32_t bits = 0;
#pragma unroll
    for (int i = first; i < LIMBS; i++) bits |= limb[i];
    return bits;
  }

  // Sets this lane's last limb to `top`, less the carry that goes to the next lane. Returns the carry into this one.
  DEVICE int32_t passCarry(int64_t top) {
    limb[LIMBS - 1] = team.last() ? top : top & LIMB_MASK;
    return team.from(team.lane - 1, team.last() ? 0 : top >> LIMB_BITS);
  }

  // Carries until the number is settled. A limb may have been as large as the sum of two.
  DEVICE void settle() {
    int32_t carry = 0;
#pragma unroll 1
    do {
#pragma unroll
      for (int i = 0; i < LIMBS - 1; i++) {
        carry += limb[i];
        limb[i] = carry & LIMB_MASK;
        carry >>= LIMB_BITS;
      }
      carry = passCarry(limb[LIMBS - 1] + carry);
    } while (__any_sync(ALL_LANES, carry));
  }

  // Replaces the number by its absolute value, settled, and returns the sign that it had.
  DEVICE int32_t takeSign() {
    settle();
    int32_t sign = negative() ? -1 : 1;
#pragma unroll
    for (int i = 0; i < LIMBS; i++) limb[i] *= sign;
    settle();
    return sign;
  }

  // The functions below are for settled numbers.

  DEVICE bool negative() const { return team.from(team.lanes - 1, limb[LIMBS - 1]) < 0; }
  DEVICE bool isOne() const { return !team.any(anyBits(1) | (limb[0] ^ (team.lane == 0))); }

  // Adds x times -1, 0 or 1.
  DEVICE void add(const Number& x, int32_t times) {
#pragma unroll
    for (int i = 0; i < LIMBS; i++) limb[i] += times * x.limb[i];
    settle();
  }

  // Divides by 2^30, and puts a limb in at the top.
  DEVICE void shiftIn(int32_t top) {
    int32_t above = team.from(team.lane + 1, limb[0]);
#pragma unroll
    for (int i = 0; i < LIMBS - 1; i++) limb[i] = limb[i + 1];
    limb[LIMBS - 1] = team.last() ? top : above;
  }

  // Writes the number, which is not negative, times 2^shift. It takes LIMBS words of shared memory for each thread.
  DEVICE void store(uint32_t* words, int count, int shift = 0) const {
    uint32_t* all = reinterpret_cast<uint32_t*>(ptx::sharedMemory()) + LIMBS * (threadIdx.x - team.lane);
#pragma unroll
    for (int i = 0; i < LIMBS; i++) all[LIMBS * team.lane + i] = limb[i];
    __syncwarp();
#pragma unroll 1
    for (int w = team.lane; w < count; w += team.lanes) {
      int bit = 32 * w - shift;
      uint32_t word = 0;
#pragma unroll 1
      for (int i = max(bit, 0) / LIMB_BITS; LIMB_BITS * i < bit + 32; i++) {
        int up = LIMB_BITS * i - bit;
        word |= up < 0 ? all[i] >> -up : all[i] << up;
      }
      words[w] = word;
    }
  }
};

// Sets a number to a multiple of 2^30, divided by that. The multiple comes as a sum for each limb in
// turn, of at most 2^61. A sum may depend on that limb of the number itself, which ends up loose.
class Quotient {
 public:
  DEVICE explicit Quotient(Number& z) : z(z) {}

  // A compiler that sees where the factors come from widens them first, and needs three multiplications for one.
  DEVICE void add(int32_t a, int32_t b) { sum += int64_t(int32_t(ptx::opaque(a))) * int32_t(ptx::opaque(b)); }

  // Ends the sum for limb i.
  DEVICE void next(int i) {
    (i ? z.limb[i - 1] : lowest) = sum & LIMB_MASK;
    sum >>= LIMB_BITS;
  }

  // Lane 0's lowest limb is zero, which is what the last lane must receive.
  DEVICE void end() { z.limb[0] += z.passCarry(sum + z.team.from(z.team.lane + 1, lowest)); }

 private:
  Number& z;
  int64_t sum = 0;
  int32_t lowest = 0;
};
