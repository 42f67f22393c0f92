// The modes. Each kernel turns `blocks` blocks of `in` into as many of `out`, on
// any number of groups. (high, low) is the first counter or the IV.
#define MODE(name) \
  KERNEL name(GLOBAL const Params *params, GLOBAL const uint4 *in, GLOBAL uint4 *out, u64 blocks, u64 high, u64 low)

// Returns what the first column of the state adds to each column in a round.
FUNCTION uint4 spreadFirstColumn(const Cipher *c, u32 x) {
  return makeBlock(entry(c, x, 0), share(c, x, 3), share(c, x, 2), share(c, x, 1));
}

// CTR. `in` may be `out`.
//
// A run is the 256 counters that differ in their last byte alone; 32 threads
// share one. That byte reaches one column in round 1 and one byte of each column
// in round 2, so the rest of both rounds is done once for the run, and they cost
// a block 5 look-ups where they would cost 32.
MODE(ctr) {
  LOCAL_WORDS(table, TABLE_WORDS);
  Cipher cipher, *c = &cipher;
  prepare(c, table, params);

  u64 skipped = low % 256; // the first run's counters that come before the data
  for (u64 run = globalIndex() / 32 * 256; run < skipped + blocks; run += globalSize() / 32 * 256) {
    uint4 start = xorBlocks(counterBlock(high, low - skipped, run), c->keys[0]);
    uint4 first = FORWARD(mixed, c, start, c->keys[1]);
    u32 firstRest = first.x ^ share(c, start.w, 3);
    uint4 secondRest = xorBlocks(FORWARD(mixed, c, first, c->keys[2]), spreadFirstColumn(c, first.x));

    _Pragma("unroll 1")
    for (u32 last = localIndex() % 32; last < 256; last += 32) {
      u64 i = run + last - skipped; // wraps around for a skipped counter
      if (i >= blocks) continue;
      uint4 data = in[i];
      u32 column = firstRest ^ share(c, start.w ^ last << 24, 3);
      out[i] = xorBlocks(data, encryptAfter(c, xorBlocks(secondRest, spreadFirstColumn(c, column)), 2));
    }
  }
}

// Raw blocks. `in` may be `out`.
MODE(encryptBlocks) {
  LOCAL_WORDS(table, TABLE_WORDS);
  Cipher c;
  prepare(&c, table, params);
  for (u64 i = globalIndex(); i < blocks; i += globalSize()) out[i] = encrypt(&c, in[i]);
}

MODE(decryptBlocks) {
  LOCAL_WORDS(table, TABLE_WORDS);
  Cipher c;
  prepare(&c, table, params);
  for (u64 i = globalIndex(); i < blocks; i += globalSize()) out[i] = decrypt(&c, in[i]);
}

// CBC. A thread reads its neighbour's block, so `in` must not be `out`.
MODE(decryptCBC) {
  LOCAL_WORDS(table, TABLE_WORDS);
  Cipher c;
  prepare(&c, table, params);
  Wide iv = {high, low};
  for (u64 i = globalIndex(); i < blocks; i += globalSize())
    out[i] = xorBlocks(decrypt(&c, in[i]), i == 0 ? toBlock(iv) : in[i - 1]);
}
