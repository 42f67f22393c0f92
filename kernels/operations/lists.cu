// Steps on vectors that multiply nothing, and so serve every size: widening short numbers,
// and making the lists of package resident's Padding, whose terms are used here.
//
// The sort has no atomic operation, since those are slow where many entries are in one group. Each thread has
// a band of a line's entries, with counters of its own. So the work is the same whatever the keys, and only addresses vary.
//
// Build flag: THREADS.
#include "wide.cuh"

// Sets each number of z to that of x, and zeros above it. No branch or address depends on a number.
extern "C" __global__ void __launch_bounds__(THREADS) widen(Word* __restrict__ z, const Word* __restrict__ x, size_t count, int zWords, int xWords) {
  size_t at = size_t(blockIdx.x) * THREADS + threadIdx.x, number = at / zWords, word = at % zWords;
  if (number < count) z[at] = word < xWords ? x[number * xWords + word] : 0;
}

// The entries of one band. A key is twice its entry's group, plus 1 if the entry is an inverse.
struct Band {
  int line, first, end;

  DEVICE Band(int entries, int bands) {
    int length = (entries + bands - 1) / bands;
    line = item() / bands;
    first = item() % bands * length;
    end = min(first + length, entries);
  }
};

// Counts each band's entries of each group. The counters begin as zero.
extern "C" __global__ void __launch_bounds__(THREADS)
    count(uint32_t* __restrict__ counters, const uint16_t* __restrict__ keys, int lines, int entries, int groups, int bands) {
  if (item() >= lines * bands) return;
  Band band(entries, bands);
  counters += size_t(item()) * groups;
  keys += size_t(band.line) * entries;
  for (int i = band.first; i < band.end; i++) counters[keys[i] / 2]++;
}

// Replaces each counter by the group's entries in the bands before it, and gives the size of each group.
extern "C" __global__ void __launch_bounds__(THREADS) total(uint32_t* __restrict__ sizes, uint32_t* __restrict__ counters, int lines, int groups, int bands) {
  if (item() >= lines * groups) return;
  uint32_t* counter = counters + size_t(item() / groups) * bands * groups + item() % groups;
  uint32_t sum = 0;
  for (int band = 0; band < bands; band++, counter += groups) {
    uint32_t own = *counter;
    *counter = sum;
    sum += own;
  }
  sizes[item()] = sum;
}

// Gives each group its start: the entries of the groups before it in its line.
extern "C" __global__ void __launch_bounds__(THREADS) scan(uint32_t* __restrict__ starts, const uint32_t* __restrict__ sizes, int lines, int groups) {
  if (item() >= lines) return;
  uint32_t sum = 0;
#pragma unroll 8
  for (int at = item() * groups; at < (item() + 1) * groups; at++) {
    starts[at] = sum;
    sum += sizes[at];
  }
}

// Writes where the entries' numbers lie, in the order of their groups.
extern "C" __global__ void __launch_bounds__(THREADS)
    scatter(uint32_t* __restrict__ sorted, uint32_t* __restrict__ counters, const uint32_t* __restrict__ starts, const uint16_t* __restrict__ keys,
            const uint32_t* __restrict__ firsts, uint32_t inverses, int lines, int entries, int groups, int bands) {
  if (item() >= lines * bands) return;
  Band band(entries, bands);
  counters += size_t(item()) * groups;
  starts += band.line * groups;
  keys += size_t(band.line) * entries;
  sorted += size_t(band.line) * entries;
  for (int i = band.first; i < band.end; i++) {
    uint32_t group = keys[i] / 2;
    sorted[starts[group] + counters[group]++] = firsts[band.line] + i + keys[i] % 2 * inverses;
  }
}

// Package resident has these too.
struct List {
  uint32_t start, count, place;
};

struct Level {
  uint32_t length, pieces, covered, least, firstProduct;

  // Returns a group's first piece in its line. A group of c entries that takes part needs at most c/covered + 1. From
  // it to the next group the first term grows by at least c/covered, and the second by at least 1, so they do not overlap.
  DEVICE uint32_t firstPiece(int group, uint32_t start, int entries, int groups) const {
    return start / covered + (groups <= entries / least ? group : start / least);
  }
};

// Makes the lists of a level, and their index. A thread has a piece.
extern "C" __global__ void __launch_bounds__(THREADS)
    pad(List* __restrict__ lists, uint32_t* __restrict__ index, const uint32_t* __restrict__ sorted, const uint32_t* __restrict__ starts,
        const uint32_t* __restrict__ sizes, const Level* __restrict__ levels, int number, uint32_t one, int lines, int entries, int groups) {
  Level level = levels[number];
  uint32_t own = item(), line = own / level.pieces, piece = own % level.pieces;
  if (line >= lines) return;
  starts += line * groups;
  auto firstPiece = [&](const Level& of, int group) { return of.firstPiece(group, starts[group], entries, groups); };

  // The piece can only belong to the last group that begins at or before it.
  int group = 0;
  for (int among = groups; among > 1; among -= among / 2) {
    if (firstPiece(level, group + among / 2) <= piece) group += among / 2;
  }
  uint32_t size = sizes[line * groups + group], before = (piece - firstPiece(level, group)) * level.length;
  lists[own] = List{own * level.length, level.length, own};
  index += size_t(own) * level.length;
  if (number == 0) {
    sorted += size_t(line) * entries + starts[group];
    for (uint32_t i = 0; i < level.length; i++) index[i] = before + i < size ? sorted[before + i] : one;
    return;
  }
  Level below = levels[number - 1];
  uint32_t products = size < level.least ? 0 : (size + below.covered - 1) / below.covered;
  uint32_t first = below.firstProduct + line * below.pieces + firstPiece(below, group);
  for (uint32_t i = 0; i < level.length; i++) index[i] = before + i < products ? first + before + i : 0;
}

// Makes a list for each of the first `kept` groups of each line, which names its product at the last level that it takes part in.
extern "C" __global__ void __launch_bounds__(THREADS)
    finish(List* __restrict__ lists, const uint32_t* __restrict__ starts, const uint32_t* __restrict__ sizes, const Level* __restrict__ levels,
           int count, int kept, int lines, int entries, int groups) {
  int line = item() / kept, group = item() % kept;
  if (line >= lines) return;
  uint32_t start = starts[line * groups + group], size = sizes[line * groups + group], product = 0;
  for (int i = 0; i < count; i++) {
    uint32_t there = levels[i].firstProduct + line * levels[i].pieces + levels[i].firstPiece(group, start, entries, groups);
    product = size >= levels[i].least ? there : product;
  }
  lists[item()] = List{product, 1, uint32_t(item())};
}
