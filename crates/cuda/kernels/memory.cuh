// Views of memory. A row of floats is padded with zeros to a multiple of four, and moves 16 bytes at a time.

typedef unsigned int u32;
typedef unsigned long long u64;

constexpr u32 THREADS = 128;
constexpr u32 WARP = 32;
constexpr u32 ALL_LANES = 0xffffffff;

#define EACH(i) _Pragma("unroll") for (u32 i = 0; i < 4; i++)

template <class T> struct alignas(16) Four {
    T values[4];

    DEVICE T& operator[](u32 i) { return values[i]; }
    DEVICE T operator[](u32 i) const { return values[i]; }
};

typedef Four<float> Quad;

template <class T> DEVICE Four<T> all(T value) { return {{value, value, value, value}}; }
DEVICE Quad operator+(Quad a, Quad b) { return {{a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3]}}; }
DEVICE Quad operator-(Quad a, Quad b) { return {{a[0] - b[0], a[1] - b[1], a[2] - b[2], a[3] - b[3]}}; }
DEVICE Quad operator*(Quad a, Quad b) { return {{a[0] * b[0], a[1] * b[1], a[2] * b[2], a[3] * b[3]}}; }
DEVICE Quad operator*(Quad a, float b) { return a * all(b); }
DEVICE float total(Quad a) { return (a[0] + a[1]) + (a[2] + a[3]); }

// A NaN stays, so that a model which has diverged is noticed.
DEVICE Quad relu(Quad a) {
    EACH(i) a[i] = a[i] < 0.0f ? 0.0f : a[i];
    return a;
}

// The gradient of a ReLU, given its input or its output.
DEVICE Quad gated(Quad gradient, Quad gate) {
    EACH(i) gradient[i] = gate[i] > 0.0f ? gradient[i] : 0.0f;
    return gradient;
}

// Zero where the four numbers from `column` on are padding.
DEVICE Quad masked(Quad a, u32 column, u32 dim) {
    EACH(i) a[i] = column + i < dim ? a[i] : 0.0f;
    return a;
}

// An empty span stands for an argument that is not given.
template <class T> struct Span {
    T* data;
    u64 length;

    DEVICE bool empty() const { return length == 0; }

    DEVICE T* at(u64 index, u64 count = 1) const {
        REQUIRE(index < length && index + count <= length);
        return data + index;
    }

    DEVICE T get(u64 index) const { return load(at(index)); }
    DEVICE void set(u64 index, T value) const { store(at(index), value); }
    DEVICE Four<T> get4(u64 index) const { return load(reinterpret_cast<Four<T>*>(at(index, 4))); }
    DEVICE void set4(u64 index, Four<T> value) const { store(reinterpret_cast<Four<T>*>(at(index, 4)), value); }

    DEVICE void add_atomically(u64 index, Four<T> value) const {
        EACH(i) if (value[i] != 0) atomicAdd(at(index + i), value[i]);
    }
};

struct Matrix {
    Span<float> values;
    u64 stride;
    u32 rows, columns;

    DEVICE u64 index(u32 row, u32 column) const {
        REQUIRE(row < rows && column < columns);
        return row * stride + column;
    }

    DEVICE Quad get(u32 row, u32 column) const { return values.get4(index(row, column)); }
    DEVICE void set(u32 row, u32 column, Quad value) const { values.set4(index(row, column), value); }
    DEVICE void add(u32 row, u32 column, Quad value) const { set(row, column, get(row, column) + value); }
    DEVICE void add_atomically(u32 row, u32 column, Quad value) const {
        values.add_atomically(index(row, column), value);
    }
};

DEVICE u64 thread_index() { return u64(blockIdx.x) * THREADS + threadIdx.x; }
DEVICE u32 smaller(u32 a, u32 b) { return a < b ? a : b; }
DEVICE u32 pieces(u32 length, u32 piece) { return (length + piece - 1) / piece; }

// Removes the lowest digit, in the given base, from an index and returns it.
DEVICE u32 take_digit(u64& index, u32 base) {
    const u64 rest = index / base;
    const u32 digit = u32(index - rest * base);
    index = rest;
    return digit;
}
