// The scheduling of tasks whose numbers of steps differ, whatever the tasks are.
//
// A task lives in a record in global memory, and a worker is the lanes that
// run it. A launch is given a list of records. Worker i starts with entry i, and the
// schedule says what it does when that task ends:
//
//   STATIC   nothing more: there is a worker for each entry
//   STRIDED  entries i + W, i + 2W and so on, for W workers, each at once
//   QUEUE    the next entry that nobody has, once `refill` workers of its warp are idle
//   ROUNDS   as STATIC, in launches of few steps
//
// A warp makes at most `steps` steps in a launch. The tasks that are not done by then
// go on the list of survivors, with no gaps, which is the list of the next launch.
// So no launch runs for long, and a task's result never depends on the schedule.
#pragma once

#include "../common/words.cuh"

// The values are those of package sched.
enum Schedule { STATIC, STRIDED, QUEUE, ROUNDS };

// What a launch counts. The host clears both.
struct Counters { int survivors, drawn; };

struct Work {
  uint4* memory;
  const int* list;  // the records' places in memory
  int* survivors;
  Counters* counters;
  int count, schedule, refill, steps;
};

// Defines the kernel `run`, which schedules a Task.
#define TASKS_KERNEL(Task, threads, blocks)                                                                         \
  extern "C" __global__ void __launch_bounds__(threads, blocks)                                                     \
      run(uint4* memory, const int* list, int* survivors, Counters* counters, int count, int schedule, int refill,  \
          int steps) {                                                                                              \
    runTasks<Task>({memory, list, survivors, counters, count, schedule, refill, steps});                            \
  }

// Returns the entry that an idle worker draws from the queue. `busy` has the lanes that draw none.
template <int Lanes>
DEVICE int draw(const Work& work, uint32_t busy) {
  int lane = threadIdx.x % 32, first = 0;
  if (lane == 0) first = atomicAdd(&work.counters->drawn, __popc(~busy) / Lanes);
  return __shfl_sync(ALL_LANES, first, 0) + __popc(~busy & ((1u << lane) - 1)) / Lanes;
}

// A Task has these members:
//   WIDTH                 the lanes of a worker
//   Task(memory)          makes a worker with no task. What all tasks share lies at the start of memory
//   start(now, record)    takes a task up from its record, if `now`. Otherwise the record is
//                         the one that the worker had last, or the first on the list
//   step()                must touch no memory once the task is done, or if none was started
//   done()
//   finish(record)        writes the task back, done or not, such that start can take it up again
// The whole warp calls start and step together, so a worker's lanes may exchange values there.
template <class Task>
DEVICE void runTasks(const Work& work) {
  constexpr int Lanes = Task::WIDTH;
  int workers = gridDim.x * blockDim.x / Lanes, entry = (blockIdx.x * blockDim.x + threadIdx.x) / Lanes;
  int place = work.list[0], steps = work.steps;
  bool running = false;
  Task task(work.memory);
#pragma unroll 1
  for (;;) {
    bool starts = !running && entry < work.count;
    if (starts) place = work.list[entry], running = true;
    uint32_t busy = __ballot_sync(ALL_LANES, running);
    if (!busy) return;
    task.start(starts, work.memory + place);
    if constexpr (Lanes > 1) __syncwarp();  // all of a worker's lanes read its record before one writes it

    int fewest = max(0, __popc(busy) - work.refill * Lanes);
#pragma unroll 1
    for (;; steps--) {
      if (running && (task.done() || steps == 0)) {
        task.finish(work.memory + place);
        if (!task.done() && threadIdx.x % Lanes == 0) work.survivors[atomicAdd(&work.counters->survivors, 1)] = place;
        running = false;
      }
      busy = __ballot_sync(ALL_LANES, running);
      if (__popc(busy) <= fewest) break;
      task.step();
    }

    if (work.schedule == QUEUE) entry = workers + draw<Lanes>(work, busy);
    else if (work.schedule != STRIDED) return;
    else if (!running) entry = min(entry + workers, work.count);
  }
}
