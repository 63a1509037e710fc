// A GPU on the host, for tests: it runs the kernels' own source, and stops at anything that a GPU would not promise.

#pragma once

#include <cstddef>
#include <cstdint>

namespace emulator {

// Threads

// The whole launch's shape, and the thread that is running.
struct Position {
    unsigned blocks, threads, block, thread;
};
extern Position position;

// A period lasts from the start of a block, or a barrier, to the next. Only what lies in different periods of one
// block, or in different launches, happens in a known order.
struct Clock {
    uint64_t launch, block, now;
};
extern Clock periods;

typedef void (*Entry)(const void* arguments);

// Runs a kernel to its end. Returns null, or what went wrong.
const char* launch(Entry entry, const void* arguments, unsigned blocks, unsigned threads);

// Ends the launch.
[[noreturn]] void fault(const char* problem);

// `site` tells apart the places in the source, since threads that wait for each other must do so at the same one.
void barrier(int site);

// Waits for the thread's warp, and returns each lane's value.
const uint32_t* exchange(int site, unsigned mask, uint32_t value);

// Memory. An address names an allocation and an offset, and means nothing to the host.

// What memory holds before it is written, and what the library fills it with to make it so again: a NaN.
constexpr uint32_t POISON = 0x7fbadbad;

enum Use { READ, WRITE, ATOMIC };

// Zero if there is no room. Shared memory is that of the running block, whichever that is.
uint64_t allocate(size_t bytes, bool is_shared = false);
bool release(uint64_t address);
size_t free_bytes();
size_t total_bytes();

// From the host. They return null, or what went wrong.
const char* fill(uint64_t address, uint32_t value, size_t words);
const char* copy(uint64_t address, void* host, size_t bytes, Use use);

// From a kernel. ATOMIC only reads, and must be followed by `finish_atomic`.
void access(const void* address, void* value, size_t bytes, Use use);
void finish_atomic(const void* address, const void* value);

// Counts a declaration toward the running kernel's limit, and returns its address.
uint64_t shared_memory(uint64_t address, size_t bytes);

// The kernels, in a list that each joins when the library is loaded.
struct Kernel {
    const char* name;
    Entry entry;
    size_t argument_bytes;
    Kernel* next;
    // The most threads in a block, once the PTX has said so.
    unsigned most_threads = 0;

    static inline Kernel* first = nullptr;

    Kernel(const char* name, Entry entry, size_t argument_bytes)
        : name(name), entry(entry), argument_bytes(argument_bytes), next(first) {
        first = this;
    }
};

}  // namespace emulator
