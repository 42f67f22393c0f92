// Runs a grid on the calling thread, a block or a cluster of blocks at a time, with a fiber for each of its threads.
// A fiber runs until it has to wait, and the last to be woken runs first. So one
// warp gets as far ahead of the others as the barriers allow, which brings out races.
#undef _FORTIFY_SOURCE  // its longjmp refuses to change stacks

#include "block.h"

#include <setjmp.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <map>
#include <utility>
#include <vector>

namespace emulator {
namespace {

constexpr size_t STACK_BYTES = 64 << 10;
constexpr int GARBAGE = 0xa5;

// As in package cuda, every parameter travels as one word.
using Word = uint64_t;
using Kernel = void (*)(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word);

struct Block;
struct Warp;

struct Fiber : Thread {
  Block* home;
  Warp* warp;
  jmp_buf resume;
  std::vector<std::pair<void*, const void*>> copies;
};

struct Meeting {
  std::vector<Fiber*> waiting;
  int arrived = 0, votes = 0, outcome = 0;
};

struct Warp {
  Meeting meeting;
  Parcel parcels[2][32];  // the fastest lane may be one exchange ahead of the slowest
  int turn = 0;
};

struct BulkCopy {
  void* to = nullptr;  // null unless it is under way
  const void* from;
  int bytes;
  Meeting started;
};

struct Mailbox {
  int bytes = 0;
  bool expected = false;
  unsigned deliveries = 0;
  Meeting readers;
};

struct Block {
  uint8_t* shared;
  Meeting barrier, numbered[16];
  int live;
};

struct Grid {
  Kernel kernel;
  const Word* args;
  std::vector<Fiber> fibers;
  std::vector<Warp> warps;
  std::vector<Block> blocks;
  std::vector<Fiber*> ready;
  Meeting cluster;
  std::map<const void*, Mailbox> mailboxes;
  std::map<uint64_t*, BulkCopy> bulkCopies;  // by their counts
  Fiber* running;
  jmp_buf launcher;
  const char* error = nullptr;
  uint8_t* memory;  // the stacks, then each block's shared memory
  size_t memoryBytes;
  uint64_t trace = 0;
};

thread_local Grid* grid;

[[noreturn]] void runNext() {
  if (grid->ready.empty()) _longjmp(grid->launcher, 1);
  grid->running = grid->ready.back();
  grid->ready.pop_back();
  _longjmp(grid->running->resume, 1);
}

void suspend() {
  if (!_setjmp(grid->running->resume)) runNext();
}

void release(Meeting& meeting) {
  grid->ready.insert(grid->ready.end(), meeting.waiting.begin(), meeting.waiting.end());
  meeting.waiting.clear();
  meeting.outcome = meeting.votes;
  meeting.arrived = meeting.votes = 0;
}

void attend(Meeting& meeting, int expected) {
  if (++meeting.arrived == expected) return release(meeting);
  meeting.waiting.push_back(grid->running);
  suspend();
}

void fiberMain() {
  for (;;) {
    suspend();
    const Word* a = grid->args;
    grid->kernel(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11], a[12], a[13], a[14], a[15]);
    Block& block = *grid->running->home;
    if (--block.live == block.barrier.arrived) release(block.barrier);
  }
}

// ucontext makes the stack, and the far cheaper longjmp does the switching.
void spawn(Fiber& fiber, uint8_t* stack) {
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = {stack, 0, STACK_BYTES};
  makecontext(&context, fiberMain, 0);
  grid->running = &fiber;
  if (!_setjmp(grid->launcher)) setcontext(&context);
}

void runCluster(unsigned firstBlock) {
  for (Block& block : grid->blocks) block.live = grid->fibers.size() / grid->blocks.size();
  for (Fiber& fiber : grid->fibers) {
    fiber.block.x = firstBlock + (fiber.home - grid->blocks.data());
    grid->ready.push_back(&fiber);
  }
  grid->mailboxes.clear();
  if (!_setjmp(grid->launcher)) runNext();
  for (Block& block : grid->blocks) {
    if (block.live && !grid->error) grid->error = "some threads wait for others that never come";
    for (Meeting& meeting : block.numbered) {
      if (meeting.arrived && !grid->error) grid->error = "a block ends with a signal that nobody has awaited";
    }
  }
  for (auto& [count, copy] : grid->bulkCopies) {
    if (copy.to && !grid->error) grid->error = "a block ends before its bulk copy has landed";
  }
}

Mailbox& opened(const void* mailbox) {
  auto found = grid->mailboxes.find(mailbox);
  if (found == grid->mailboxes.end()) fail("a mailbox is used before it is opened");
  return found->second;
}

void record(const void* place) {
  if (!grid) return;
  // What lies at a different address in every launch is recorded by its offset.
  uint64_t address = uintptr_t(place);
  auto within = [&](const void* base, size_t bytes) { if (address - uintptr_t(base) < bytes) address -= uintptr_t(base); };
  within(grid->memory, grid->memoryBytes);
  within(grid->fibers.data(), grid->fibers.size() * sizeof(Fiber));
  within(grid->warps.data(), grid->warps.size() * sizeof(Warp));
  grid->trace = (grid->trace ^ grid->trace >> 29 ^ address) * 0x9e3779b97f4a7c15;
}

}  // namespace

