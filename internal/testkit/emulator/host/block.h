// What the emulated instructions need from the block that is running.
#pragma once

#include <stdint.h>

namespace emulator {

struct Index { unsigned x; };

// A thread's own state.
struct Thread {
  Index thread, block, threads, blocks;
  uint8_t* shared;
  const void* chain;  // the Chain or Borrow that last set the carry flag
};

Thread& self();

// Ends the launch with an error.
[[noreturn]] void fail(const char* why);

// Waits for all the threads that have not returned.
// Returns how many of them passed true.
int barrier(bool vote);

// Waits for the warp, and returns what each lane gave. That lasts until this lane's next exchange.
struct Parcel { uint32_t word[6]; };
const Parcel* exchange(const Parcel& given);

// Lane 4g+t gets columns 2t and 2t+1 of rows g and g+8 of A*B added to c, for each of
// `tiles` tiles of B. The lanes give A as for mma, and B lies as for wgmma.
void multiplyTiles(uint32_t* c, const Parcel* a, const uint8_t* b, int tiles, int halfBytes, int tileBytes);

// A copy of 16 bytes is made only when its thread awaits it. Until then its destination is garbage.
void copyLater(void* to, const void* from);
void copyNow();

// So is a bulk copy, which then adds one to its count. Asking for one that has not been
// started waits until it is, and lands nothing.
void startBulkCopy(void* to, const void* from, int bytes, uint64_t* count);
void landBulkCopy(uint64_t* count);

}  // namespace emulator
