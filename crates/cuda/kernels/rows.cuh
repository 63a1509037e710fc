// Moving rows between a table and a list. A thread takes four numbers.

struct MoveRows {
    Matrix table, list;
    // The table's row for each of the list's. If it is empty, the list goes through the table again and again.
    Span<u32> picks;
    float scale;
    u32 adds;

    DEVICE u32 pick(u32 row) const { return picks.empty() ? row % table.rows : picks.get(row); }
};

KERNEL(gather_rows, MoveRows) {
    u64 row = thread_index();
    const u32 column = 4 * take_digit(row, a.list.columns / 4);
    if (row >= a.list.rows) return;
    const Quad value = a.table.get(a.pick(row), column) * a.scale;
    a.list.set(row, column, a.adds ? a.list.get(row, column) + value : value);
}

KERNEL(scatter_rows, MoveRows) {
    u64 row = thread_index();
    const u32 column = 4 * take_digit(row, a.list.columns / 4);
    if (row < a.list.rows) a.table.add_atomically(a.pick(row), column, a.list.get(row, column) * a.scale);
}

struct SortScores {
    Matrix by_row;
    Span<u32> node_of;
    Span<float> by_query;
    u32 queries;
};

// From the first column of the rows to a list per query, in the caller's order of nodes.
KERNEL(sort_scores, SortScores) {
    u64 query = thread_index();
    const u32 item = take_digit(query, a.node_of.length);
    if (query >= a.queries) return;
    a.by_query.set(thread_index(), a.by_row.values.get(a.by_row.index(a.node_of.get(item) * a.queries + query, 0)));
}
