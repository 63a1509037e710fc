// All that differs between a GPU and the emulator, whose side of this is ../emulator/platform.h.

#define DEVICE __device__ __forceinline__
// Room for six blocks on a multiprocessor allows 80 registers, which is enough for every kernel.
#define KERNEL(name, Arguments) extern "C" __global__ void __launch_bounds__(THREADS, 6) name(const Arguments a)
#define SHARED(T, name, count)                        \
    __shared__ __align__(16) T name##_storage[count]; \
    const Span<T> name{name##_storage, count}
#define REQUIRE(condition)

template <class T> DEVICE T load(const T* at) { return *at; }
template <class T> DEVICE void store(T* at, T value) { *at = value; }
