// How a base's digits reach the warps of the other. Each base has digits of its own in shared memory,
// so the wait for one base's keeps the other's readers from their next writers.
//
// Build flags: those of seat.cuh.
#pragma once

#include "../../common/ptx_sync.cuh"
#include "seat.cuh"

// Writes the lane's digit, whose columns lie so many bytes apart.
DEVICE void putDigit(uint8_t* place, int length, uint32_t digit) {
  digit = ptx::opaque(digit);  // or the compiler branches around its computation
#pragma unroll
  for (int byte = 0; byte < 4; byte++) {
    if (Seat::owner()) place[byte * length] = digit >> 8 * byte;
  }
}

template <class Memory>
DEVICE void clearShared(Memory& memory) {
  for (int i = threadIdx.x; i < sizeof memory / 4; i += THREADS) reinterpret_cast<uint32_t*>(&memory)[i] = 0;
}

// A Crossing has these members:
//   Memory, and its open()        its shared memory, which every thread of the item opens before any other use
//   meet()                        a barrier for all those threads
//   Crossing(seat, memory, base)  the way for the warps of one base
//   show(digit)                   gives the other base the lane's digit, which is below 2^31
//   await()                       waits for the other base's digits
// Between the two a warp does what it can for the next round. Scheduling barriers keep that work there.
#if CLUSTER == 1

class Crossing {
 public:
  struct Memory {
    Digits digits[2];

    DEVICE void open() { clearShared(digits); }
  };

  static DEVICE void meet() { __syncthreads(); }

  DEVICE Crossing(const Seat& seat, Memory& memory, Base own) : seat(seat), own(own), digits(memory.digits[own].columns[0]) {}

  DEVICE void show(uint32_t digit) const {
    putDigit(digits + seat.place, Digits::LENGTH, digit);
    if (!SPLIT) return __syncthreads();
    ptx::signal(1 + own, THREADS);
    ptx::schedulingBarrier();
  }

  DEVICE void await() const {
    if (!SPLIT) return;
    ptx::schedulingBarrier();
    ptx::awaitSignal(2 - own, THREADS);
  }

 private:
  const Seat& seat;
  const Base own;
  uint8_t* const digits;
};

#else

// A warp gathers its chunk, 16 bytes in each of eight columns, and a lane sends one column to one block of the cluster.
class Crossing {
 public:
  struct Memory {
    Digits digits[2];
    alignas(16) uint8_t chunks[THREADS / 32][8][16];
    uint64_t mailboxes[2];

    DEVICE void open() {
      clearShared(chunks);
      if (threadIdx.x < 2) ptx::openMailbox(&mailboxes[threadIdx.x]);
    }
  };

  static DEVICE void meet() { ptx::syncCluster(); }

  DEVICE Crossing(const Seat&, Memory& memory, Base own) : chunks(memory.chunks[0][0]), inbox(&memory.mailboxes[1 - own]) {
#pragma unroll
    for (int turn = 0; turn < TURNS; turn++) {
      int block = min(receiver(turn), CLUSTER - 1);
      columns[turn] = ptx::inRegister(ptx::addressInBlock(memory.digits[own].columns[Seat::lane() % 8] + 16 * Seat::warp(), block));
      mailboxes[turn] = ptx::inRegister(ptx::addressInBlock(&memory.mailboxes[own], block));
    }
  }

  DEVICE void show(uint32_t digit) const {
    putDigit(chunks + place, 16, digit);
    __syncwarp();
    uint32_t words[4];
    loadWords(words, reinterpret_cast<const uint32_t*>(chunks + column));
#pragma unroll
    for (int turn = 0; turn < TURNS; turn++) ptx::sendIf(receiver(turn) < CLUSTER, columns[turn], words, mailboxes[turn]);
    __syncwarp();  // before the next digits overwrite these
    ptx::schedulingBarrier();
  }

  DEVICE void await() {
    ptx::schedulingBarrier();
    ptx::expectMailIf(first, inbox, 8 * 16 * CHUNKS);
    ptx::awaitMail(inbox, parity);
    parity ^= 1;
  }

 private:
  static constexpr int TURNS = (CLUSTER + 3) / 4;
  static DEVICE int receiver(int turn) { return 4 * turn + Seat::lane() / 8; }

  uint8_t* const chunks;
  uint64_t* const inbox;
  const uint32_t place = ptx::inRegister(threadIdx.x / 32 * 128 + 64 * Seat::value() + Seat::entry());
  const uint32_t column = ptx::inRegister(threadIdx.x / 32 * 128 + Seat::lane() % 8 * 16);
  const bool first = ptx::inRegister(threadIdx.x % (32 * WARPS) == 0);
  uint32_t columns[TURNS], mailboxes[TURNS], parity = 0;
};

#endif
