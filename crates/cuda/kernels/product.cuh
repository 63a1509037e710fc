// Products of many rows with a matrix of weights, and the gradient of that matrix.
//
// A block takes a stretch of rows, lists those that are needed, and goes through them a tile at a time, each thread
// holding 4 x 4 sums. The rows of a stretch have one degree, so PNA's three matrices are folded into one as they are
// loaded, and the gradient of that one is unfolded as it is stored.

constexpr u32 STRETCH = 512;
// A tile is LONG by SHORT, and each step of its sums takes SHORT terms.
constexpr u32 LONG = 64, SHORT = 32;
// Rows in shared memory are one load longer than their content, which spreads them over the banks.
constexpr u32 LONG_PITCH = LONG + 4, SHORT_PITCH = SHORT + 4;
// A tile's threads: ACROSS along its short side, times DOWN.
constexpr u32 ACROSS = SHORT / 4, DOWN = THREADS / ACROSS;
static_assert(4 * DOWN == LONG, "each thread has four places along a tile's long side");

struct alignas(16) Stretch {
    u32 first, count;
    // PNA's amplifying and attenuating factors.
    float up, down;
};

struct Rows {
    // If it is empty, the rows are simply cut every STRETCH.
    Span<Stretch> stretches;
    Needed needed;

    DEVICE Stretch stretch(u32 index, u32 rows) const {
        if (!stretches.empty()) return stretches.get(index);
        return {index * STRETCH, smaller(STRETCH, rows - index * STRETCH), 0.0f, 0.0f};
    }

    // Lists a stretch's needed rows, in any order, and returns their number. The whole block must call it.
    DEVICE u32 list(Stretch stretch, Span<u32> listed, Span<u32> count) const {
        if (threadIdx.x == 0) count.set(0, 0);
        __syncthreads();
#pragma unroll 1
        for (u32 at = threadIdx.x; at < stretch.count; at += THREADS) {
            if (needed.has(stretch.first + at)) listed.set(atomicAdd(count.at(0), 1u), stretch.first + at);
        }
        __syncthreads();
        return count.get(0);
    }
};

// [scaler, input, output]
struct Weights {
    Span<float> values;
    u32 inputs, outputs, scalers;

    DEVICE u64 index(u32 scaler, u32 input, u32 output) const {
        return (u64(scaler) * inputs + input) * outputs + output;
    }

    DEVICE Quad folded(Stretch stretch, u32 input, u32 output) const {
        if (input >= inputs || output >= outputs) return all(0.0f);
        const Quad plain = values.get4(index(0, input, output));
        if (scalers == 1) return plain;
        return plain + values.get4(index(1, input, output)) * stretch.up +
               values.get4(index(2, input, output)) * stretch.down;
    }

    DEVICE void add_unfolded(Stretch stretch, u32 input, u32 output, Quad gradient) const {
#pragma unroll 1
        for (u32 scaler = 0; scaler < scalers; scaler++) {
            const float factor = scaler == 0 ? 1.0f : scaler == 1 ? stretch.up : stretch.down;
            values.add_atomically(index(scaler, input, output), gradient * factor);
        }
    }
};

enum Ending : u32 { SET, SET_RELU, SET_GATED, ADD };

struct Product {
    Rows rows;
    Matrix from, to;
    Weights weights;
    Span<float> bias;
    // For SET_GATED, the output of the ReLU that the result goes back through.
    Matrix gate;
    Ending ending;
    // Whether `from` holds gradients of outputs, and `to` gets those of inputs.
    u32 is_backward;
    // The terms of a sum that one block takes: a multiple of SHORT. Unless that is all of them, the ending is ADD.
    u32 terms;
};

// Fills `tile` with the weights that lead from SHORT columns of `from` to SHORT columns of `to`.
DEVICE void load_weights(const Product& a, Stretch stretch, u32 first_term, u32 first_column, Span<float> tile) {
    const u32 across = threadIdx.x % ACROSS * 4;
#pragma unroll 1
    for (u32 down = threadIdx.x / ACROSS; down < SHORT; down += DOWN) {
        if (a.is_backward) {
            const Quad weights = a.weights.folded(stretch, first_column + down, first_term + across);
            EACH(i) tile.set((across + i) * SHORT_PITCH + down, weights[i]);
        } else {
            tile.set4(down * SHORT_PITCH + across, a.weights.folded(stretch, first_term + down, first_column + across));
        }
    }
}

DEVICE void end_sum(const Product& a, u32 row, u32 column, Quad sum) {
    if (a.terms < a.from.columns) return a.to.add_atomically(row, column, sum);
    if (!a.bias.empty()) sum = sum + a.bias.get4(column);
    if (a.ending == SET_RELU) sum = relu(sum);
    if (a.ending == SET_GATED) sum = gated(sum, a.gate.get(row, column));
    if (a.ending == ADD) sum = sum + a.to.get(row, column);
    a.to.set(row, column, sum);
}

