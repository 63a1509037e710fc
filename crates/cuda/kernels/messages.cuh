// What a layer's messages are made of. For ROTATE, each real part is followed by its imaginary part.

enum Message : u32 { DISTMULT, TRANSE, ROTATE };
enum Aggregate : u32 { PNA, SUM, MEAN, MAX };

// The queries that go through an edge together. They keep a warp on one path, and their states fit in the L2 cache.
constexpr u32 TEAM = 4;
constexpr float MIN_DEVIATION = 1e-3f;
// In place of an edge's position, the node's own boundary.
constexpr u32 BOUNDARY = 0xffffffff;

// A thread's work: four columns of one query at one node or segment.
struct Place {
    u32 item, query, column;
};

struct Messages {
    // The visible edges that arrive at each node.
    Span<u32> degrees;
    // Per query: its source, and the boundary there.
    Span<u32> sources;
    Matrix boundaries;
    Matrix states;
    Span<float> vectors;
    // Per query, whose edge vectors it uses. If it is empty, each has its own.
    Span<u32> groups;
    u64 kind_stride, group_stride;
    // The rows that receive messages.
    Needed needed;
    Message message;
    Aggregate aggregate;
    u32 dim;
    // Whether the states are the boundary, and so zero but at the source.
    u32 is_first;

    DEVICE u32 queries() const { return boundaries.rows; }
    DEVICE u32 width() const { return boundaries.columns; }
    DEVICE u32 row(u32 node, Place place) const { return node * queries() + place.query; }

    // A thread with nothing to do gets a query beyond the last.
    DEVICE Place place(u32 items) const {
        u64 index = thread_index();
        const u32 team = smaller(queries(), TEAM);
        const u32 column = 4 * take_digit(index, width() / 4);
        const u32 member = take_digit(index, team);
        const u32 item = take_digit(index, items);
        return {item, u32(index) * team + member, column};
    }

    // Where the thread's columns of the vector of kind 0 are.
    DEVICE u64 first_vector(Place place) const {
        return (groups.empty() ? place.query : groups.get(place.query)) * group_stride + place.column;
    }

    DEVICE Quad boundary(u32 node, Place place) const {
        return node == sources.get(place.query) ? boundaries.get(place.query, place.column) : all(0.0f);
    }

    DEVICE Quad send(Quad state, Quad vector) const {
        if (message == DISTMULT) return state * vector;
        if (message == TRANSE) return state + vector;
        return {{state[0] * vector[0] - state[1] * vector[1], state[0] * vector[1] + state[1] * vector[0],
                 state[2] * vector[2] - state[3] * vector[3], state[2] * vector[3] + state[3] * vector[2]}};
    }

    // The gradient of one operand of `send`, given the other. Every message is symmetric in the two.
    DEVICE Quad send_back(Quad gradient, Quad other) const {
        if (message == DISTMULT) return gradient * other;
        if (message == TRANSE) return gradient;
        return {{gradient[0] * other[0] + gradient[1] * other[1], gradient[1] * other[0] - gradient[0] * other[1],
                 gradient[2] * other[2] + gradient[3] * other[3], gradient[3] * other[2] - gradient[2] * other[3]}};
    }
};
