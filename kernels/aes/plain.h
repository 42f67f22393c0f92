// The baseline for ctr: the textbook kernel, with one copy of each of the four
// tables in local memory and every round done for every block. Its reads conflict
// in a pattern that depends on the key, so it serves only to be measured.

FUNCTION u32 plainMixed(LOCAL const u32 *t, u32 r0, u32 r1, u32 r2, u32 r3) {
  return t[r0 & 0xff] ^ t[256 + (r1 >> 8 & 0xff)] ^ t[512 + (r2 >> 16 & 0xff)] ^ t[768 + (r3 >> 24)];
}

FUNCTION u32 plainSubstituted(LOCAL const u32 *t, u32 r0, u32 r1, u32 r2, u32 r3) {
  return (t[512 + (r0 & 0xff)] & 0xff) | (t[r1 >> 8 & 0xff] & 0xff00) | (t[r2 >> 16 & 0xff] & 0xff0000) |
         (t[512 + (r3 >> 24)] & 0xff000000);
}

MODE(plainCTR) {
  LOCAL_WORDS(tables, 4 * 256);
  for (u32 i = localIndex(); i < 256; i += GROUP_SIZE) {
    UNROLL
    for (int row = 0; row < 4; row++) tables[256 * row + i] = rotateBytes(params->table[i], row);
  }
  uint4 keys[ROUNDS + 1];
  UNROLL
  for (int r = 0; r <= ROUNDS; r++) keys[r] = params->roundKeys[r];
  groupBarrier();

  for (u64 i = globalIndex(); i < blocks; i += globalSize()) {
    uint4 data = in[i];
    uint4 s = xorBlocks(counterBlock(high, low, i), keys[0]);
    UNROLL
    for (int r = 1; r < ROUNDS; r++) s = FORWARD(plainMixed, tables, s, keys[r]);
    out[i] = xorBlocks(data, FORWARD(plainSubstituted, tables, s, keys[ROUNDS]));
  }
}