KERNEL(multiply, Product) {
    SHARED(u32, listed, STRETCH);
    SHARED(u32, counter, 1);
    SHARED(float, inputs, LONG * SHORT_PITCH);
    SHARED(float, weights, SHORT * SHORT_PITCH);
    u64 block = blockIdx.x;
    const u32 first_column = SHORT * take_digit(block, pieces(a.to.columns, SHORT));
    const u32 begin = a.terms * take_digit(block, pieces(a.from.columns, a.terms));
    const u32 end = smaller(begin + a.terms, a.from.columns);
    const Stretch stretch = a.rows.stretch(block, a.to.rows);
    const u32 count = a.rows.list(stretch, listed, counter);
    const u32 across = threadIdx.x % ACROSS * 4, down = threadIdx.x / ACROSS;

    for (u32 first = 0; first < count; first += LONG) {
        const bool has_work = first + down < count && first_column + across < a.to.columns;
        Quad sums[4];
        EACH(i) sums[i] = all(0.0f);
        for (u32 term = begin; term < end; term += SHORT) {
            EACH(i) {
                const u32 at = down + i * DOWN;
                const bool is_real = first + at < count && term + across < end;
                const Quad input = is_real ? a.from.get(listed.get(first + at), term + across) : all(0.0f);
                inputs.set4(at * SHORT_PITCH + across, input);
            }
            load_weights(a, stretch, term, first_column, weights);
            __syncthreads();
#pragma unroll 2
            for (u32 step = 0; has_work && step < smaller(SHORT, end - term); step += 4) {
                Quad block_of_weights[4];
                EACH(j) block_of_weights[j] = weights.get4((step + j) * SHORT_PITCH + across);
                EACH(i) {
                    const Quad input = inputs.get4((down + i * DOWN) * SHORT_PITCH + step);
                    EACH(j) sums[i] = sums[i] + block_of_weights[j] * input[j];
                }
            }
            __syncthreads();
        }
        EACH(i) if (has_work && first + down + i * DOWN < count) {
            end_sum(a, listed.get(first + down + i * DOWN), first_column + across, sums[i]);
        }
    }
}

struct WeightGradient {
    Rows rows;
    Matrix inputs, d_outputs;
    // These are added to.
    Weights d_weights;
    Span<float> d_bias;
};

// Fills `tile` with COLUMNS columns of some listed rows.
template <u32 COLUMNS>
DEVICE void load_rows(Matrix matrix, u32 first_column, Span<u32> listed, u32 first, u32 count, Span<float> tile) {
    const u32 across = threadIdx.x % (COLUMNS / 4) * 4;
    if (first_column + across >= matrix.columns) return;
#pragma unroll 2
    for (u32 at = threadIdx.x / (COLUMNS / 4); at < count; at += THREADS / (COLUMNS / 4)) {
        tile.set4(at * (COLUMNS + 4) + across, matrix.get(listed.get(first + at), first_column + across));
    }
}

KERNEL(weight_gradient, WeightGradient) {
    SHARED(u32, listed, STRETCH);
    SHARED(u32, counter, 1);
    SHARED(float, inputs, SHORT * LONG_PITCH);
    SHARED(float, d_outputs, SHORT * SHORT_PITCH);
    u64 block = blockIdx.x;
    const u32 first_output = SHORT * take_digit(block, pieces(a.d_outputs.columns, SHORT));
    const u32 first_input = LONG * take_digit(block, pieces(a.inputs.columns, LONG));
    const Stretch stretch = a.rows.stretch(block, a.inputs.rows);
    const u32 count = a.rows.list(stretch, listed, counter);
    const u32 across = threadIdx.x % ACROSS * 4, down = threadIdx.x / ACROSS * 4;
    const bool has_work = first_input + down < a.inputs.columns && first_output + across < a.d_outputs.columns;

    Quad sums[4], d_bias = all(0.0f);
    EACH(i) sums[i] = all(0.0f);
    for (u32 first = 0; first < count; first += SHORT) {
        const u32 rows = smaller(SHORT, count - first);
        load_rows<LONG>(a.inputs, first_input, listed, first, rows, inputs);
        load_rows<SHORT>(a.d_outputs, first_output, listed, first, rows, d_outputs);
        __syncthreads();
#pragma unroll 4
        for (u32 at = 0; has_work && at < rows; at++) {
            const Quad input = inputs.get4(at * LONG_PITCH + down);
            const Quad d_output = d_outputs.get4(at * SHORT_PITCH + across);
            EACH(i) sums[i] = sums[i] + d_output * input[i];
            d_bias = d_bias + d_output;
        }
        __syncthreads();
    }
    if (!has_work || count == 0) return;
    EACH(i) a.d_weights.add_unfolded(stretch, first_input + down + i, first_output + across, sums[i]);
    if (first_input + down == 0 && !a.d_bias.empty()) a.d_bias.add_atomically(first_output + across, d_bias);
}
