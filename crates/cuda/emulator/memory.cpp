// Every word remembers who last wrote and read it, so a race is found whichever of its threads comes first.

#include <stdlib.h>
#include <string.h>

#include "emulator.h"

namespace emulator {
namespace {

constexpr size_t CAPACITY = 256 << 20, MOST_SHARED_BYTES = 48 << 10;
constexpr unsigned OFFSET_BITS = 40, MOST_ALLOCATIONS = 1 << 12, THREAD_BITS = 10;

struct Word {
    // Stored so that the zeros of fresh pages read as POISON.
    uint32_t value_xor_poison;
    bool was_atomic;
    // A period and a thread.
    uint64_t written, read;
};

struct Allocation {
    Word* words;
    size_t bytes;
    bool is_shared;
    // The last launch that declared this shared memory.
    uint64_t declared;
};

// The first is never used, so that a null pointer is out of bounds.
Allocation allocations[MOST_ALLOCATIONS];
unsigned last_allocation;
size_t used_bytes;

Allocation& allocation_of(uint64_t address) { return allocations[(address >> OFFSET_BITS) % MOST_ALLOCATIONS]; }

Word* find(uint64_t address, size_t bytes) {
    const Allocation& allocation = allocation_of(address);
    const uint64_t offset = address % (uint64_t(1) << OFFSET_BITS);
    return offset % 4 == 0 && offset + bytes <= allocation.bytes ? allocation.words + offset / 4 : nullptr;
}

}  // namespace

uint64_t allocate(size_t bytes, bool is_shared) {
    if (!is_shared && bytes > free_bytes()) return 0;
    // Going round leaves a freed address unused for as long as possible.
    for (unsigned tried = 0; tried < MOST_ALLOCATIONS; tried++) {
        last_allocation = last_allocation % (MOST_ALLOCATIONS - 1) + 1;
        if (allocations[last_allocation].words) continue;
        allocations[last_allocation] = {static_cast<Word*>(calloc(bytes / 4 + 1, sizeof(Word))), bytes, is_shared, 0};
        used_bytes += is_shared ? 0 : bytes;
        return uint64_t(last_allocation) << OFFSET_BITS;
    }
    return 0;
}

bool release(uint64_t address) {
    Allocation& allocation = allocation_of(address);
    if (!allocation.words || find(address, 0) != allocation.words) return false;
    used_bytes -= allocation.bytes;
    free(allocation.words);
    allocation = {};
    return true;
}

size_t free_bytes() { return CAPACITY - used_bytes; }
size_t total_bytes() { return CAPACITY; }

uint64_t shared_memory(uint64_t address, size_t bytes) {
    static uint64_t counted_launch, total;
    if (counted_launch != periods.launch) total = 0;
    if (allocation_of(address).declared != periods.launch) total += bytes;
    allocation_of(address).declared = counted_launch = periods.launch;
    if (total > MOST_SHARED_BYTES) fault("too much shared memory");
    return address;
}

const char* fill(uint64_t address, uint32_t value, size_t count) {
    Word* words = find(address, 4 * count);
    if (!words) return "a fill is out of bounds";
    for (size_t at = 0; at < count; at++) words[at].value_xor_poison = value ^ POISON;
    return nullptr;
}

const char* copy(uint64_t address, void* host, size_t bytes, Use use) {
    Word* words = find(address, bytes);
    if (!words || bytes % 4) return "a copy is out of bounds";
    uint32_t* values = static_cast<uint32_t*>(host);
    for (size_t at = 0; at < bytes / 4; at++) {
        if (use == WRITE) words[at].value_xor_poison = values[at] ^ POISON;
        else if (words[at].value_xor_poison == 0) return "a copy reads memory that was never written";
        else values[at] = words[at].value_xor_poison ^ POISON;
    }
    return nullptr;
}

void access(const void* pointer, void* value, size_t bytes, Use use) {
    const uint64_t address = reinterpret_cast<uint64_t>(pointer);
    if (address & (bytes - 1)) fault("misaligned access");
    Word* words = find(address, bytes);
    if (!words) fault("out of bounds: outside any allocation");

    // Each block has its own shared memory, so there an earlier block's use is no race, and leaves nothing behind.
    const bool is_shared = allocation_of(address).is_shared;
    const uint64_t block = periods.block << THREAD_BITS, now = periods.now << THREAD_BITS, me = now | position.thread;
    const uint64_t launch = is_shared ? block : periods.launch << THREAD_BITS, valid_from = is_shared ? block : 0;
    const auto is_unordered = [=](uint64_t stamp) {
        return stamp >= now ? stamp != me : stamp >= launch && stamp < block;
    };

    for (size_t at = 0; at < bytes / 4; at++) {
        Word& word = words[at];
        char* const part = static_cast<char*>(value) + 4 * at;
        const bool follows_other = is_unordered(word.written), was_read = is_unordered(word.read);
        if (follows_other && !(use == ATOMIC && word.was_atomic)) fault("race with another thread's write");
        if (was_read && use != READ) fault("race with another thread's read");
        uint32_t bits = word.value_xor_poison ^ POISON;
        if (use == WRITE) {
            memcpy(&bits, part, 4);
            word.value_xor_poison = bits ^ POISON;
        } else {
            if (bits == POISON || word.written < valid_from) fault("read of memory that was never written");
            memcpy(part, &bits, 4);
        }
        // Another thread's stamp is kept, so that this thread's next access is still compared with it.
        if (use == READ && !was_read) word.read = me;
        if (use != READ && !follows_other) word.written = me, word.was_atomic = use == ATOMIC;
    }
}

void finish_atomic(const void* address, const void* value) {
    uint32_t bits;
    memcpy(&bits, value, 4);
    find(reinterpret_cast<uint64_t>(address), 4)->value_xor_poison = bits ^ POISON;
}

}  // namespace emulator
