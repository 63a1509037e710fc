"""Graphs of NetworkX and rdflib, as the text of a file. The native readers then give the graph that the file gives."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping
from typing import Any


def library_of(data: object) -> str | None:
    """`networkx` or `rdflib`, if this is one of their graphs. Neither is imported to find out."""
    for kind in type(data).__mro__:
        library = kind.__module__.partition(".")[0]
        if kind.__name__ == "Graph" and library in ("networkx", "rdflib"):
            return library
    return None


def node_link(graph: Any, text_of: Callable[[object], str | None]) -> str:
    """A NetworkX graph as node-link JSON. `text_of` gives the text of a value, or None for a list of values."""

    def id_of(node: object) -> str:
        # A node may be a tuple, as in a grid.
        return text_of(node) or str(node)

    def value_of(value: Any) -> str | list[str] | None:
        text = text_of(value)
        if text is not None:
            return text
        # Of several values, only types are of use. A vector may be long.
        is_list = isinstance(value, list | tuple | set | frozenset)
        return list(value) if is_list and all(isinstance(part, str) for part in value) else None

    def record(own: dict[str, str], attributes: Mapping[Any, Any]) -> dict[str, Any]:
        return own | {str(key): value_of(value) for key, value in attributes.items() if key not in own}

    def edges() -> Iterator[dict[str, Any]]:
        rows = graph.edges(keys=True, data=True) if graph.is_multigraph() else graph.edges(data=True)
        for source, target, *keys, attributes in rows:
            own = {"source": id_of(source), "target": id_of(target)}
            if keys:
                own["key"] = id_of(keys[0])
            yield record(own, attributes)

    def lines(records: Iterator[dict[str, Any]]) -> str:
        return ",\n".join(json.dumps(one, ensure_ascii=False) for one in records)

    nodes = (record({"id": id_of(node)}, attributes) for node, attributes in graph.nodes(data=True))
    # With an edge on each line, the row that a message names is the edge's position.
    return f'{{"directed": {json.dumps(graph.is_directed())}, "edges": [{lines(edges())}],\n"nodes": [{lines(nodes)}]}}'


def turtle(graph: Any) -> str:
    """An rdflib graph as Turtle, with its prefixes. Named graphs are merged."""
    import rdflib

    def iri(text: str) -> str:
        return "<" + text.replace("\\", "\\u005C").replace("<", "\\u003C").replace(">", "\\u003E") + ">"

    def term(node: Any) -> str:
        if isinstance(node, rdflib.Literal):
            return json.dumps(str(node), ensure_ascii=False) + (f"@{node.language}" if node.language else "")
        return f"_:{node}" if isinstance(node, rdflib.BNode) else iri(str(node))

    statements = graph.quads() if hasattr(graph, "quads") else graph
    # rdflib's own order differs from run to run, and would number the entities differently each time.
    lines = sorted(" ".join(map(term, statement[:3])) + " .\n" for statement in statements)
    return "".join([f"@prefix {prefix}: {iri(str(start))} .\n" for prefix, start in graph.namespaces()] + lines)
