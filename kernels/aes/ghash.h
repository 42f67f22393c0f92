// GHASH (SP 800-38D) from integer multiplications. No branch or address depends
// on the key or the data.

// Returns the carry-less product of a and b.
// Each is split into four parts of every fourth bit. A column of the product of
// two parts sums at most 8 bits, so its carries end in the three unused bits above.
FUNCTION u64 carryless32(u32 a, u32 b) {
  u64 product = 0;
  UNROLL
  for (int k = 0; k < 4; k++) {
    u64 sum = 0;
    UNROLL
    for (int i = 0; i < 4; i++) sum ^= (u64)(a & 0x11111111u << i) * (b & 0x11111111u << ((k - i) & 3));
    product |= sum & (u64)0x1111111111111111 << k;
  }
  return product;
}

// The same for 64 bits, by Karatsuba's method.
FUNCTION Wide carryless64(u64 a, u64 b) {
  u64 low = carryless32(a, b), high = carryless32(a >> 32, b >> 32);
  u64 middle = carryless32(a ^ a >> 32, b ^ b >> 32) ^ low ^ high;
  Wide product = {high ^ middle >> 32, low ^ middle << 32};
  return product;
}

// Returns ab mod x^128 + x^7 + x^2 + x + 1. The top bit is the coefficient of 1,
// so multiplying by x shifts right, and the 255-bit product lacks a shift left.
FUNCTION Wide fieldProduct(Wide a, Wide b) {
  Wide low = carryless64(a.low, b.low), high = carryless64(a.high, b.high);
  Wide middle = carryless64(a.low ^ a.high, b.low ^ b.high);
  u64 p0 = low.low, p1 = low.high ^ middle.low ^ low.low ^ high.low;
  u64 p3 = high.high, p2 = high.low ^ middle.high ^ low.high ^ high.high;

  u64 z0 = p0 << 1, z1 = p1 << 1 | p0 >> 63, z2 = p2 << 1 | p1 >> 63, z3 = p3 << 1 | p2 >> 63;
  z1 ^= z0 << 63 ^ z0 << 62 ^ z0 << 57;
  Wide product = {z3 ^ z1 ^ z1 >> 1 ^ z1 >> 2 ^ z1 >> 7,
                  z2 ^ z0 ^ z0 >> 1 ^ z0 >> 2 ^ z0 >> 7 ^ z1 << 63 ^ z1 << 62 ^ z1 << 57};
  return product;
}

// Shortens a message to 2^level blocks that have the same hash, on at least as
// many threads. `in` must not be `out`.
//
// The hash is a polynomial in H. A thread takes the terms whose degrees are equal
// mod 2^level, and sums them by Horner's rule in H^(2^level).
KERNEL foldHash(GLOBAL const Params *params, GLOBAL const uint4 *in, GLOBAL uint4 *out, u64 blocks, u64 level) {
  u64 width = (u64)1 << level;
  if (globalIndex() >= width) return;
  Wide step = toWide(params->hashKeys[level]), sum = {0, 0};
  _Pragma("unroll 1")
  for (u64 i = (globalIndex() + blocks) & (width - 1); i < blocks; i += width) {
    Wide term = toWide(in[i]);
    sum = fieldProduct(sum, step);
    sum.high ^= term.high;
    sum.low ^= term.low;
  }
  out[globalIndex()] = toBlock(sum);
}
