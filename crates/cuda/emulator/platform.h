// The emulator's side of ../kernels/platform.cuh, and the parts of CUDA that the kernels use.

#pragma once

#include <math.h>
#include <string.h>

#include "emulator.h"

#define EMULATED
#define DEVICE inline
#define KERNEL(name, Arguments)                                                                      \
    static void name(const Arguments& a);                                                            \
    static emulator::Kernel name##_kernel(                                                           \
        #name, [](const void* arguments) { name(*static_cast<const Arguments*>(arguments)); }, sizeof(Arguments)); \
    static void name(const Arguments& a)
#define SHARED(T, name, count)                                                          \
    static const uint64_t name##_storage = emulator::allocate((count) * sizeof(T), true); \
    const Span<T> name{reinterpret_cast<T*>(emulator::shared_memory(name##_storage, (count) * sizeof(T))), count}
#define REQUIRE(condition) ((condition) ? void() : emulator::fault("out of bounds: " #condition))

struct Index {
    unsigned x;
};

#define threadIdx (Index{emulator::position.thread})
#define blockIdx (Index{emulator::position.block})
#define __syncthreads() emulator::barrier(__COUNTER__)
#define __shfl_xor_sync(mask, value, distance) shuffle_xor(__COUNTER__, mask, value, distance)
#define __any_sync(mask, predicate) vote_any(__COUNTER__, mask, predicate)

template <class T> T load(const T* at) {
    static_assert(sizeof(T) == alignof(T), "one instruction moves a value only if it is aligned to its size");
    T value;
    emulator::access(at, &value, sizeof(T), emulator::READ);
    return value;
}

template <class T> void store(T* at, T value) { emulator::access(at, &value, sizeof(T), emulator::WRITE); }

template <class T, class Change> T atomically(T* at, Change change) {
    static_assert(sizeof(T) == 4, "atomics take one word");
    T before;
    emulator::access(at, &before, sizeof(T), emulator::ATOMIC);
    const T after = change(before);
    emulator::finish_atomic(at, &after);
    return before;
}

template <class T> T atomicAdd(T* at, T value) {
    return atomically(at, [=](T before) { return before + value; });
}

inline unsigned atomicOr(unsigned* at, unsigned bits) {
    return atomically(at, [=](unsigned before) { return before | bits; });
}

inline unsigned atomicXor(unsigned* at, unsigned bits) {
    return atomically(at, [=](unsigned before) { return before ^ bits; });
}

inline float __uint_as_float(unsigned bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

inline float shuffle_xor(int site, unsigned mask, float value, unsigned distance) {
    if (distance >= 32) emulator::fault("a shuffle reaches outside its warp");
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    const uint32_t* lanes = emulator::exchange(site, mask, bits);
    return __uint_as_float(lanes[(emulator::position.thread % 32) ^ distance]);
}

inline bool vote_any(int site, unsigned mask, bool predicate) {
    const uint32_t* lanes = emulator::exchange(site, mask, predicate);
    uint32_t any = 0;
    for (unsigned lane = 0; lane < 32; lane++) any |= lanes[lane];
    return any;
}
