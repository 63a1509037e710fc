// The end of a layer: `next = state + relu(layer_norm(product))`. A row goes to `lanes` neighbouring threads of a warp.

constexpr float NORM_EPSILON = 1e-5f;
// The rows that one thread sums before it adds to the gradients of the gain and the shift.
constexpr u32 ROWS_PER_SUM = 256;

struct Norm {
    Needed needed;
    // The product, which `normalise` replaces with its normalised rows, and the factor that normalised each.
    Matrix rows;
    Span<float> factors;
    Span<float> gain, shift;
    u32 dim;
    // A power of two, up to WARP.
    u32 lanes;

    DEVICE Quad affine(Quad normalised, u32 column) const {
        return normalised * gain.get4(column) + shift.get4(column);
    }

    // The whole warp must call it.
    DEVICE float mean(float part) const {
#pragma unroll 1
        for (u32 distance = 1; distance < lanes; distance *= 2) part += __shfl_xor_sync(ALL_LANES, part, distance);
        return part / float(dim);
    }
};

// A thread's columns of a row. One whose row is not needed has none, but stays for its warp's shuffles.
struct Share {
    u32 row, first, end, step;

    DEVICE explicit Share(const Norm& norm) {
        u64 index = thread_index();
        first = 4 * take_digit(index, norm.lanes);
        row = u32(index);
        end = index < norm.rows.rows && norm.needed.has(row) ? norm.rows.columns : 0;
        step = 4 * norm.lanes;
    }
};

#define EACH_COLUMN(column, share) \
    _Pragma("unroll 1") for (u32 column = share.first; column < share.end; column += share.step)

struct Normalise {
    Norm norm;
    // They may be the same.
    Matrix states, next;
};

KERNEL(normalise, Normalise) {
    const Norm& norm = a.norm;
    const Share share(norm);
    if (!__any_sync(ALL_LANES, share.end > 0)) return;
    float sum = 0.0f, squares = 0.0f;
    EACH_COLUMN(column, share) sum += total(norm.rows.get(share.row, column));
    const Quad mean = all(norm.mean(sum));
    EACH_COLUMN(column, share) {
        const Quad centred = masked(norm.rows.get(share.row, column) - mean, column, norm.dim);
        squares += total(centred * centred);
    }
    const float factor = 1.0f / sqrtf(norm.mean(squares) + NORM_EPSILON);
    EACH_COLUMN(column, share) {
        const Quad normalised = masked(norm.rows.get(share.row, column) - mean, column, norm.dim) * factor;
        norm.rows.set(share.row, column, normalised);
        a.next.set(share.row, column, a.states.get(share.row, column) + relu(norm.affine(normalised, column)));
        if (column == 0) norm.factors.set(share.row, factor);
    }
}

struct NormGradient {
    Norm norm;
    Matrix d_next, d_product;
    // These are added to.
    Span<float> d_gain, d_shift;

    DEVICE Quad before_relu(u32 row, u32 column, Quad normalised) const {
        return gated(d_next.get(row, column), norm.affine(normalised, column));
    }
};

KERNEL(normalise_back, NormGradient) {
    const Norm& norm = a.norm;
    const Share share(norm);
    if (!__any_sync(ALL_LANES, share.end > 0)) return;
    float sum = 0.0f, along = 0.0f;
    EACH_COLUMN(column, share) {
        const Quad normalised = norm.rows.get(share.row, column);
        const Quad gradient = a.before_relu(share.row, column, normalised) * norm.gain.get4(column);
        sum += total(gradient);
        along += total(gradient * normalised);
    }
    const float mean = norm.mean(sum);
    const float mean_along = norm.mean(along);
    EACH_COLUMN(column, share) {
        const Quad normalised = norm.rows.get(share.row, column);
        const Quad gradient = a.before_relu(share.row, column, normalised) * norm.gain.get4(column);
        const Quad d_product = (gradient - all(mean) - normalised * mean_along) * norm.factors.get(share.row);
        a.d_product.set(share.row, column, masked(d_product, column, norm.dim));
    }
}

KERNEL(norm_weight_gradient, NormGradient) {
    u64 index = thread_index();
    const u32 column = 4 * take_digit(index, a.norm.rows.columns / 4);
    Quad d_gain = all(0.0f), d_shift = all(0.0f);
#pragma unroll 1
    for (u64 row = index * ROWS_PER_SUM; row < (index + 1) * ROWS_PER_SUM && row < a.norm.rows.rows; row++) {
        if (!a.norm.needed.has(row)) continue;
        const Quad normalised = a.norm.rows.get(row, column), gradient = a.before_relu(row, column, normalised);
        d_gain = d_gain + gradient * normalised;
        d_shift = d_shift + gradient;
    }
    a.d_gain.add_atomically(column, d_gain);
    a.d_shift.add_atomically(column, d_shift);
}
