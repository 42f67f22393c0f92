// The rounds of AES (FIPS 197) by table look-up.
//
// A block is a uint4 of columns, with row r in byte r of each. Entry v of the
// table is MixColumns of the column (S(v), 0, 0, 0), or its inverse's for
// decryption; the other rows' entries are that word rotated.
//
// Local memory holds the table 32 times over, word by word, and a thread reads
// only copy (its index mod 32). Where there are 32 banks, a thread so stays in a
// bank of its own: no read conflicts, whatever the key and the data.

// What the host sends for a call. Params in aes.go has the same layout.
typedef struct {
  uint4 roundKeys[15]; // in order of use
  u32 table[256];
  uint4 hashKeys[HASH_KEYS]; // H^(2^i)
} Params;

#define COPIES 32
#define TABLE_WORDS (256 * COPIES)

typedef struct {
  LOCAL const unsigned char *table;
  u32 copy; // the offset of this thread's copy in each row
  uint4 keys[ROUNDS + 1];
} Cipher;

// Fills the table and c. Every thread of the group must call it.
FUNCTION void prepare(Cipher *c, LOCAL u32 *table, GLOBAL const Params *params) {
  for (u32 i = localIndex(); i < TABLE_WORDS; i += GROUP_SIZE) table[i] = params->table[i / COPIES];
  c->table = (LOCAL const unsigned char *)table;
  c->copy = localIndex() % COPIES * 4;
  UNROLL
  for (int r = 0; r <= ROUNDS; r++) c->keys[r] = params->roundKeys[r];
  groupBarrier();
}

FUNCTION uint4 xorBlocks(uint4 a, uint4 b) { return makeBlock(a.x ^ b.x, a.y ^ b.y, a.z ^ b.z, a.w ^ b.w); }

// Returns the table's entry for the byte in the given row of a column.
FUNCTION u32 entry(const Cipher *c, u32 column, int row) {
  return *(LOCAL const u32 *)(c->table + rowOffset(column, row, c->copy));
}

// Returns what that byte adds to the column that it moves to.
FUNCTION u32 share(const Cipher *c, u32 column, int row) { return rotateBytes(entry(c, column, row), row); }

// Substitutes and mixes the column made of row 0 of r0, row 1 of r1 and so on.
FUNCTION u32 mixed(const Cipher *c, u32 r0, u32 r1, u32 r2, u32 r3) {
  return entry(c, r0, 0) ^ share(c, r1, 1) ^ share(c, r2, 2) ^ share(c, r3, 3);
}

// As mixed, with no mixing. An entry is (2s, s, s, 3s), so s is picked from it.
FUNCTION u32 substituted(const Cipher *c, u32 r0, u32 r1, u32 r2, u32 r3) {
  return (entry(c, r0, 0) >> 8 & 0xff) | (entry(c, r1, 1) & 0xff00) | (entry(c, r2, 2) & 0xff0000) |
         (entry(c, r3, 3) << 8 & 0xff000000);
}

// Returns s in every byte of an entry (14s, 9s, 13s, 11s): 14 + 9 + 13 + 11 = 1
// in GF(2^8), so decryption needs no second table.
FUNCTION u32 sumOfBytes(u32 e) {
  e ^= rotateBytes(e, 2);
  return e ^ rotateBytes(e, 1);
}

FUNCTION u32 unsubstituted(const Cipher *c, u32 r0, u32 r1, u32 r2, u32 r3) {
  return (sumOfBytes(entry(c, r0, 0)) & 0xff) | (sumOfBytes(entry(c, r1, 1)) & 0xff00) |
         (sumOfBytes(entry(c, r2, 2)) & 0xff0000) | (sumOfBytes(entry(c, r3, 3)) & 0xff000000);
}

// One round: ShiftRows or its inverse, f on each column, then the round's key.
#define FORWARD(f, c, s, key)                                                                         \
  xorBlocks(key, makeBlock(f(c, s.x, s.y, s.z, s.w), f(c, s.y, s.z, s.w, s.x), f(c, s.z, s.w, s.x, s.y), \
                           f(c, s.w, s.x, s.y, s.z)))
#define BACKWARD(f, c, s, key)                                                                        \
  xorBlocks(key, makeBlock(f(c, s.x, s.w, s.z, s.y), f(c, s.y, s.x, s.w, s.z), f(c, s.z, s.y, s.x, s.w), \
                           f(c, s.w, s.z, s.y, s.x)))

// Finishes an encryption whose state is s after the given round.
FUNCTION uint4 encryptAfter(const Cipher *c, uint4 s, int round) {
  UNROLL
  for (int r = 1; r < ROUNDS; r++)
    if (r > round) s = FORWARD(mixed, c, s, c->keys[r]);
  return FORWARD(substituted, c, s, c->keys[ROUNDS]);
}

FUNCTION uint4 encrypt(const Cipher *c, uint4 block) { return encryptAfter(c, xorBlocks(block, c->keys[0]), 0); }

// The equivalent inverse cipher, of section 5.3.5.
FUNCTION uint4 decrypt(const Cipher *c, uint4 block) {
  uint4 s = xorBlocks(block, c->keys[0]);
  UNROLL
  for (int r = 1; r < ROUNDS; r++) s = BACKWARD(mixed, c, s, c->keys[r]);
  return BACKWARD(unsubstituted, c, s, c->keys[ROUNDS]);
}

// A block as a big-endian number.
typedef struct {
  u64 high, low;
} Wide;

FUNCTION uint4 toBlock(Wide n) {
  return makeBlock(reverseBytes(n.high >> 32), reverseBytes(n.high), reverseBytes(n.low >> 32), reverseBytes(n.low));
}

FUNCTION Wide toWide(uint4 b) {
  Wide n = {(u64)reverseBytes(b.x) << 32 | reverseBytes(b.y), (u64)reverseBytes(b.z) << 32 | reverseBytes(b.w)};
  return n;
}

// Returns the counter block for (high, low) + i mod 2^128.
FUNCTION uint4 counterBlock(u64 high, u64 low, u64 i) {
  Wide n = {high + (low + i < low), low + i};
  return toBlock(n);
}
