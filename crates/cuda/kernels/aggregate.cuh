// Messages and their reduction, fused: one pass over a segment's edges, with every statistic in registers.
// A hub's segments go to different warps, and a second kernel joins their results in order, so no score depends on
// timing.

struct Pool {
    Messages in;
    Links incoming;
    // For each hub, the range of its segments. They come before all others.
    Span<Segment> hubs;
    // [row, statistic * width]. PNA's are the mean, the maximum, the minimum and the deviation.
    Matrix pooled;
    // [row, 2, width]: the edges that gave the maximum and the minimum, if a backward pass will need them.
    Span<u32> winners;
    // The same two for each of the hubs' segments, holding sums in place of means and deviations.
    Matrix partial;
    Span<u32> partial_winners;
};

// The first message that reaches an extreme wins it, so that a tie's gradient counts once.
template <bool IS_MAX> struct Extreme {
    Quad value;
    Four<u32> winner;

    DEVICE void add(Extreme other) {
        EACH(i) if (IS_MAX ? other.value[i] > value[i] : other.value[i] < value[i]) {
            value[i] = other.value[i];
            winner[i] = other.winner[i];
        }
    }
};

// Unless FULL, only the sum is kept, and the rest is compiled away.
template <bool FULL> struct Statistics {
    Quad sum, squares;
    Extreme<true> max;
    Extreme<false> min;

    static DEVICE Statistics of(Quad message, u32 edge) {
        return {message, message * message, {message, all(edge)}, {message, all(edge)}};
    }

    static DEVICE Statistics none() {
        const float infinity = __uint_as_float(0x7f800000);
        return {all(0.0f), all(0.0f), {all(-infinity), all(BOUNDARY)}, {all(infinity), all(BOUNDARY)}};
    }

    DEVICE void add(Statistics other) {
        sum = sum + other.sum;
        if (!FULL) return;
        squares = squares + other.squares;
        max.add(other.max);
        min.add(other.min);
    }

    DEVICE void write_winners(Span<u32> winners, u32 row, u32 column, u32 width) const {
        winners.set4(u64(row) * 2 * width + column, max.winner);
        winners.set4(u64(row) * 2 * width + width + column, min.winner);
    }

    DEVICE void write_partial(const Pool& a, Place place) const {
        const u32 row = a.in.row(place.item, place), width = a.in.width();
        a.partial.set(row, place.column, sum);
        if (!FULL) return;
        a.partial.set(row, width + place.column, max.value);
        a.partial.set(row, 2 * width + place.column, min.value);
        a.partial.set(row, 3 * width + place.column, squares);
        write_winners(a.partial_winners, row, place.column, width);
    }

    static DEVICE Statistics read_partial(const Pool& a, u32 segment, Place place) {
        const u32 row = a.in.row(segment, place), width = a.in.width();
        const Quad sum = a.partial.get(row, place.column);
        if (!FULL) return of(sum, BOUNDARY);
        const u64 winners = u64(row) * 2 * width + place.column;
        return {sum,
                a.partial.get(row, 3 * width + place.column),
                {a.partial.get(row, width + place.column), a.partial_winners.get4(winners)},
                {a.partial.get(row, 2 * width + place.column), a.partial_winners.get4(winners + width)}};
    }

    DEVICE void finish(const Pool& a, u32 node, Place place) const {
        const u32 row = a.in.row(node, place), width = a.in.width();
        const float share = 1.0f / float(a.in.degrees.get(node) + 1);
        const Quad mean = sum * share;
        if (!FULL) return a.pooled.set(row, place.column, a.in.aggregate == SUM ? sum : mean);
        if (!a.winners.empty()) write_winners(a.winners, row, place.column, width);
        if (a.in.aggregate == MAX) return a.pooled.set(row, place.column, max.value);
        Quad deviation = squares * share - mean * mean;
        EACH(i) deviation[i] = deviation[i] < MIN_DEVIATION * MIN_DEVIATION ? MIN_DEVIATION : sqrtf(deviation[i]);
        a.pooled.set(row, place.column, mean);
        a.pooled.set(row, width + place.column, max.value);
        a.pooled.set(row, 2 * width + place.column, min.value);
        // The padding must stay zero, or its weights would learn.
        a.pooled.set(row, 3 * width + place.column, masked(deviation, place.column, a.in.dim));
    }
};

template <bool FULL> DEVICE void pool_segment(const Pool& a) {
    const Place place = a.in.place(a.incoming.segments.length);
    if (place.query >= a.in.queries()) return;
    const Segment segment = a.incoming.segments.get(place.item);
    if (!a.in.needed.has(segment.node, place.query)) return;
    const u32 source = a.in.sources.get(place.query);
    const u64 vectors = a.in.first_vector(place);
    auto statistics = segment.is_partial ? Statistics<FULL>::none()
                                         : Statistics<FULL>::of(a.in.boundary(segment.node, place), BOUNDARY);
    for (u32 at = segment.first; at < segment.first + segment.count; at++) {
        const Edge edge = a.incoming.edges.get(at);
        if (edge.is_hidden()) continue;
        const bool is_zero = a.in.is_first && edge.node != source;
        const Quad state = is_zero ? all(0.0f) : a.in.states.get(a.in.row(edge.node, place), place.column);
        const Quad vector = a.in.vectors.get4(vectors + edge.kind * a.in.kind_stride);
        statistics.add(Statistics<FULL>::of(a.in.send(state, vector), at));
    }
    if (segment.is_partial) return statistics.write_partial(a, place);
    statistics.finish(a, segment.node, place);
}

template <bool FULL> DEVICE void join_hub(const Pool& a) {
    const Place place = a.in.place(a.hubs.length);
    if (place.query >= a.in.queries()) return;
    const Segment hub = a.hubs.get(place.item);
    if (!a.in.needed.has(hub.node, place.query)) return;
    auto statistics = Statistics<FULL>::of(a.in.boundary(hub.node, place), BOUNDARY);
#pragma unroll 1
    for (u32 segment = hub.first; segment < hub.first + hub.count; segment++) {
        statistics.add(Statistics<FULL>::read_partial(a, segment, place));
    }
    statistics.finish(a, hub.node, place);
}

KERNEL(pool_sums, Pool) { pool_segment<false>(a); }
KERNEL(pool_statistics, Pool) { pool_segment<true>(a); }
KERNEL(join_sums, Pool) { join_hub<false>(a); }
KERNEL(join_statistics, Pool) { join_hub<true>(a); }