Thread& self() { return *grid->running; }

void fail(const char* why) {
  grid->error = why;
  _longjmp(grid->launcher, 1);
}

int barrier(bool vote) {
  Block& block = *grid->running->home;
  block.barrier.votes += vote;
  attend(block.barrier, block.live);
  return block.barrier.outcome;
}

void clusterBarrier() { attend(grid->cluster, grid->fibers.size()); }

uint8_t* sharedMemoryOf(unsigned rank) {
  if (rank >= grid->blocks.size() || !grid->blocks[rank].live) fail("a block is not in the cluster, or has ended");
  return grid->blocks[rank].shared;
}

void openMailbox(const void* mailbox) { grid->mailboxes[mailbox] = {}; }

void countMail(const void* mailbox, int bytes, bool expects) {
  Mailbox& box = opened(mailbox);
  if (expects && box.expected) fail("a delivery is expected before the last is whole");
  box.bytes += bytes;
  box.expected |= expects;
  if (!box.expected || box.bytes != 0) return;
  box.expected = false;
  box.deliveries++;
  release(box.readers);
}

void awaitMail(const void* mailbox, unsigned parity) {
  Mailbox& box = opened(mailbox);
  while (box.deliveries % 2 == parity) {
    box.readers.waiting.push_back(grid->running);
    suspend();
  }
}

void handOver(int barrier, int threads, bool waits) {
  if (barrier < 1 || barrier > 15 || threads % 32) fail("there is no such barrier");
  exchange({});
  Meeting& meeting = grid->running->home->numbered[barrier];
  if (waits) attend(meeting, threads);
  else if (++meeting.arrived == threads) release(meeting);
}

const Parcel* exchange(const Parcel& given) {
  unsigned thread = self().thread.x;
  Warp& warp = *grid->running->warp;
  Parcel* parcels = warp.parcels[warp.turn];
  parcels[thread % 32] = given;
  if (warp.meeting.arrived == 31) warp.turn ^= 1;
  attend(warp.meeting, 32);
  return parcels;
}

uint32_t pick(const Parcel* given, unsigned lane) { return given[lane].word[0]; }

void multiplyTiles(uint32_t* c, const Parcel* a, const uint8_t* b, int tiles, int halfBytes, int tileBytes) {
  int g = self().thread.x % 32 / 4, t = self().thread.x % 4;
  uint8_t rows[2][32], column[32];
  for (int i = 0; i < 16; i++) memcpy(rows[i % 2] + i / 2 % 2 * 16 + i / 4 * 4, &a[4 * g + i / 4].word[i % 4], 4);
  for (int tile = 0; tile < tiles; tile++) {
    for (int side = 0; side < 2; side++) {
      for (int half = 0; half < 2; half++) memcpy(column + 16 * half, b + tile * tileBytes + half * halfBytes + 16 * (2 * t + side), 16);
      for (int row = 0; row < 2; row++) {
        int sum = 0;
        for (int k = 0; k < 32; k++) sum += int16_t(rows[row][k]) * int16_t(column[k]);
        c[4 * tile + 2 * row + side] += sum;
      }
    }
  }
}

