// The backward pass of aggregate.cuh.
//
// But for the extremes, the gradient of any message to a node is `constant + slope * message`. The extremes' gradients
// go straight to the edges that won them. Each sender then collects the rest from the nodes that it sent to, so that
// states need no atomic addition per edge, and edge vectors only one per run of a kind.

struct Unpool {
    Messages in;
    Links incoming, outgoing;
    Matrix pooled;
    Span<u32> winners;
    // The statistics' gradients. `unpool_nodes` replaces the first with the constant, and PNA's second with the slope.
    Matrix d_pooled;
    // The rows whose messages have a gradient.
    Needed senders;
    // These are added to.
    Matrix d_states, d_boundaries;
    Span<float> d_vectors;
};

// `which` is 0 for the maximum and 1 for the minimum, and `statistic` its place in `d_pooled`.
DEVICE void reward_winners(const Unpool& a, Place place, u32 which, u32 statistic) {
    const u32 row = a.in.row(place.item, place), width = a.in.width();
    const Four<u32> winners = a.winners.get4((u64(row) * 2 + which) * width + place.column);
    const Quad d_extreme = a.d_pooled.get(row, statistic * width + place.column);
#pragma unroll 1
    for (u32 turn = 0; turn < 4; turn++) {
        // Selecting, where indexing would move the arrays out of the registers.
        u32 winner = BOUNDARY;
        Quad gradient;
        EACH(i) {
            winner = i == turn ? winners[i] : winner;
            gradient[i] = i == turn ? d_extreme[i] : 0.0f;
        }
        if (winner != BOUNDARY) {
            const Edge edge = a.incoming.edges.get(winner);
            const u32 sender = a.in.row(edge.node, place);
            const u64 vector = a.in.first_vector(place) + edge.kind * a.in.kind_stride;
            a.d_states.add_atomically(sender, place.column, a.in.send_back(gradient, a.in.vectors.get4(vector)));
            a.d_vectors.add_atomically(vector, a.in.send_back(gradient, a.in.states.get(sender, place.column)));
        } else if (place.item == a.in.sources.get(place.query)) {
            a.d_boundaries.add_atomically(place.query, place.column, gradient);
        }
    }
}

KERNEL(unpool_nodes, Unpool) {
    const Place place = a.in.place(a.in.degrees.length);
    if (place.query >= a.in.queries() || !a.in.needed.has(place.item, place.query)) return;
    const u32 extremes = a.in.aggregate == PNA ? 2 : a.in.aggregate == MAX ? 1 : 0;
#pragma unroll 1
    for (u32 which = 0; which < extremes; which++) {
        reward_winners(a, place, which, a.in.aggregate == PNA ? 1 + which : 0);
    }
    if (a.in.aggregate == MAX) return;

    const u32 row = a.in.row(place.item, place), width = a.in.width();
    const float share = a.in.aggregate == SUM ? 1.0f : 1.0f / float(a.in.degrees.get(place.item) + 1);
    Quad constant = a.d_pooled.get(row, place.column) * share, slope = all(0.0f);
    if (a.in.aggregate == PNA) {
        const Quad deviation = a.pooled.get(row, 3 * width + place.column);
        const Quad d_deviation = a.d_pooled.get(row, 3 * width + place.column);
        EACH(i) slope[i] = deviation[i] > MIN_DEVIATION ? d_deviation[i] * share / deviation[i] : 0.0f;
        constant = constant - slope * a.pooled.get(row, place.column);
        a.d_pooled.set(row, width + place.column, slope);
    }
    a.d_pooled.set(row, place.column, constant);
    if (place.item == a.in.sources.get(place.query)) {
        a.d_boundaries.add_atomically(place.query, place.column, constant + slope * a.in.boundary(place.item, place));
    }
}

KERNEL(unpool_edges, Unpool) {
    const Place place = a.in.place(a.outgoing.segments.length);
    if (place.query >= a.in.queries()) return;
    const Segment segment = a.outgoing.segments.get(place.item);
    if (!a.senders.has(segment.node, place.query)) return;
    const u32 row = a.in.row(segment.node, place), end = segment.first + segment.count;
    const u64 vectors = a.in.first_vector(place);
    const Quad state = a.in.states.get(row, place.column);
    Quad d_state = all(0.0f);
    // Edges of one kind stand together, and carry the same message.
    for (u32 at = segment.first; at < end;) {
        const u32 kind = a.outgoing.edges.get(at).kind & ~HIDDEN;
        Quad constant = all(0.0f), slope = all(0.0f);
        bool is_heard = false;
        for (; at < end; at++) {
            const Edge edge = a.outgoing.edges.get(at);
            if ((edge.kind & ~HIDDEN) != kind) break;
            if (edge.is_hidden() || !a.in.needed.has(edge.node, place.query)) continue;
            const u32 receiver = a.in.row(edge.node, place);
            constant = constant + a.d_pooled.get(receiver, place.column);
            if (a.in.aggregate == PNA) slope = slope + a.d_pooled.get(receiver, a.in.width() + place.column);
            is_heard = true;
        }
        if (!is_heard) continue;
        const Quad vector = a.in.vectors.get4(vectors + kind * a.in.kind_stride);
        const Quad gradient = constant + slope * a.in.send(state, vector);
        d_state = d_state + a.in.send_back(gradient, vector);
        a.d_vectors.add_atomically(vectors + kind * a.in.kind_stride, a.in.send_back(gradient, state));
    }
    if (segment.is_partial) return a.d_states.add_atomically(row, place.column, d_state);
    a.d_states.add(row, place.column, d_state);
}
