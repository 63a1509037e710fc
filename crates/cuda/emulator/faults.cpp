// The emulator's own test: kernels with a planted fault each, which it must name in every order of threads.

#include <stdio.h>

#include "platform.h"
// Only after the platform.
#include "../kernels/memory.cuh"

typedef const Span<float>& Data;

struct Case {
    const char* name;
    // Null for a kernel that is right.
    const char* expected;
    void (*kernel)(Data);
    unsigned blocks = 2, threads = THREADS;
};

constexpr u32 WRITTEN = 2 * THREADS, LENGTH = 4 * THREADS;

const Case CASES[] = {
    {"a sum over a block", nullptr, [](Data data) {
         SHARED(float, sums, THREADS / WARP);
         float sum = threadIdx.x;
         for (u32 distance = 1; distance < WARP; distance *= 2) sum += __shfl_xor_sync(ALL_LANES, sum, distance);
         if (threadIdx.x % WARP == 0) sums.set(threadIdx.x / WARP, sum);
         __syncthreads();
         if (total(sums.get4(0)) != THREADS * (THREADS - 1) / 2) emulator::fault("a wrong sum");
         atomicAdd(data.at(0), 1.0f);
     }},
    {"past a span", "out of bounds", [](Data data) { Span<float>{data.data, 5}.get4(4); }},
    {"past an allocation", "out of bounds", [](Data data) { Span<float>{data.data, 9999}.get(LENGTH); }},
    {"a null pointer", "out of bounds", [](Data) { Span<float>{nullptr, 1}.get(0); }},
    {"a misaligned vector", "misaligned", [](Data data) { data.get4(2); }},
    {"unwritten memory", "never written", [](Data data) { data.get(WRITTEN); }},
    {"an atomic on unwritten memory", "never written", [](Data data) { atomicAdd(data.at(WRITTEN), 1.0f); }},
    {"another block's shared memory", "never written", [](Data) {
         SHARED(float, tile, THREADS);
         if (blockIdx.x == 0) tile.set(threadIdx.x, 1.0f);
         tile.get(threadIdx.x);
     }},
    {"two blocks write", "race", [](Data data) { data.set(threadIdx.x, 1.0f); }},
    {"a neighbour's word", "race", [](Data data) { data.set(thread_index(), data.get(thread_index() ^ 1)); }},
    {"one of many readers writes", "race", [](Data data) {
         if (data.get(0) == 0 && thread_index() == 255) data.set(0, 0);
     }},
    {"a read beside atomics", "race", [](Data data) {
         atomicAdd(data.at(0), 1.0f);
         if (thread_index() == 0) data.get(0);
     }},
    {"a missing barrier", "race", [](Data) {
         SHARED(float, tile, THREADS);
         tile.set(threadIdx.x, 1.0f);
         __syncthreads();
         tile.set(threadIdx.x, tile.get(threadIdx.x ^ 64));
     }},
    {"a barrier that some skip", "diverge", [](Data) { if (threadIdx.x < 64) __syncthreads(); }},
    {"two barriers", "diverge", [](Data) { if (threadIdx.x < 64) __syncthreads(); else __syncthreads(); }},
    {"a shuffle that some skip", "diverge", [](Data) { if (threadIdx.x % 2) __shfl_xor_sync(ALL_LANES, 1.0f, 2); }},
    {"49 KiB of shared memory", "too much", [](Data) {
         SHARED(float, one, 48 * 256);
         SHARED(float, two, 256);
         one.empty(), two.empty();
     }},
    {"too many threads", "out of range", [](Data) {}, 1, 1025},
    {"no blocks", "out of range", [](Data) {}, 0},
    {"too many blocks", "out of range", [](Data) {}, 1u << 31},
};

int main() {
    static const Case* current;
    int missed = 0;
    for (const Case& test : CASES) {
        for (int order = 0; order < 3; order++) {
            const uint64_t address = emulator::allocate(4 * LENGTH);
            emulator::fill(address, 0, WRITTEN);
            const Span<float> data{reinterpret_cast<float*>(address), LENGTH};
            current = &test;
            const auto entry = [](const void* data) { current->kernel(*static_cast<const Span<float>*>(data)); };
            const char* found = emulator::launch(entry, &data, test.blocks, test.threads);
            if (test.expected ? found && strstr(found, test.expected) : !found) continue;
            printf("%s: %s\n", test.name, found ? found : "no fault was found");
            missed++;
        }
    }
    printf("%d missed\n", missed);
    return missed != 0;
}