void copyLater(void* to, const void* from) {
  memset(to, GARBAGE, 16);
  grid->running->copies.emplace_back(to, from);
}

void copyNow() {
  for (auto [to, from] : grid->running->copies) memcpy(to, from, 16);
  grid->running->copies.clear();
}

void startBulkCopy(void* to, const void* from, int bytes, uint64_t* count) {
  BulkCopy& copy = grid->bulkCopies[count];
  if (copy.to) fail("a bulk copy starts before the last has been awaited");
  copy.to = memset(to, GARBAGE, bytes);
  copy.from = from;
  copy.bytes = bytes;
  release(copy.started);
}

void landBulkCopy(uint64_t* count) {
  BulkCopy& copy = grid->bulkCopies[count];
  if (!copy.to) {
    copy.started.waiting.push_back(grid->running);
    return suspend();
  }
  memcpy(copy.to, copy.from, copy.bytes);
  copy.to = nullptr;
  ++*count;
}

// Returns null, or why the launch failed. *trace gets a digest of the branches and
// addresses of a kernel that was compiled to report them.
extern "C" const char* launch(Kernel kernel, const Word* args, unsigned blocks, unsigned cluster, unsigned threads, size_t sharedBytes,
                              uint64_t* trace) {
  if (blocks % cluster) return "the grid is not whole clusters";
  unsigned warps = (threads + 31) / 32;
  Grid state{kernel, args, std::vector<Fiber>(cluster * threads), std::vector<Warp>(cluster * warps), std::vector<Block>(cluster)};
  constexpr size_t PAGE = 4096;
  size_t stacksBytes = state.fibers.size() * STACK_BYTES;
  size_t fencedBytes = (sharedBytes / PAGE + 2) * PAGE;  // what is over shows a write past the end
  state.memoryBytes = stacksBytes + cluster * fencedBytes;
  void* mapping = mmap(nullptr, state.memoryBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapping == MAP_FAILED) return "no memory for the fibers' stacks";
  state.memory = static_cast<uint8_t*>(mapping);
  grid = &state;
  for (unsigned rank = 0; rank < cluster; rank++) {
    Block& block = state.blocks[rank];
    block.shared = state.memory + stacksBytes + rank * fencedBytes;
    for (unsigned i = 0; i < threads; i++) {
      Fiber& fiber = state.fibers[rank * threads + i];
      static_cast<Thread&>(fiber) = {{i}, {0}, {threads}, {blocks}, block.shared, nullptr};
      fiber.home = &block;
      fiber.warp = &state.warps[rank * warps + i / 32];
      spawn(fiber, state.memory + (rank * threads + i) * STACK_BYTES);
    }
  }
  for (unsigned first = 0; first < blocks && !state.error; first += cluster) {
    memset(state.memory + stacksBytes, GARBAGE, cluster * fencedBytes);
    runCluster(first);
    for (Block& block : state.blocks) {
      for (size_t i = sharedBytes; i < fencedBytes; i++) {
        if (block.shared[i] != GARBAGE) state.error = "a write past the end of shared memory";
      }
    }
  }
  grid = nullptr;
  munmap(mapping, state.memoryBytes);
  *trace = state.trace;
  return state.error;
}

// The compiler calls these at every basic block and memory access of a traced kernel.
extern "C" {
void __sanitizer_cov_trace_pc() { record(__builtin_return_address(0)); }
void __asan_handle_no_return() {}
void __asan_loadN_noabort(void* address, size_t) { record(address); }
void __asan_storeN_noabort(void* address, size_t) { record(address); }
#define ACCESS(bytes)                                                  \
  void __asan_load##bytes##_noabort(void* address) { record(address); } \
  void __asan_store##bytes##_noabort(void* address) { record(address); }
ACCESS(1) ACCESS(2) ACCESS(4) ACCESS(8) ACCESS(16)
}

}  // namespace emulator
