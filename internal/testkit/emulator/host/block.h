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

// Arrives, with the whole warp, at a numbered barrier that opens for so many threads.
void handOver(int barrier, int threads, bool waits);

// Waits for all the threads of the cluster.
void clusterBarrier();

// Returns that of one of the cluster's blocks.
uint8_t* sharedMemoryOf(unsigned rank);

// A mailbox's delivery is whole when it has been expected, and the bytes that were counted add up to 0.
void openMailbox(const void* mailbox);
void countMail(const void* mailbox, int bytes, bool expects);
void awaitMail(const void* mailbox, unsigned parity);

// Waits for the warp, and returns what each lane gave. That lasts until this lane's next exchange.
struct Parcel { uint32_t word[6]; };
const Parcel* exchange(const Parcel& given);

// Returns the first word that a lane gave. A shuffle's source lane is data and not an address, so a trace does not show it.
uint32_t pick(const Parcel* given, unsigned lane);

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
