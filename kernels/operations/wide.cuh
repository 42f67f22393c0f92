// What the kernels share that give a thread an item, in words of 64 bits.
//
// Build flag: THREADS.
#pragma once
#include "../common/words.cuh"

using Word = uint64_t;
using Wide = unsigned __int128;

static DEVICE int item() { return blockIdx.x * THREADS + threadIdx.x; }

// Returns all ones for a bit of 1, and zero for 0.
static DEVICE Word maskOf(uint32_t bit) { return int64_t(int32_t(ptx::opaque(-bit))); }
