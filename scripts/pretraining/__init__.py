"""The small graphs that the built-in model learns from."""

# A head, a relation and a tail, by number.
Fact = tuple[int, int, int]
