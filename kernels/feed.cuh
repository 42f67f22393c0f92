// How the two matrices reach the tensor cores.
//
// A matrix is taken in parts of CHUNK groups, to bound the registers for sums. A multiplication takes
// the first matrix's parts upwards, and the second's downwards, since its extra group counts the wraps.
// A part comes in slices of SLICE pairs of groups of rows. A Feed has these members:
//
//   acquire(part)    returns the next slice, in shared memory
//   release(slice)   says that the warp is done with the oldest slice that it has
//   leave()          ends the kernel
//   BYTES            the shared memory that it takes, after the primes
//   TILE, STEP       the bytes from a tile to the next, and from 32 rows to the next
//
// Build flags: WARPS, CHUNK, SLICE, WGMMA, and STAGES: how many slices shared memory holds,
// or 0 if it holds them all. With WGMMA or no stages, a block may have fewer warps, in fours.
#pragma once

#include "tables.cuh"

constexpr int THREADS = 32 * WARPS;
constexpr int PARTS = (G + CHUNK - 1) / CHUNK, LAST_PART = CHUNK * (PARTS - 1), SLICES = (PAIRS + SLICE - 1) / SLICE;
static_assert(WARPS % 4 == 0 && PRIME_BYTES % 128 == 0);

DEVICE int blockThreads() { return STAGES && !WGMMA ? THREADS : blockDim.x; }

// Returns the first group of one of a multiplication's 2*PARTS parts.
DEVICE int firstGroup(int part) { return CHUNK * (part < PARTS ? part : 2 * PARTS - 1 - part); }

// Returns where a part lies, if the matrices lie group after group.
DEVICE int partOffset(int part) { return PRIME_BYTES + ((part >= PARTS) * G + firstGroup(part)) * GROUP_BYTES; }

// Starts to copy some of the tables to shared memory, with the whole block.
DEVICE void copyTables(int place, const uint8_t* from, int bytes) {
#pragma unroll 4
  for (int i = 16 * threadIdx.x; i < bytes; i += 16 * blockThreads()) ptx::copyAsync(ptx::sharedMemory() + place + i, from + i);
}

#if STAGES == 0

// The matrices stay in shared memory.
class Feed {
 public:
  static constexpr int BYTES = MATRIX_BYTES, TABLE_BYTES = MATRIX_BYTES, TILE = TILE_BYTES, STEP = 256;
  static_assert(SLICES == 1);

  DEVICE explicit Feed(const uint8_t* tables) {
    copyTables(0, tables, PRIME_BYTES + MATRIX_BYTES);
    ptx::awaitCopies();
    __syncthreads();
  }

  DEVICE const uint8_t* acquire(int part) { return ptx::sharedMemory() + partOffset(part); }
  DEVICE void release(int) {}
  DEVICE void leave() {}
};

#elif !WGMMA

// The whole block copies each part into one of two buffers, while it multiplies by the other.
class Feed {
  static constexpr int BUFFER_BYTES = (G - LAST_PART == CHUNK ? CHUNK + 1 : CHUNK) * GROUP_BYTES;

 public:
  static constexpr int BYTES = 2 * BUFFER_BYTES, TABLE_BYTES = MATRIX_BYTES, TILE = TILE_BYTES, STEP = 256;
  static_assert(SLICES == 1 && STAGES == 2);

  DEVICE explicit Feed(const uint8_t* tables) : tables(tables) {
    copyTables(0, tables, PRIME_BYTES);
    fetch(0);
    ptx::awaitCopies();
    __syncthreads();
  }

  DEVICE const uint8_t* acquire(int part) {
    // Past this barrier the part has landed, and everyone is done with the other buffer.
    ptx::awaitCopies();
    __syncthreads();
    fetch((part + 1) % (2 * PARTS));
    return ptx::sharedMemory() + place(part);
  }

  DEVICE void release(int) {}
  DEVICE void leave() { ptx::awaitCopies(); }

 private:
  const uint8_t* tables;

  static DEVICE int place(int part) { return PRIME_BYTES + part % 2 * BUFFER_BYTES; }

  DEVICE void fetch(int part) {
    int groups = min(CHUNK, G - firstGroup(part)) + (part == PARTS);
    copyTables(place(part), tables + partOffset(part), groups * GROUP_BYTES);
  }
};

#else

// Slices pass through a ring of stages by bulk copies. The last warp to release a stage starts the
// copy that refills it, so warps wait for each other only when they are a whole ring apart.
//
// package rns lays the slices out in the order of their use. Every part is padded to CHUNK
// groups, and has all its tiles' first 32 rows, then their next 32, and so on.
class Feed {
  struct Stage {
    uint64_t landings;
    uint32_t releases;
  };

 public:
  static constexpr int TILE = 256, STEP = 2 * CHUNK * TILE, STAGE_BYTES = SLICE * STEP;
  static constexpr int BYTES = STAGES * (STAGE_BYTES + sizeof(Stage)), TABLE_BYTES = 2 * PARTS * PAIRS * STEP;
  static_assert(G % CHUNK != 0, "the last part must have room for the wraps");
  static_assert(STAGES >= 2 && STAGES < 2 * PARTS * SLICES);

  DEVICE explicit Feed(const uint8_t* tables) : matrices(tables + PRIME_BYTES) {
    copyTables(0, tables, PRIME_BYTES);
    if (threadIdx.x < STAGES) {
      stages()[threadIdx.x].releases = 0;
      ptx::initLandings(&stages()[threadIdx.x].landings);
    }
    ptx::awaitCopies();
    __syncthreads();
#pragma unroll
    for (int i = 0; i < STAGES; i++) refill(i % SLICES, threadIdx.x == 0);
  }

  DEVICE const uint8_t* acquire(int) {
    const uint8_t* slice = buffer(next);
    ptx::awaitLanding(&stages()[next].landings, parity);
    next = ptx::opaque(after(next));  // if the stage is known, ptxas keeps every descriptor, and spills
    parity ^= next == 0;
    return slice;
  }

  DEVICE void release(int slice) {
    uint32_t last = blockThreads() / 32 - 1;
    refill((slice + STAGES) % SLICES, threadIdx.x % 32 == 0 && atomicInc(&stages()[oldest].releases, last) == last);
  }

  // A block must outlive its copies.
  DEVICE void leave() {
#pragma unroll 1
    for (int i = 0; i < STAGES; i++) acquire(0);
  }

 private:
  const uint8_t* matrices;
  int next = 0, oldest = 0;  // the stages to acquire and to release
  uint32_t parity = 0;       // of the turns that `next` has made
  int source = 0;            // where the slice that refills the oldest stage lies in the matrices

  static DEVICE int after(int stage) { return stage == STAGES - 1 ? 0 : stage + 1; }
  static DEVICE uint8_t* buffer(int stage) { return ptx::sharedMemory() + PRIME_BYTES + stage * STAGE_BYTES; }
  static DEVICE Stage* stages() { return reinterpret_cast<Stage*>(buffer(STAGES)); }

  // Every thread keeps count, and one of the block copies.
  DEVICE void refill(int slice, bool copies) {
    int bytes = min(SLICE, PAIRS - slice * SLICE) * STEP;
    if (copies) ptx::copyBulk(buffer(oldest), matrices + source, bytes, &stages()[oldest].landings);
    oldest = after(oldest);
    source = source + bytes == TABLE_BYTES ? 0 : source + bytes;
  }
};

#endif
