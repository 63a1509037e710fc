// The graph, and which of its nodes each query needs. The state of a node in a query is row `node * queries + query`.

constexpr u32 HIDDEN = 0x80000000;

// An edge, seen from one of its ends. `node` is the other.
struct alignas(8) Edge {
    u32 node, kind;

    DEVICE bool is_hidden() const { return kind & HIDDEN; }
};

// A node's edges or, for a hub, some of them.
struct alignas(16) Segment {
    u32 node, first, count, is_partial;
};

struct Links {
    Span<Segment> segments;
    Span<Edge> edges;
};

// A bit for each node and query. With no bits, every row is needed.
struct Needed {
    Span<u32> bits;
    u32 queries, words;

    DEVICE u64 word(u32 node, u32 query) const { return u64(node) * words + query / 32; }
    DEVICE bool has(u32 node, u32 query) const { return bits.empty() || bits.get(word(node, query)) >> query % 32 & 1; }
    DEVICE bool has(u32 row) const { return bits.empty() || has(row / queries, row % queries); }
};

struct Toggle {
    Span<Edge> edges;
    Span<u32> positions;
};

// Hides the listed edges that are visible, and shows those that are hidden. One that is listed twice stays as it is.
KERNEL(toggle_edges, Toggle) {
    const u64 index = thread_index();
    if (index < a.positions.length) atomicXor(&a.edges.at(a.positions.get(index))->kind, HIDDEN);
}

struct Mark {
    Needed needed;
    Span<u32> rows;
};

KERNEL(mark_needed, Mark) {
    if (thread_index() >= a.rows.length) return;
    const u32 row = a.rows.get(thread_index()), query = row % a.needed.queries;
    atomicOr(a.needed.bits.at(a.needed.word(row / a.needed.queries, query)), 1u << query % 32);
}

struct Widen {
    Links outgoing;
    Needed later, earlier;
};

// A row is needed a layer earlier if it is needed later, or sends a message to one that is. A thread takes 32 queries.
KERNEL(widen_needed, Widen) {
    u64 index = thread_index();
    const u32 query = 32 * take_digit(index, a.later.words);
    if (index >= a.outgoing.segments.length) return;
    const Segment segment = a.outgoing.segments.get(index);
    u32 bits = a.later.bits.get(a.later.word(segment.node, query));
    for (u32 at = segment.first; at < segment.first + segment.count; at++) {
        const Edge edge = a.outgoing.edges.get(at);
        if (!edge.is_hidden()) bits |= a.later.bits.get(a.later.word(edge.node, query));
    }
    if (bits) atomicOr(a.earlier.bits.at(a.earlier.word(segment.node, query)), bits);
}
